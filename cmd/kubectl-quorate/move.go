package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
)

const howMembersMove = "A member keeps its name. If its claims cannot follow it, it leaves the system, its claims are DELETED, " +
	"and it joins\nagain in the new domain and copies the data from the others, which takes Managed membership."

func (p *plugin) moveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "move MEMBER --to DOMAIN",
		Short:   "Move a member to another failure domain",
		Long:    howMembersMove,
		Example: "  kubectl quorate move etcd-2 --to eu-west-1c",
	}
	domain := cmd.Flags().String("to", "", "the domain, as kubectl quorate status names it")
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return p.asMove(cmd, byMember, func(t *target, cluster *preview.Cluster) (map[string]string, error) {
		return map[string]string{t.pod.Name: *domain}, setowner.Move(cluster, t.pod.Name, *domain)
	})
}

func (p *plugin) rebalanceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rebalance NAME",
		Short:   "Move the fewest members that even out a set's domains",
		Long:    "It also empties the domains that the set no longer lists. Members move one at a time.\n" + howMembersMove,
		Example: "  kubectl quorate rebalance etcd --dry-run",
	}
	return p.asMove(cmd, byName, func(_ *target, cluster *preview.Cluster) (map[string]string, error) {
		return setowner.Rebalance(cluster)
	})
}

// asMove makes a command show the moves that choose makes in a preview, and ask the controller for them.
func (p *plugin) asMove(
	cmd *cobra.Command, by lookup, choose func(*target, *preview.Cluster) (map[string]string, error),
) *cobra.Command {
	yes := addYesFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what would happen")
	return p.onTarget(cmd, by, moving, func(ctx context.Context, t *target) error {
		cluster, err := p.previewLive(ctx, t.Namespace, t.set.DeepCopy(), planOptions{})
		if err != nil {
			return err
		}
		moves, err := choose(t, cluster)
		if err != nil {
			return err
		} else if len(moves) == 0 {
			_, err := fmt.Fprintf(p.Out, "No move would make the domains of %s more even.\n", t.set.Name)
			return err
		}
		result := cluster.Run()
		view.To(p.Out).Plan(t.set.Name, result)
		if *dryRun {
			return nil
		}
		var replaced []string
		for _, m := range result.Members {
			if m.Action == v1alpha1.ActionReplace && moves[m.Name] != "" {
				replaced = append(replaced, m.Name)
			}
		}
		question := "Go ahead?"
		if len(replaced) > 0 {
			question = "This deletes the claims of " + member.List(replaced) + ", with their data. " + question
		}
		fmt.Fprintln(p.Out)
		if err := p.ask(ctx, *yes, question); err != nil {
			return err
		}
		return p.requestMoves(ctx, t, moves)
	})
}

func (p *plugin) requestMoves(ctx context.Context, t *target, moves map[string]string) (err error) {
	names := slices.Sorted(maps.Keys(moves))
	for i, name := range names {
		if t.pod, err = t.Kube.CoreV1().Pods(t.Name).Get(ctx, name, metav1.GetOptions{}); err != nil {
			return errors.Join(err,
				fmt.Errorf("%s is not moved; run the command again once the set has settled", member.List(names[i:])))
		}
		taken := func() bool {
			return slices.ContainsFunc(t.set.Status.Members, func(m v1alpha1.MemberStatus) bool {
				due := m.PendingAction == v1alpha1.ActionMove || m.PendingAction == v1alpha1.ActionReplace
				return m.Name == name && (due || m.Domain == moves[name])
			})
		}
		values := annotations{v1alpha1.AnnotationMoveTo: new(moves[name])}
		if err := p.request(ctx, t, values, taken, name+" moves to "+moves[name]+" as soon as that is safe."); err != nil {
			return err
		}
	}
	return nil
}
