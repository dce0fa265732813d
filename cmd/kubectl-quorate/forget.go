package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

func (p *plugin) forgetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "forget MEMBER",
		Short: "Tell Quorate that a voter has left its system",
		Long: "A voter that is scaled away still counts, until a driver shows that it is off the system's own list of members.\n" +
			"Where no driver can show that, remove it with the system's own tool first, and then run this.",
		Example: `  kubectl scale statefulset etcd --replicas 4
  etcdctl member remove ID
  kubectl quorate forget etcd-4`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(func(set *v1alpha1.QuorumSet) []string { return departing(&set.Status) }),
	}
	yes := addYesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return p.forget(cmd.Context(), args[0], *yes) }
	return cmd
}

// departing lists those that are no longer wanted, and may still count as voters.
func departing(status *v1alpha1.QuorumSetStatus) []string {
	names := slices.Clone(status.AbsentVoters)
	for _, m := range status.Members {
		if m.PendingAction == v1alpha1.ActionRemove && !slices.Contains(names, m.Name) {
			names = append(names, m.Name)
		}
	}
	return names
}

func (p *plugin) forget(ctx context.Context, argument string, yes bool) error {
	name, err := nameOf(argument, podKinds)
	if err != nil {
		return err
	}
	key := v1alpha1.AnnotationForgetPrefix + name
	if faults := validation.IsQualifiedName(key); len(faults) > 0 {
		return unreadableError{fmt.Errorf("%q is not a member's name: %s", name, strings.Join(faults, "; "))}
	}
	t, err := p.findOwner(ctx, name)
	if err != nil {
		return err
	}
	// Scaling may have just been asked for, so status has to describe the latest spec.
	if err := t.await(ctx, func() bool { return view.StateOf(t.set) != view.Unseen }); err != nil {
		return err
	}
	if err := t.mayForget(name); err != nil {
		return err
	}
	claims, err := t.resource.claimsThatGo(ctx, t.Namespace, name)
	if err != nil {
		return err
	}
	if err := p.ask(ctx, yes, forgetQuestion(name, claims)); err != nil {
		return err
	}
	if !slices.Contains(t.set.Status.AbsentVoters, name) {
		// Its pod goes only in its turn, and may take long to stop.
		return p.request(ctx, t, annotations{key: token()}, nil, name+" is forgotten, and is removed in its turn.")
	}
	forgotten := func() bool { return !slices.Contains(departing(&t.set.Status), name) }
	return p.request(ctx, t, annotations{key: token()}, forgotten, name+" is forgotten.")
}

// findOwner finds the set or the guard of a member that may have no pod. Status comes
// first, since a guard may no longer name the StatefulSet that the member was in.
func (p *plugin) findOwner(ctx context.Context, name string) (*target, error) {
	n, err := p.connect()
	if err != nil {
		return nil, err
	}
	all, err := everyTarget(ctx, n)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(t *target) bool { return slices.Contains(departing(&t.set.Status), name) })
	if i >= 0 {
		return all[i], nil
	}
	return p.findByMemberName(ctx, name)
}

func (t *target) mayForget(name string) error {
	status := &t.set.Status
	switch {
	case slices.Contains(status.AbsentVoters, name):
		return nil
	case !slices.Contains(memberNames(t.set), name):
		return fmt.Errorf("%s counts no voter %s, so there is nothing to forget", t.set.Name, name)
	case !slices.Contains(departing(status), name):
		return fmt.Errorf("%s is still a member of %s; scale it away first", name, t.set.Name)
	case profiles.Defaulted(t.set).Spec.Managed():
		return fmt.Errorf("%s has Managed membership, so Quorate itself takes %s off the system's list", t.set.Name, name)
	}
	return nil
}

func forgetQuestion(name string, claimsThatGo []string) string {
	question := "If " + name + " is still on the system's own list of voters, the next restart or drain can cost the quorum."
	for _, claim := range claimsThatGo {
		question += " Claim " + claim + " is DELETED, with its data."
	}
	return question + " Has it been removed from that list?"
}
