package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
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
	return s.set().Status.ObservedGeneration == s.set().Generation &&
		meta.IsStatusConditionTrue(s.set().Status.Conditions, condition)
}

func (s *workload) settled() bool {
	return s.says(v1alpha1.ConditionReady) && s.unsettled() == ""
}

// needsUser reports whether a set that cannot be mended by a controller has long since said so.
func (s *workload) needsUser() bool {
	long := func(since time.Time) bool { return !since.IsZero() && s.now().Sub(since) > 3*deadline }
	stuck := s.says(v1alpha1.ConditionStalled) ||
		((s.confused || len(s.peers) > len(own(s, s.pods))) && s.says(v1alpha1.ConditionDegraded))
	follows := s.after != nil && s.after.needsUser() &&
		readyCondition(s.set()).Reason == string(v1alpha1.ReasonAwaitingOthers)
	// Under OrderedReady, a member that its user took off the list keeps the voters above it from getting pods.
	inTheWay := s.guarded() && slices.ContainsFunc(own(s, s.pods), s.awaitsQuorumToJoin) &&
		len(own(s, s.pods)) < s.set().Spec.Size()
	return follows || ((s.damaged || s.confused || inTheWay) && stuck && long(s.mendedAt))
}

// busy is also true while the controller may still count a request that it admitted, or a chart's budget an eviction.
func (s *workload) busy() bool {
	counted := s.foreignBudget() != nil && len(s.foreignBudget().Status.DisruptedPods) > 0
	return (!s.settled() && !s.needsUser()) || counted || s.now().Sub(s.lastAsked) <= webhookTimeout+grantLife
}

// unsettled says how the cluster differs from the one end that the spec allows, or returns "".
func (s *workload) unsettled() string {
	spec := &s.set().Spec
	pods := slices.DeleteFunc(slices.Clone(own(s, s.pods)), s.leftBehind)
	size := spec.Size()
	voters := slices.DeleteFunc(s.voters(), func(name string) bool {
		return !s.keepsList() && s.leftBehind(s.pods.items[name])
	})
	if len(pods) != size || (size > 0 && (len(voters) != size || len(s.peers) > size)) {
		return fmt.Sprintf("there are %d pods and the voters %v, for %d replicas", len(pods), voters, size)
	}
	for _, pod := range pods {
		switch {
		case !s.serving(pod.Name) || !ready(pod):
			return pod.Name + " does not serve"
		case s.updates(spec, pod.Name) &&
			(describe(&pod.Spec) != describe(&spec.Template.Spec) || !hasLabels(pod, spec.Template.Labels)):
			return pod.Name + " runs " + describe(&pod.Spec)
		case !s.controls(pod):
			return pod.Name + " is an orphan"
		case s.storage == inClaim && s.claimOf(pod.Name).DeletionTimestamp != nil:
			return pod.Name + " is about to lose its data"
		}
	}
	budget := s.budget()
	spare := s.spareAtRest(size)
	if s.mayReturnEmpty() {
		spare = min(spare, 1) // Each that goes has to get a copy.
	}
	if s.foreignBudget() == nil && (size > 0 || !s.guarded()) &&
		(budget == nil || budget.Spec.MinAvailable.IntValue() != size-spare || s.leavesOut(budget)) {
		return restless
	}
	return ""
}

func terminating(pod *corev1.Pod) bool { return pod.DeletionTimestamp != nil }

const restless = "the budget is not at rest"

func hasLabels(pod *corev1.Pod, labels map[string]string) bool {
	for key, value := range labels {
		if pod.Labels[key] != value {
			return false
		}
	}
	return true
}

// checkRepaired judges a set some time after its last loss, while writes may still be refused.
func (s *workload) checkRepaired() {
	budgetless := s.budget() == nil && s.foreignBudget() == nil
	if budgetless && s.refused.resource != "poddisruptionbudgets" && !s.suspended() && len(own(s, s.pods)) > 0 {
		s.violate(Repairs, "%s has pods and no budget", s.name)
	}
	// A pod needs its own creation and its claim's, and may be waiting out an eviction.
	needed := s.refused == write{"create", "pods"} || s.refused == write{"create", "persistentvolumeclaims"}
	if needed || s.guarded() || s.set().Spec.Size() == 0 || s.everRefusedTemplate() ||
		s.now().Sub(s.movedAt) < 30*time.Second {
		return
	}
	// A set that starts again after a stop grows, which a pause or a refused write may hold.
	if s.wasStopped {
		return
	}
	for _, member := range s.voters() {
		switch {
		case member == outsider || s.pods.items[member] != nil || s.claimOf(member) == nil:
		case s.excused(WrongAnswer, s.confused) || s.excused(NeedsRepair, s.damaged) || s.excused(LostRoster, s.unrecorded):
		case s.mayLeave(member):
			s.violate(StillVotes, "%s votes, and has no pod; status says %q", member, readyCondition(s.set()).Message)
		default:
			s.violate(Repairs, "%s has no pod; status says %q", member, readyCondition(s.set()).Message)
		}
	}
}

// checkLetsGo judges a set in which one member on a cordoned node
// has long said that it does not serve, and all else is well.
func (s *workload) checkLetsGo() {
	calm := s.refused == (write{}) && s.none() && s.hold == "" && s.critical == "" && !s.singleCopy && !s.confused &&
		!s.suspended()
	out := s.out()
	spec := &s.set().Spec
	if !calm || len(out) != 1 || s.foreignBudget() != nil || s.storage != inClaim || s.secretGone || s.secretIsBad() ||
		!s.processOf(out[0]).sealed || s.now().Sub(s.movedAt) < 45*time.Second {
		return
	}
	pod := s.pods.items[out[0]]
	pods := own(s, s.pods)
	unwell := func(other *corev1.Pod) bool {
		return (other != pod && !ready(other)) || describe(&other.Spec) != describe(&spec.Template.Spec) ||
			!hasLabels(other, spec.Template.Labels) || s.claimOf(other.Name).DeletionTimestamp != nil
	}
	whole := len(pods) == spec.Size() && len(s.voters()) == spec.Size() && s.spareAtRest(spec.Size()) > 0
	if whole && !slices.ContainsFunc(pods, unwell) && s.nodes.items[pod.Spec.NodeName].Spec.Unschedulable &&
		s.mayEvict(pod) == refusal {
		s.violate(LetsGo, "%s cannot be evicted; status says %q", pod.Name, readyCondition(s.set()).Message)
	}
}

func (s *workload) everRefusedTemplate() bool {
	return slices.ContainsFunc(append(slices.Clip(s.history), s.set().Spec), func(spec v1alpha1.QuorumSetSpec) bool {
		return variable(&spec.Template.Spec, edited) == refusedValue
	})
}

// checkExplained judges a set that has gone as far as it can by itself.
func (s *workload) checkExplained() {
	why := s.unsettled()
	condition := readyCondition(s.set())
	switch {
	case why == "" || s.refused.resource == "quorumsets":
	case s.says(v1alpha1.ConditionReady) && s.says(v1alpha1.ConditionDegraded) &&
		(s.confused || s.critical != "" || len(s.peers) > s.set().Spec.Size()):
	case s.says(v1alpha1.ConditionReady) && s.lie != nil:
	case s.excused(LostRoster, s.says(v1alpha1.ConditionReady) && slices.ContainsFunc(s.voters(), s.untraceable)):
	case s.excused(LostRoster,
		s.says(v1alpha1.ConditionReady) && s.unrecorded && slices.ContainsFunc(own(s, s.pods), terminating)):
	case s.excused(UnseenStart, s.says(v1alpha1.ConditionReady) && slices.ContainsFunc(s.voters(), s.cameAndWent)):
	case why == restless &&
		(s.says(v1alpha1.ConditionDegraded) ||
			meta.IsStatusConditionFalse(s.status().Conditions, v1alpha1.ConditionDrainable)):
	case s.says(v1alpha1.ConditionReady) || condition.Message == "" ||
		s.set().Status.ObservedGeneration != s.set().Generation:
		s.violate(Explained, "%s, and status says %s: %q", why, condition.Reason, condition.Message)
	case s.now().Sub(s.calmAt) <= 2*deadline || s.now().Sub(s.movedAt) <= 5*deadline/2 ||
		!s.says(v1alpha1.ConditionProgressing):
	case !s.excused(ShortWindow, s.period > 0 && condition.Reason == string(v1alpha1.ReasonWriteRefused)):
		s.violate(Explained,
			"nothing has moved for two deadlines, and status still says %s: %q", condition.Reason, condition.Message)
	}
}

func (s *workload) checkSettled() {
	switch {
	case s.needsUser():
		s.excused(NeedsRepair, true)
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
	// The driver may have yet to see the last election, and a user to give the last answer.
	idle()
	w.runFor(time.Minute)
	callsIn := func(rounds int) int {
		before := w.calls
		for range rounds {
			idle()
		}
		return w.calls - before
	}
	calls := callsIn(3)
	// Each timeline may have entries that wait up to a minute to be stored.
	if calls > 0 && calls <= len(w.workloads) {
		calls = callsIn(6)
	}
	if calls > 0 {
		w.violate(Quiet, "%d calls for settled sets", calls)
	}
}
