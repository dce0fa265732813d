package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Rule is one of Quorate's guarantees.
type Rule string

// The oracle checks each of these.
const (
	OneBudget   Rule = "one budget"
	NotForced   Rule = "no pod is force-deleted"
	NotDown     Rule = "unknown is not down"
	Needed      Rule = "no needless restart"
	CanComeBack Rule = "never take down what cannot come back"
	KeepsData   Rule = "data outlives mistakes"
	WrongDriver Rule = "a wrong driver cannot cause an outage"
	Heeds       Rule = "a pause and a hold are heeded"
	LeaderLast  Rule = "a leader hands off first"
	Steps       Rule = "a driver's steps are made, and followed up"
	HandsOff    Rule = "a guard changes only what is its own to change"
	InTurn      Rule = "a window, an order and a canary are heeded"
	Follows     Rule = "members follow their configuration, domains and storage"
	Resumes     Rule = "crash anywhere"
	Repairs     Rule = "a repair depends on no other write"
	Quiet       Rule = "no needless call"
	Explained   Rule = "never silently stuck"
	Settles     Rule = "settles once the faults stop"
)

func (w *world) violate(rule Rule, format string, args ...any) {
	if w.Violation == "" {
		w.Violation = fmt.Sprintf("%s: %s", rule, fmt.Sprintf(format, args...))
	}
}

func asked(pod *corev1.Pod, annotation string) bool {
	return pod != nil && pod.Annotations[annotation] == "true"
}

// spares reports whether the policy lets a member go while others are out.
func (s *workload) spares(member string, voters int, out []string) bool {
	switch s.set().Spec.Disruption.Policy {
	case v1alpha1.PolicyQuorum:
		return 2*(voters-len(out)-1) > voters
	case v1alpha1.PolicyDomain:
		return len(out)+1 < voters && !slices.ContainsFunc(out, func(other string) bool { return s.lastHomeOf(other) != s.lastHomeOf(member) })
	}
	return len(out) == 0 && voters > 1
}

// checkBudget judges the loss of a serving member while others are out. After a
// wrong answer from the driver, readiness is all that anybody has to go by.
func (s *workload) checkBudget(who, member string, out []string) {
	if s.misled {
		out = slices.DeleteFunc(out, func(other string) bool {
			return ready(s.pods.items[other]) || ready(s.pods.cached.items[other]) || !s.onRoster(other)
		})
	}
	// The system lists such a member as it does any other that has yet to be given a vote.
	learner := func(other string) bool {
		return s.processOf(other).stage == voteless && !slices.Contains(s.seenVoting, other)
	}
	voters, out := slices.DeleteFunc(s.voters(), learner), slices.DeleteFunc(out, learner)
	// A set that can spare nobody still rolls out, one member at a time.
	if !s.spares(member, len(voters), out) && (len(out) > 0 || who == "a drain") && slices.Contains(voters, member) {
		s.violate(OneBudget, "%s takes %s while %v of %v are out", who, member, out, voters)
	}
}

func (s *workload) checkDrain(pod *corev1.Pod) {
	budget := s.budget()
	if s.unguarded || budget == nil {
		s.noteCrash(pod.Name)
		return
	}
	if claim := s.claimOf(pod.Name); claim != nil && claim.DeletionTimestamp != nil && s.heededClaims >= versionOf(claim) && s.heededAt >= versionOf(pod) && s.onRoster(pod.Name) && ready(pod) {
		s.violate(KeepsData, "a drain takes %s, whose claim is being deleted", pod.Name)
	}
	if !s.serving(pod.Name) || !ready(pod) {
		return
	}
	count := s.counts[budget.Name]
	// A StatefulSet scales down without asking, and the budget is for the old size until the guard has seen that.
	scaledAway := func(member string) bool {
		return s.guarded() && s.heededAt < s.stoppedAt[member] && !slices.Contains(s.voters(), member)
	}
	if (count.pods < s.guardedFrom || slices.ContainsFunc(count.ready, scaledAway)) && s.selects(budget, pod) {
		s.noteCrash(pod.Name)
		return
	}
	if !s.selects(budget, pod) {
		count.pods = s.heededAt // Nothing is counted for an open domain. Only the controller can close it.
	}
	// Readiness is all that Kubernetes has, so it cannot know that a crashed member is back but not yet voting.
	out := slices.DeleteFunc(s.out(count.pods, s.heededOutsider && s.listing(outsider).Voter), func(member string) bool {
		_, crashed := s.crashes[member]
		// A set raises its budget before it makes a pod. A StatefulSet waits for no guard, so that may not have had its chance.
		outran := s.guarded() && s.heededAt < s.stoppedAt[member]
		return (crashed || outran) && s.driven() && slices.Contains(count.ready, member)
	})
	s.checkBudget("a drain", pod.Name, out)
}

func (s *workload) checkEvictionAsked(pod *corev1.Pod) {
	if budget := s.budgets.cached.items[s.name+"-quorate"]; budget != nil && s.selects(budget, pod) && budget.Status.DisruptionsAllowed == 0 && s.budgets.cached.items[s.name+"-chart"] == nil {
		s.violate(Quiet, "the eviction of %s is asked for under a budget that is known to allow none", pod.Name)
	}
}

func (s *workload) checkDeletion(pod *corev1.Pod, options metav1.DeleteOptions) {
	if grace := options.GracePeriodSeconds; grace != nil && *grace == 0 {
		s.violate(NotForced, "%s is deleted with no grace", pod.Name)
	}
	// That is the user's own deletion. What follows it is judged like anything else.
	if asked(pod, v1alpha1.AnnotationForce) {
		s.note("the controller forces", pod.Name)
		if s.noteCrash(pod.Name); !s.onRoster(pod.Name) {
			s.guardedFrom = versionOf(s.pods.log[len(s.pods.log)-1].Object) + 1
			s.damaged = s.damaged || s.peerOf(pod.Name) != nil // It votes, and its user has sent it away for good.
		}
		return
	}
	s.checkStop(pod, false)
}

func (s *workload) checkPatch(old, next *corev1.Pod) {
	if old.Spec.Containers[0].Image != next.Spec.Containers[0].Image {
		s.checkStop(old, true)
	}
}

// checkStop judges the controller's stopping a pod or its container, by what its caches have.
func (s *workload) checkStop(pod *corev1.Pod, inPlace bool) {
	spec, cached, leaves := &s.cachedSet().Spec, s.pods.cached.items[pod.Name], !s.onRoster(pod.Name)
	if claim := s.claims.cached.items["data-"+pod.Name]; claim != nil && claim.DeletionTimestamp != nil && cached.Spec.NodeName != "" && !inPlace && !leaves {
		s.violate(KeepsData, "%s goes while its claim is being deleted", pod.Name)
	}
	if s.guarded() {
		s.checkGuardTakes(pod, inPlace)
	} else if spec.Size() == 0 {
		s.noteCrash(pod.Name)          // The user has asked for all of them to go.
		if leaves || running(cached) { // Anything else is a repair, which a pause does not hold.
			s.checkUnpaused(pod.Name)
		}
		return
	}
	s.checkReadiness(pod.Name)
	s.stoppedPods[pod.UID] = !inPlace
	if running(cached) {
		s.checkView(pod.Name)
	}
	if s.misled || !s.healthy(pod.Name) {
		return
	}
	s.checkHealthyMemberGoes(pod.Name)
	switch {
	case leaves && s.driven():
		s.violate(CanComeBack, "%s loses its pod for good while it votes", pod.Name)
	case leaves:
		s.checkShrink(pod.Name)
	default:
		s.checkRestart(pod, inPlace)
		if s.driven() {
			s.checkSteps(pod.Name)
		}
	}
}

func running(pod *corev1.Pod) bool {
	return pod != nil && len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}

// checkReadiness judges by pods alone, and so whatever the driver has said.
func (s *workload) checkReadiness(member string) {
	if !ready(s.pods.cached.items[member]) {
		return
	}
	members, out := 1, []string{}
	for other, phase := range s.roster() {
		if other != member && phase != "Adding" && phase != "Leaving" {
			if members++; !ready(s.pods.cached.items[other]) || s.stoppedPods[s.pods.cached.items[other].UID] {
				out = append(out, other)
			}
		}
	}
	if slices.Sort(out); len(out) > 0 && !s.spares(member, members, out) && s.set().Spec.Disruption.Policy != v1alpha1.PolicyDomain {
		s.violate(WrongDriver, "Ready %s goes while %v of %d are not Ready", member, out, members)
	}
}

// checkView judges an act that rests on the driver's word.
func (s *workload) checkView(member string) {
	o := s.probe.given
	switch listed := s.listing(member); {
	case !s.driven():
	case o == nil || !o.Current || s.now().Sub(o.Ended) > 2*time.Second:
		s.violate(NotDown, "%s goes on a view that is not fresh", member)
	case o.Reports[member].Silent && listed.Voter && !listed.Down && !s.replaced[member] && running(s.pods.cached.items[member]):
		s.violate(NotDown, "%s goes while nobody knows how it is", member)
	}
}

func (s *workload) checkUnpaused(member string) {
	if paused(s.cachedSet()) {
		s.violate(Heeds, "%s goes while the set is paused", member)
	}
}

func (s *workload) checkNoHold(member string) {
	if o := s.probe.given; o != nil && o.Hold != "" {
		s.violate(Heeds, "%s goes during a hold", member)
	}
}

// checkHealthyMemberGoes is what has to be true whatever the cause.
func (s *workload) checkHealthyMemberGoes(member string) {
	s.checkUnpaused(member)
	s.checkNoHold(member)
	s.checkBudget("the controller", member, s.out(s.pods.cached.version, s.listing(outsider).Voter))
	if o := s.probe.given; o != nil && o.Reports[member].Critical != "" {
		s.violate(Heeds, "%s goes while the system cannot spare it", member)
	}
	if o := s.probe.given; o != nil && o.Reports[member].Role == v1alpha1.RoleLeader && min(s.cachedSet().Spec.Size(), len(s.voters())) > 1 {
		s.violate(LeaderLast, "%s goes while it leads", member)
	}
}

func (s *workload) checkRestart(pod *corev1.Pod, inPlace bool) {
	spec, updates := s.cachedSpecFor(pod.Name)
	wanted, below := &spec.Template.Spec, belowPartition(spec, pod.Name)
	requested := asked(pod, v1alpha1.AnnotationRestart) || s.restartAsked[pod.UID] || s.mayLackSecret(pod)
	s.checkTurn(pod.Name, wanted)
	if updates && describe(wanted) != describe(&pod.Spec) {
		s.checkCanary(pod.Name, wanted)
	}
	if s.guarded() {
		s.checkRollsAlone(pod.Name)
	}
	outdated := variable(wanted, edited) != variable(&pod.Spec, edited) || wanted.Containers[0].Image != pod.Spec.Containers[0].Image ||
		wanted.Containers[0].Resources.Requests.Memory().Cmp(*pod.Spec.Containers[0].Resources.Requests.Memory()) < 0
	// A lost revision cannot be compared, and a refused patch leaves only a restart.
	outdated = outdated || (!s.guarded() && s.revisions.cached.items[pod.Labels[v1alpha1.LabelRevision]] == nil) || s.patchRefused
	if !requested && (!outdated || !updates) && !s.patchRefused {
		s.violate(Needed, "%s runs %s, and need not take %s", pod.Name, describe(&pod.Spec), describe(wanted))
	}
	if broken(wanted) && !below {
		s.violate(CanComeBack, "%s goes for %s", pod.Name, describe(wanted))
	}
	hasNode := slices.ContainsFunc(slices.Collect(maps.Values(s.nodes.cached.items)), func(n *corev1.Node) bool { return usable(n) && zoneOf(n) == s.homeOf(pod.Name) })
	if !hasNode && !inPlace {
		s.violate(CanComeBack, "%s goes while no node in its zone takes pods", pod.Name)
	}
	if s.managed() && spec.Membership.Mode == s.mode && len(s.voters()) < min(3, spec.Size()) {
		s.violate(OneBudget, "%s restarts while the set has only %v of its %d members", pod.Name, s.voters(), spec.Size())
	}
}

func belowPartition(spec *v1alpha1.QuorumSetSpec, member string) bool {
	return v1alpha1.Ordinal(member) < int(ptr.Deref(spec.RollingUpdate().Partition, 0))
}

func (s *workload) checkShrink(member string) {
	if members := max(len(s.peers), len(own(s, s.pods)), len(own(s, s.claims)), len(s.roster())); members <= s.fewestAsked && !s.replaced[member] {
		s.violate(Needed, "%s is removed from %d members, though nobody asked for fewer than %d", member, members, s.fewestAsked)
	}
}

// checkLeave judges the controller's asking for a member to be taken off the list.
func (s *workload) checkLeave(member string) {
	spec := &s.cachedSet().Spec
	s.checkUnpaused(member)
	s.checkNoHold(member)
	s.checkReadiness(member)
	// replaceAfter asks for any member that stays down.
	s.replaced[member] = s.replaced[member] || (spec.Membership.ReplaceAfter != "" && (!s.healthy(member) || s.misled))
	s.checkView(member)
	s.checkShrink(member)
	if s.replacing(member) && broken(&spec.Template.Spec) && !belowPartition(spec, member) && !s.unapproved() {
		s.violate(CanComeBack, "%s is replaced by one that runs %s", member, describe(&spec.Template.Spec))
	}
}

// checkLeft judges a member's coming off the list.
func (s *workload) checkLeft(leaver *peer, seen int) {
	s.departed = append(s.departed, leaver.name)
	out := slices.DeleteFunc(s.out(seen, s.listing(outsider).Voter), func(member string) bool { return member == leaver.name })
	if staying := len(s.voters()) - 1; leaver.voter && 2*(staying-len(out)) <= staying && !s.misled {
		s.violate(OneBudget, "%s leaves while %v of %v are out", leaver.name, out, s.voters())
	}
}

func (w *world) checkClaimOwners(_, next *corev1.PersistentVolumeClaim) {
	if slices.ContainsFunc(next.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" }) {
		w.violate(KeepsData, "a pod owns %s", next.Name)
	}
}

func (s *workload) checkClaimDeletion(claim *corev1.PersistentVolumeClaim) {
	member := memberOf(claim)
	s.checkUnpaused(claim.Name)
	s.checkNoHold(claim.Name)
	switch listed := s.peerOf(member); {
	case s.cachedSet().Spec.Retention().WhenScaled != appsv1.DeletePersistentVolumeClaimRetentionPolicyType && !s.replaced[member]:
		s.violate(KeepsData, "nobody asked for %s to be deleted", claim.Name)
	case s.pods.items[member] != nil || (s.roster() != nil && s.onRoster(member)) || (listed != nil && listed.started && !s.misled):
		s.violate(KeepsData, "%s is deleted before its member has left", claim.Name)
	}
	for _, other := range slices.Sorted(maps.Keys(s.roster())) {
		if s.onRoster(other) && !ready(s.pods.cached.items[other]) {
			s.violate(KeepsData, "%s is deleted while %s is down", claim.Name, other)
		}
	}
}
