package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func readyCondition(set *v1alpha1.QuorumSet) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady), metav1.Condition{})
}

// says reports whether status has a condition for the present spec.
func (s *workload) says(condition string) bool {
	return s.set().Status.ObservedGeneration == s.set().Generation && meta.IsStatusConditionTrue(s.set().Status.Conditions, condition)
}

func (s *workload) settled() bool {
	return s.says(v1alpha1.ConditionReady) && s.unsettled() == ""
}

// needsUser reports whether a set that cannot be mended by a controller has long since said so.
func (s *workload) needsUser() bool {
	long := func(since time.Time) bool { return !since.IsZero() && s.now().Sub(since) > 3*deadline }
	stuck := s.says(v1alpha1.ConditionStalled) || ((s.misled || len(s.peers) > len(own(s, s.pods))) && s.says(v1alpha1.ConditionDegraded))
	follows := s.after != nil && s.after.needsUser() && readyCondition(s.set()).Reason == string(v1alpha1.ReasonAwaitingOthers)
	return follows || ((s.damaged || s.misled) && stuck && long(s.mendedAt))
}

func (s *workload) busy() bool { return !s.settled() && !s.needsUser() }

// unsettled says how the cluster differs from the one end that the spec allows, or returns "".
func (s *workload) unsettled() string {
	spec, pods := &s.set().Spec, slices.DeleteFunc(slices.Clone(own(s, s.pods)), s.leftBehind)
	size, voters := spec.Size(), slices.DeleteFunc(s.voters(), func(name string) bool { return !s.driven() && s.leftBehind(s.pods.items[name]) })
	if len(pods) != size || (size > 0 && (len(voters) != size || len(s.peers) > size)) {
		return fmt.Sprintf("there are %d pods and the voters %v, for %d replicas", len(pods), voters, size)
	}
	for _, pod := range pods {
		switch {
		case !s.serving(pod.Name) || !ready(pod):
			return pod.Name + " does not serve"
		case s.updates(spec, pod.Name) && (describe(&pod.Spec) != describe(&spec.Template.Spec) || pod.Labels["edit"] != spec.Template.Labels["edit"]):
			return pod.Name + " runs " + describe(&pod.Spec)
		case !s.controls(pod):
			return pod.Name + " is an orphan"
		case s.claimOf(pod.Name).DeletionTimestamp != nil:
			return pod.Name + " is about to lose its data"
		}
	}
	spare := max(0, min(1, size-1))
	if spec.Disruption.Policy == v1alpha1.PolicyQuorum {
		spare = (size - 1) / 2
	}
	budget := s.budget()
	if s.foreignBudget() == nil && (size > 0 || !s.guarded()) && (budget == nil || budget.Spec.MinAvailable.IntValue() != size-spare || s.leavesOut(budget)) {
		return "the budget is not at rest"
	}
	return ""
}

// checkRepaired judges a set some time after its last loss, while writes may still be refused.
func (s *workload) checkRepaired() {
	roster, spec := s.roster(), &s.set().Spec
	if s.refused.resource != "poddisruptionbudgets" && s.budget() == nil && s.foreignBudget() == nil && len(own(s, s.pods)) > 0 {
		s.violate(Repairs, "%s has pods and no budget", s.name)
	}
	// A pod needs its own creation and its claim's, and may be waiting out an eviction.
	needed := s.refused == write{"create", "pods"} || s.refused == write{"create", "persistentvolumeclaims"}
	if needed || s.guarded() || len(roster) > spec.Size() || s.everRefusedTemplate() || s.now().Sub(s.movedAt) < 30*time.Second {
		return
	}
	for _, member := range slices.Sorted(maps.Keys(roster)) {
		if roster[member] == "" && s.pods.items[member] == nil && !s.left(member) && !s.misled {
			s.violate(Repairs, "%s has no pod; status says %q", member, readyCondition(s.set()).Message)
		}
	}
}

func (s *workload) everRefusedTemplate() bool {
	return slices.ContainsFunc(append(slices.Clip(s.history), s.set().Spec), func(spec v1alpha1.QuorumSetSpec) bool {
		return variable(&spec.Template.Spec, edited) == refusedValue
	})
}

// checkExplained judges a set that has gone as far as it can by itself.
func (s *workload) checkExplained() {
	why, condition := s.unsettled(), readyCondition(s.set())
	switch {
	case why == "" || s.refused.resource == "quorumsets":
	case s.says(v1alpha1.ConditionReady) && s.says(v1alpha1.ConditionDegraded) && (s.misled || s.critical != "" || len(s.peers) > s.set().Spec.Size()):
	case s.says(v1alpha1.ConditionReady) && s.lie != nil:
	case s.says(v1alpha1.ConditionReady) || condition.Message == "" || s.set().Status.ObservedGeneration != s.set().Generation:
		s.violate(Explained, "%s, and status says %s: %q", why, condition.Reason, condition.Message)
	case s.now().Sub(s.calmAt) > 2*deadline && s.now().Sub(s.movedAt) > 5*deadline/2 && s.says(v1alpha1.ConditionProgressing):
		s.violate(Explained, "nothing has moved for two deadlines, and status still says %s: %q", condition.Reason, condition.Message)
	}
}

func (s *workload) checkSettled() {
	switch {
	case s.needsUser():
		s.note("a set ends Stalled", s.name)
	case !s.settled():
		s.violate(Settles, "%s; status says %q", s.unsettled(), readyCondition(s.set()).Message)
	case s.set().Spec.Size() > 0:
		s.checkPutBack()
		s.checkFollowed()
	}
}

func (w *world) checkQuiet() {
	if slices.ContainsFunc(w.workloads, (*workload).needsUser) {
		return
	}
	idle := func() {
		w.clock.SetTime(w.now().Add(10 * time.Second))
		w.each(func(s *workload) { s.queued = true })
		w.runFor(time.Second)
	}
	idle() // The driver may have yet to see the last election.
	before := w.calls
	for range 3 {
		idle()
	}
	if w.calls > before {
		w.violate(Quiet, "%d calls for settled sets", w.calls-before)
	}
}
