package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// target is the set or the guard that a command is about.
type target struct {
	*live.Namespace
	resource resource
	// set is the resource as it was last observed.
	set *v1alpha1.QuorumSet
	// pod is set for a command about one member.
	pod *corev1.Pod
}

func newTarget(ctx context.Context, n *live.Namespace, r resource) (*target, error) {
	set, err := r.observe(ctx, n)
	return &target{Namespace: n, resource: r, set: set}, err
}

type notFoundError struct{ error }

// lookup says how a command's argument is completed, and how its target is found.
type lookup struct {
	names func(*v1alpha1.QuorumSet) []string
	find  func(*plugin, context.Context, string) (*target, error)
}

var (
	byName         = lookup{setName, (*plugin).find}
	byMember       = lookup{memberNames, (*plugin).findMember}
	byNameOrMember = lookup{
		func(set *v1alpha1.QuorumSet) []string { return append(setName(set), memberNames(set)...) },
		(*plugin).findWholeOrMember,
	}
)

// onTarget has a command find the target that its one argument names, vet the operation, and then do it.
func (p *plugin) onTarget(
	cmd *cobra.Command, by lookup, op operation, do func(context.Context, *target) error,
) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	cmd.ValidArgsFunction = p.complete(by.names)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t, err := by.find(p, cmd.Context(), args[0])
		if err != nil {
			return err
		}
		warnings, err := t.resource.vet(cmd.Context(), t, op)
		if err != nil {
			return err
		}
		p.warn(warnings...)
		return do(cmd.Context(), t)
	}
	return cmd
}

// find takes a name with no kind for a set's, and else for a guard's.
func (p *plugin) find(ctx context.Context, argument string) (*target, error) {
	return p.findDespite(ctx, argument, func(err error) error { return err })
}

// findDespite is find for a command that can put up with some errors in reading the resource,
// which excuse turns into nil.
func (p *plugin) findDespite(ctx context.Context, argument string, excuse func(error) error) (*target, error) {
	name, err := nameOf(argument, slices.Concat(setKinds, guardKinds))
	if err != nil {
		return nil, err
	}
	n, err := p.connect()
	if err != nil {
		return nil, err
	}
	if _, err := nameOf(argument, setKinds); err == nil {
		if set, err := n.GetSet(ctx, name); excuse(err) != nil {
			return nil, err
		} else if set != nil {
			return newTarget(ctx, n, quorumSet{set})
		}
	}
	if _, err := nameOf(argument, guardKinds); err == nil {
		guard, err := n.GetGuard(ctx, name)
		if excuse(err) == nil && guard != nil {
			return newTarget(ctx, n, quorumGuard{guard})
		}
		// To a user who may not read guards, a bare name is that of a set.
		meansASet := name == argument && apierrors.IsForbidden(err)
		if err != nil && !meansASet {
			return nil, err
		}
	}
	return nil, notFoundError{
		fmt.Errorf("there is no QuorumSet %s in namespace %s, and no QuorumGuard of that name", name, n.Name),
	}
}

func (p *plugin) findMember(ctx context.Context, argument string) (*target, error) {
	name, err := nameOf(argument, podKinds)
	if err != nil {
		return nil, err
	}
	t, err := p.findByMemberName(ctx, name)
	if err != nil {
		return nil, err
	}
	if t.pod, err = live.Optional(t.Kube.CoreV1().Pods(t.Name).Get(ctx, name, metav1.GetOptions{})); err != nil {
		return nil, err
	}
	if t.pod == nil || !t.resource.hasMember(t.pod) {
		return nil, errors.New(t.set.Name + " has no pod " + name + "; see kubectl quorate status " + t.set.Name)
	}
	return t, nil
}

// findWholeOrMember takes an argument for a member's name only if no set or guard has that name.
func (p *plugin) findWholeOrMember(ctx context.Context, argument string) (*target, error) {
	t, err := p.find(ctx, argument)
	_, missing := errors.AsType[notFoundError](err)
	_, otherKind := errors.AsType[unreadableError](err)
	if _, _, numbered := v1alpha1.SplitOrdinal(argument); numbered && (missing || otherKind) {
		return p.findMember(ctx, argument)
	}
	return t, err
}

// findByMemberName finds the set or the guard that a member of this name would belong to.
func (p *plugin) findByMemberName(ctx context.Context, name string) (*target, error) {
	prefix, _, ok := v1alpha1.SplitOrdinal(name)
	if !ok {
		return nil, fmt.Errorf("%s is not a member's name, which is its set's and an ordinal, such as %[1]s-0", name)
	}
	t, err := p.find(ctx, "qs/"+prefix)
	if _, noSet := errors.AsType[notFoundError](err); !noSet {
		return t, err
	}
	n, err := p.connect()
	if err != nil {
		return nil, err
	}
	if guard, err := n.GuardOf(ctx, prefix); err != nil {
		return nil, err
	} else if guard != nil {
		return newTarget(ctx, n, quorumGuard{guard})
	}
	return nil, fmt.Errorf("there is no QuorumSet %s in namespace %s, and no QuorumGuard covers a StatefulSet of that name", prefix, n.Name)
}

// everyTarget lists the sets, and then the guards that the user may see.
func everyTarget(ctx context.Context, n *live.Namespace) (all []*target, err error) {
	sets, err := n.Sets().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for i := range sets.Items {
		all = append(all, &target{Namespace: n, resource: quorumSet{&sets.Items[i]}, set: &sets.Items[i]})
	}
	guards, err := n.AllGuards(ctx)
	if err != nil && !apierrors.IsForbidden(err) {
		return nil, err
	}
	for _, guard := range guards {
		t, err := newTarget(ctx, n, quorumGuard{guard})
		if err != nil {
			return nil, err
		}
		all = append(all, t)
	}
	return all, nil
}

// follow brings the target up to each of its versions, from this one on, until done reports true.
func (t *target) follow(ctx context.Context, done func() (bool, error)) error {
	return t.resource.until(ctx, t.Namespace, func(now resource) (bool, error) {
		set, err := now.observe(ctx, t.Namespace)
		if err != nil {
			return false, err
		}
		t.resource = now
		t.set = set
		return done()
	})
}

// The kinds that may come before a name, as in qs/etcd.
var (
	setKinds         = []string{"qs", "quorumset", "quorumsets"}
	guardKinds       = []string{"qg", "quorumguard", "quorumguards"}
	statefulSetKinds = []string{"sts", "statefulset", "statefulsets"}
	podKinds         = []string{"po", "pod", "pods"}
)

// nameOf takes NAME or KIND/NAME.
func nameOf(argument string, kinds []string) (string, error) {
	kind, name, qualified := strings.Cut(argument, "/")
	if !qualified {
		return argument, nil
	}
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	if !slices.Contains(kinds, kind) {
		return "", unreadableError{fmt.Errorf("%s is not a %s; write %[2]s/%s, or just the name", argument, kinds[1], name)}
	}
	return name, nil
}
