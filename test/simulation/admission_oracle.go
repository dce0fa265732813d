package simulation

import (
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// judges reports whether the controller is to judge a request at all.
// It is not once its user has stopped or suspended the set.
func (s *workload) judges(r *request) bool {
	return s.current(r) != nil && !s.seenSuspended() && !s.seenStopped()
}

// seenStopped reports whether the controller has been shown that the user wants no member.
func (s *workload) seenStopped() bool {
	if !s.guarded() {
		set := s.sets.cached.items[s.name]
		return set == nil || set.Spec.Size() == 0
	}
	return s.guards.cached.items[s.name] == nil || !slices.ContainsFunc(s.parts, func(name string) bool {
		if set := s.statefulSets.cached.items[name]; set != nil {
			return *set.Spec.Replicas > 0
		}
		return slices.ContainsFunc(slices.Collect(maps.Keys(s.pods.cached.items)), func(pod string) bool {
			return statefulSetOf(pod) == name
		})
	})
}

func (s *workload) checkRefusal(r *request, refusal *member.Wait) {
	if s.seenSuspended() {
		s.violate(Releases, "%s is refused %s while the set is suspended: %q", r.by, r.pod.Name, refusal.Message)
	}
	if refusal.Message == "" {
		s.violate(Explained, "%s is refused %s, and is not told why", r.by, r.pod.Name)
	}
}

// checkOwnRequest has the webhook asked about the controller's own eviction or delete, which no sync is free to judge.
func (w *world) checkOwnRequest(pod *corev1.Pod, evicts bool) {
	if !w.callsWebhook() {
		return
	}
	inquiry := w.subject.Inquire(namespace, member.Request{Pod: pod.Name, UID: pod.UID, Evicts: evicts, User: "Quorate"})
	if refusal := inquiry.Answer(); refusal != nil {
		w.violate(Settles, "the webhook refuses the controller's own request for %s: %q", pod.Name, refusal.Message)
	}
}

// checkAdmission judges a request that the gate has just admitted.
// No budget, of Quorate's or another's, excuses anything.
func (s *workload) checkAdmission(r *request) {
	pod := s.current(r)
	name, cached := pod.Name, s.pods.cached.items[pod.Name]
	if r.evicts() {
		s.note("an eviction is judged", name)
		s.unless(UnseenStart, cached == nil || cached.UID != pod.UID || s.unseenData(cached), func() {
			s.checkEvictionKeepsData(pod)
		})
	} else {
		s.note("a delete is judged", name)
	}
	if !s.serving(name) || !slices.Contains(s.voters(), name) {
		return
	}
	seenUp := s.seenUp(name) && running(cached) && cached.UID == pod.UID
	s.grantedBlindly[pod.UID] = !seenUp || slices.ContainsFunc(s.out(), func(other string) bool {
		return s.unseenCrash(other, s.pods.cached.version)
	})
	s.unless(UnseenStart, !seenUp, func() {
		s.checkView(name)
		s.checkSpared(r)
		if r.evicts() {
			s.unless(WrongAnswer, s.misled, func() { s.checkEvictionAgreed(r) })
		}
	})
}

func (s *workload) checkSpared(r *request) {
	name := r.pod.Name
	voters := s.voters()
	out := s.outBeside(r.pod.Name)
	spots := s.blindSpotsBeside(name)
	returns := !s.votes || !s.seenSurplus(name)
	switch {
	case s.fitsBut(spots, out, func(out []string) bool { return s.spares(name, len(voters), out) }):
	case !r.evicts() && returns && s.fitsBut(spots, out, func(out []string) bool { return len(out) == 0 }):
		s.note("a delete takes the only one out", name)
	case !r.evicts() && s.excusesIllness(name):
	case s.excused(WrongAnswer, s.misled && !ready(s.current(r))):
	default:
		s.overspent("the webhook lets "+string(r.by)+" take", name, out)
	}
}

func (s *workload) checkEvictionKeepsData(pod *corev1.Pod) {
	claim := s.claims.cached.items["data-"+pod.Name]
	switch {
	case s.mayLeave(pod.Name) || s.removing[pod.Name] || s.seenSurplus(pod.Name):
	case claim != nil && claim.DeletionTimestamp != nil && s.holdsData(pod):
		s.violate(KeepsData, "the webhook lets a drain take %s, whose claim is being deleted", pod.Name)
	case s.goesWithPod(pod):
		s.violate(KeepsData, "the webhook lets a drain take %s, whose data is in its %s", pod.Name, s.storage)
	}
}

// checkEvictionAgreed judges the eviction of a member that serves by the pod that would follow,
// and by what its driver has said.
func (s *workload) checkEvictionAgreed(r *request) {
	name := r.pod.Name
	if s.shownGone {
		s.violate(CanComeBack, "the webhook lets a drain take %s, though its Secret is missing", name)
	}
	if next := s.seenNextRevision(name); next != nil && broken(&next.Spec) && !s.seenSurplus(name) {
		s.violate(CanComeBack, "the webhook lets a drain take %s, though it would return with %s", name, describe(&next.Spec))
	}
	// A domain that is open stays open through a hold, since its own outage is what the system recovers from.
	budget := s.budgets.cached.items[s.name+"-quorate"]
	if s.policy != v1alpha1.PolicyDomain || budget == nil || s.selects(budget, r.pod) {
		s.checkNoHold(name)
	}
	s.checkNotCritical(name)
	s.checkOtherCopies(name)
	s.checkHandedOff(name)
}

// noteJudged records that a pod goes with the gate's consent.
func (s *workload) noteJudged(pod *corev1.Pod, r *request) {
	s.judgedPods[pod.UID] = true
	if s.crashedAt >= r.judgedAt {
		s.grantedBlindly[pod.UID] = true
	}
}

// goesByGrant reports whether the gate has let a member go,
// and someone who has seen the pods up to a version cannot tell that from them.
func (s *workload) goesByGrant(name string, seen int) bool {
	pod := s.pods.items[name]
	evicting := pod != nil && s.granted[pod.UID] && s.judgedPods[pod.UID]
	return s.admittedAt[name] > 0 && (s.admitted(name) || evicting || s.stoppedAt[name] > max(seen, s.admittedAt[name]))
}

// checkClaims judges a status that the controller writes by what the cluster has installed.
func (s *workload) checkClaims(status *v1alpha1.QuorumSetStatus) {
	guarded := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDisruptionsGuarded)
	if guarded && (!s.hasWebhook || (s.guarded() && !s.hasPolicy)) {
		s.violate(Honest, "status says that disruptions are guarded")
	}
}

// checkHold judges a guard's new status by the StatefulSets that it names for the policy.
func (s *workload) checkHold(old, next *v1alpha1.QuorumGuard) {
	if !slices.Equal(old.Status.HeldStatefulSets, next.Status.HeldStatefulSets) {
		s.note("the hold changes", next.Status.HeldStatefulSets...)
	}
	for _, name := range s.parts {
		held := slices.Contains(next.Status.HeldStatefulSets, name)
		if held && !s.hasPolicy {
			s.violate(Honest, "status says that %s is held, and there is no policy", name)
		}
		if !held && s.holds(old, name) && s.mustHold(name) {
			s.violate(Holds, "the hold on %s is dropped", name)
		}
	}
}

func (s *workload) mustHold(statefulSet string) bool {
	return s.statefulSets.cached.items[statefulSet] != nil && !s.seenSuspended() && !s.seenStopped()
}

// checkAdmissionAtRest judges a set some time after the last fault, while writes may still be refused.
func (s *workload) checkAdmissionAtRest() {
	if s.refused != (write{}) || s.now().Sub(s.movedAt) < 10*time.Second {
		return
	}
	if s.suspended() && s.budget() != nil {
		s.violate(Releases, "%s is suspended, and keeps its budget", s.name)
	}
	for _, name := range s.parts {
		held := s.holds(s.guards.items[s.name], name)
		if !held && s.found.Policy.Works && s.mustHold(name) {
			s.violate(Holds, "%s is not held; status says %q", name, readyCondition(s.set()).Message)
		}
		if held && s.seenStopped() {
			s.violate(Releases, "%s is scaled to zero, and still held", name)
		}
		if set := s.statefulSets.items[name]; !held && set != nil && s.backsOff(set) && len(s.deletions(set)) > 0 {
			s.violate(Releases, "%s may delete its pods again, and nothing has woken it", name)
		}
	}
	for _, pod := range own(s, s.pods) {
		if _, labelled := pod.Labels[v1alpha1.LabelHeld]; labelled && live(pod) && s.suspended() {
			s.violate(Releases, "%s is suspended, and %s is still labelled as held", s.name, pod.Name)
		}
	}
}
