package guardowner

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// MayChange keeps a guard from pods that something else looks after, or that nothing is known to bring back.
func (o *Owner) MayChange(r gate.Round, p operation.Proposal) *member.Wait {
	m := p.Member
	set := o.SetOf(p.Member.Name)
	// Whether a rollout is halted, or a revision has failed, is known only from all the StatefulSets.
	if r.Unreliable != nil {
		return r.Unreliable
	}
	// Nothing else can remove a member of a StatefulSet that is held.
	if cause := set.OffLimits(); cause != nil && (!m.ScaledAway || !m.Held) {
		return member.StallOn(cause.Reason, "%s was to go %s, but %s, or force this one", m.Name, p.Why, cause.Message)
	}
	if m.Live() && !metav1.IsControlledBy(m.Pod, set.Object) {
		return member.WaitFor(v1alpha1.ReasonStatefulSetUnobserved,
			"StatefulSet %s has yet to adopt %s; if this lasts, check that its selector matches the pod", set.Name, m.Name)
	}
	return nil
}

// MayTake asks that the StatefulSet would recreate a pod, and that nothing else is taking members.
func (o *Owner) MayTake(r gate.Round, p operation.Proposal) *member.Wait {
	return cmp.Or(recreated(r, p), o.rollsAlone(r, p))
}

// recreated applies what keeps a StatefulSet from creating a pod: another one below it.
func recreated(r gate.Round, p operation.Proposal) *member.Wait {
	if !p.Act.TakesPod() {
		return nil
	}
	m := p.Member
	for _, other := range r.Where(func(other *member.Member) bool {
		return other != m && other.Group == m.Group && !other.ScaledAway
	}) {
		if other.Below(m) && other.Obstructs {
			return member.WaitFor(v1alpha1.ReasonRestartNeeded,
				"%s goes after %s, whose pod lacks claim %s, since the StatefulSet creates no pod above such a one",
				m.Name, other.Name, other.UnmountedClaim())
		}
		if other.Below(m) && notCreated(r, other) {
			return r.Await(other, m.Name+" goes once "+other.Name+" has a pod, "+noPodAbove)
		}
		// A healthy member also waits for those above it. If it went first, they would get no pod until it was back.
		inTheWay := m.Ordered && (other.Below(m) || m.Healthy())
		if inTheWay && r.Goes(other) {
			return member.RollingOut("taking %s down", other.Name)
		}
		if inTheWay && !other.Available {
			return member.WaitFor(v1alpha1.ReasonOrderedReady,
				"%s goes once %s is Ready, since under OrderedReady a StatefulSet creates no pod above one that is not; "+
					"if it needs the update, force it, and if it cannot become Ready alone, create StatefulSet %s anew "+
					"with podManagementPolicy: Parallel, after a delete with --cascade=orphan", m.Name, other.Name, m.Group)
		}
	}
	return nil
}

const noPodAbove = "since a StatefulSet that fails to create one may create none above it"

// notCreated is true of a member whose pod its StatefulSet seems to fail at.
// Under Parallel too, an error ends the StatefulSet controller's pass before its later batches of pods.
// Under OrderedReady, the rules for a pod that is not Ready cover this.
func notCreated(r gate.Round, m *member.Member) bool {
	return !m.Ordered && !m.ScaledAway && r.LongWithoutPod(m)
}

// rollsAlone waits while something that asks no budget may take a member at any moment.
func (o *Owner) rollsAlone(r gate.Round, p operation.Proposal) *member.Wait {
	if p.Member.Expendable() || r.Mends(p) || (r.BlocksItsOwner(p.Member) && r.ImpairedMayGo(p)) {
		return nil
	}
	if wait := o.awaitStatefulSets(r.State); wait != nil {
		return wait
	}
	for _, m := range r.Where((*member.Member).Outdated) {
		if m.RolledElsewhere && !o.SetOf(m.Name).BelowPartition(m.Ordinal) {
			return member.WaitFor(v1alpha1.ReasonDrivenElsewhere,
				"the guard restarts no healthy member while something else has yet to update %s", m.Name)
		}
	}
	return nil
}

// awaitStatefulSets is the wait for what Kubernetes has yet to do, or nil.
func (o *Owner) awaitStatefulSets(s *state.State) *member.Wait {
	if s.Unreliable != nil {
		return s.Unreliable
	}
	for _, m := range s.Members {
		if m.Changing() {
			return member.Scaling("StatefulSet %s is removing %s", m.Group, m.Name)
		}
		if o.SetOf(m.Name).rolls(m) {
			return member.RollingOut("Kubernetes is rolling StatefulSet %s out, and has yet to update %s", m.Group, m.Name)
		}
	}
	return nil
}

// MayEvict refuses while a StatefulSet would give an evicted member no pod at all,
// or nothing shows whether a bad template has been mended.
func (o *Owner) MayEvict(r gate.Round) *member.Wait {
	failed := map[string]*member.Member{}
	for _, m := range r.Members {
		below := failed[m.Group]
		switch {
		case o.SetOf(m.Name).Object == nil && m.Ready():
			return member.WaitFor(v1alpha1.ReasonStatefulSetMissing,
				"no member can be evicted, because there is no StatefulSet %s to give it a new pod; create that, or delete the guard", m.Group)
		case below != nil && m.Ready() && r.BudgetHasRoom() && !below.Ordered:
			return r.Await(below, "no member can be evicted until "+below.Name+" has a pod, "+noPodAbove)
		case below != nil && m.Ready() && r.BudgetHasRoom():
			return member.WaitFor(v1alpha1.ReasonOrderedReady,
				"no member can be evicted until %s is Ready, since under OrderedReady a StatefulSet creates no pod above one that is not", below.Name)
		case m.Ordered && !m.ScaledAway && !m.Ready() && (m.Failing || r.Lasted(m)), notCreated(r, m):
			failed[m.Group] = m
		}
	}
	if r.Budget != nil && r.Budget.Annotations[v1alpha1.AnnotationClosedFor] == gate.ClosedForSuccessor {
		return r.Unreliable.Prefixed("no member can be evicted yet: ")
	}
	return nil
}
