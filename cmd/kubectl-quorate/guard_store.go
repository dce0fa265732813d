package main

import (
	"context"
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

const (
	// checkTime is how long the controller may take to find out whether the policy and the webhook work in a namespace.
	checkTime = time.Minute
	// driverTime is enough for the controller to ask the members twice, even if they give no answer.
	driverTime = 30 * time.Second
)

func (g *guarding) store(ctx context.Context) error {
	if g.existing != nil {
		return g.replace(ctx, g.existing, g.guard.Spec)
	}
	created, err := g.n.Guards().Create(ctx, g.guard, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) {
		return errors.New("the cluster has no QuorumGuard resource; " +
			"install Quorate, or upgrade its CRDs with kubectl apply -f manifests/crd.yaml")
	} else if err != nil {
		return err
	}
	g.guard = created
	return nil
}

func (g *guarding) replace(ctx context.Context, stored *v1alpha1.QuorumGuard, spec v1alpha1.QuorumGuardSpec) error {
	patched, err := live.PatchSpec(ctx, g.n.Guards(), stored.Name, live.Metadata{"uid": stored.UID}, stored.Spec, spec)
	if err == nil {
		g.guard = patched
	}
	return err
}

// await follows the guard until its status says what is guarded.
// The probe had the user's rights and went through a port-forward, and the controller has neither.
// So a driver that fails there is taken out again, unless the user has asked for it.
func (g *guarding) await(ctx context.Context) error {
	g.follow(ctx, reactionTime, func(*target) bool { return true })
	if g.reported == nil {
		return nil
	}
	if g.seen != nil && !g.forcesDriver() {
		g.follow(ctx, driverTime, func(t *target) bool { return driverWorks(t.set, g.seen) || driverRefusal(t.set) != "" })
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if set := g.reported.set; !driverWorks(set, g.seen) && !view.Suspended(set) {
			g.seen = nil
			g.blind = whyControllerFails(set)
			if err := g.replace(ctx, g.guard, g.with(g.currentDriver()).Spec); err != nil {
				return err
			}
		}
	}
	stalled := func(t *target) bool { return view.StateOf(t.set) == view.Stalled }
	g.follow(ctx, checkTime, func(t *target) bool {
		return stalled(t) || admissionChecked(t.resource.(quorumGuard).QuorumGuard)
	})
	g.follow(ctx, reactionTime, func(t *target) bool { return view.StateOf(t.set) != view.Working || awaitsResume(t.set) })
	return nil
}

// follow keeps the guard's status in reported.
// It ends at its limit too, since a guard that has not got that far is also an outcome.
func (g *guarding) follow(ctx context.Context, limit time.Duration, done func(*target) bool) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	t := &target{Namespace: g.n, resource: quorumGuard{g.guard}, set: g.guard.AsSet()}
	_ = t.follow(ctx, func() (bool, error) {
		if view.StateOf(t.set) == view.Unseen {
			return false, nil
		}
		g.reported = new(*t)
		return view.Suspended(t.set) || done(t), nil
	})
}

// driverWorks reports whether the controller sees what the probe saw. It looks for a leader, because members count
// as healthy under a driver that is refused, and another fault may take the refusal's place in the conditions.
func driverWorks(set *v1alpha1.QuorumSet, seen *probe.Result) bool {
	hasLeader := slices.ContainsFunc(seen.Members, func(m probe.Member) bool { return m.Role == v1alpha1.RoleLeader })
	if driverRefusal(set) != "" {
		return false
	}
	return len(set.Status.Leaders()) > 0 || (!hasLeader && set.Status.AvailableReplicas > 0)
}

func driverRefusal(set *v1alpha1.QuorumSet) string {
	c := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionDegraded)
	if c == nil || c.Reason != string(v1alpha1.ReasonDriverRefused) {
		return ""
	}
	return c.Message
}

func whyControllerFails(set *v1alpha1.QuorumSet) string {
	const rights = "the controller needs the right to get the driver's Secrets, which drivers.enabled in Quorate's chart gives it"
	if refusal := driverRefusal(set); refusal != "" {
		return "it works with your rights, but " + rights + ". With the driver on, the guard's status said: " + refusal
	}
	for _, m := range set.Status.Members {
		if m.Health == v1alpha1.Unknown {
			return "it works through a port-forward, but for the controller " + m.Name + " " + m.Message +
				"; let Quorate's namespace through any NetworkPolicy or mesh, or set spec.membership.route to PortForward"
		}
	}
	return "it works with your rights, but the controller sees no leader; " + rights
}

// admissionChecked reports whether the controller has found out
// if the policy and the webhook work, and has stored its hold.
func admissionChecked(guard *v1alpha1.QuorumGuard) bool {
	c := meta.FindStatusCondition(guard.Status.Conditions, v1alpha1.ConditionDisruptionsGuarded)
	if c == nil {
		return false
	}
	wantsHold := guard.Spec.Rollouts != v1alpha1.RolloutsNever && len(guard.Status.Members) > 0
	return c.Status != metav1.ConditionTrue || !wantsHold || len(guard.Status.HeldStatefulSets) > 0
}
