package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func (p *plugin) restartCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restart NAME|MEMBER",
		Short: "Restart every member of a set or a guard, or one, within the budget",
		Example: `  kubectl quorate restart etcd && kubectl quorate status etcd --watch
  kubectl quorate restart etcd-1`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(func(set *v1alpha1.QuorumSet) []string { return append(setName(set), memberNames(set)...) }),
		RunE: func(cmd *cobra.Command, args []string) error {
			t, err := p.find(cmd.Context(), args[0])
			_, noSet := errors.AsType[notFoundError](err)
			_, otherKind := errors.AsType[unreadableError](err)
			if _, _, numbered := v1alpha1.SplitOrdinal(args[0]); numbered && (noSet || otherKind) {
				t, err = p.findMember(cmd.Context(), args[0])
			}
			if err != nil {
				return err
			}
			if err := t.mayRestart(cmd.Context()); err != nil {
				return err
			}
			who := "The members of " + t.set.Name + " restart"
			if t.pod != nil {
				who = t.pod.Name + " restarts"
			}
			return p.request(cmd.Context(), t, annotations{v1alpha1.AnnotationRestart: token()}, who+" as the budget allows.")
		},
	}
}

// mayRestart refuses a request that a guard would only report as stalled.
func (t *target) mayRestart(ctx context.Context) error {
	if t.guard == nil {
		return nil
	}
	facts, err := t.GuardFacts(ctx, t.guard)
	if err != nil {
		return err
	}
	for _, set := range facts.Guard.StatefulSets {
		if cause := set.OffLimits(); cause != nil && (t.pod == nil || t.pod.GenerateName == set.Name+"-") {
			return errors.New(cause.Message)
		}
	}
	return nil
}
