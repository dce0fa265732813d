package simulation

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// storage is where a workload's members keep their data.
type storage string

const (
	inClaim    storage = "claim"
	inEmptyDir storage = "emptyDir"
	inHostPath storage = "hostPath"
)

// keepOutsideClaims gives a spec a volume in place of its claim.
func (kind storage) keepOutsideClaims(spec *v1alpha1.QuorumSetSpec) {
	source := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	if kind == inHostPath {
		source = corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/var/lib/db"}}
	}
	spec.VolumeClaimTemplates = nil
	spec.Template.Spec.Volumes = append(spec.Template.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
}

// diskOf names the place where a pod that has a node finds its data.
func (s *workload) diskOf(pod *corev1.Pod) string {
	switch s.storage {
	case inEmptyDir:
		return string(pod.UID)
	case inHostPath:
		return pod.Spec.NodeName
	}
	if claim := s.claimOf(pod.Name); claim != nil {
		return claim.Spec.VolumeName
	}
	return ""
}

// holdsData reports whether a pod has its member's data.
func (s *workload) holdsData(pod *corev1.Pod) bool {
	return s.disks[pod.Name] != "" && s.disks[pod.Name] == s.diskOf(pod)
}

// reaches reports whether a member's next pod would find its data on a node.
func (s *workload) reaches(member string, node *corev1.Node) bool {
	if s.storage == inHostPath && !s.acceptsLoss() && !s.guarded() {
		return node.Name == s.disks[member]
	}
	return s.storage != inClaim || zoneOf(node) == s.homeOf(member)
}

func (s *workload) acceptsLoss() bool { return s.set().Spec.Disruption.AcceptDataLoss }

// copiedBack reports whether a member that returns empty would get its data from another.
func (s *workload) copiedBack(member string) bool {
	return s.copies && slices.ContainsFunc(own(s, s.pods), func(other *corev1.Pod) bool {
		return other.Name != member && live(other) && s.holdsData(other)
	})
}

// mayReturnEmpty reports whether a member's next pod may lack its data, which the user has
// not accepted. A StatefulSet's pod may land on any node.
func (s *workload) mayReturnEmpty() bool {
	return (s.storage == inEmptyDir || (s.storage == inHostPath && s.guarded())) && !s.acceptsLoss()
}

// goesWithPod reports whether a member's only data may not be there for its next pod.
func (s *workload) goesWithPod(pod *corev1.Pod) bool {
	return s.mayReturnEmpty() && s.holdsData(pod) && !s.copiedBack(pod.Name)
}

func (s *workload) checkStopKeepsData(pod *corev1.Pod) {
	leaves := s.mayLeave(pod.Name) && s.peerOf(pod.Name) == nil
	if leaves || s.removing[pod.Name] || pod.Spec.NodeName == "" {
		return
	}
	if claim := s.claims.cached.items["data-"+pod.Name]; claim != nil && claim.DeletionTimestamp != nil {
		s.violate(KeepsData, "%s goes while its claim is being deleted", pod.Name)
	}
	if s.goesWithPod(pod) && !s.excused(UnseenStart, s.unseenData(pod)) {
		s.violate(KeepsData, "the controller takes %s, whose data is in its %s", pod.Name, s.storage)
	}
}

// unseenData reports whether nothing shows that a pod has run, or that any member has ever served.
func (s *workload) unseenData(pod *corev1.Pod) bool { return !hasRun(pod) || !s.seenReady }

// hasRun reports whether the API shows that a pod's main container has ever started.
func hasRun(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodRunning }

func (s *workload) checkDrainKeepsData(pod *corev1.Pod) {
	why, since := "", 0
	if claim := s.claimOf(pod.Name); claim != nil && claim.DeletionTimestamp != nil && s.holdsData(pod) {
		why = "whose claim is being deleted"
		since = versionOf(claim)
	} else if s.goesWithPod(pod) {
		why = "whose data is in its " + string(s.storage)
	}
	switch {
	case why == "" || s.mayLeave(pod.Name) || s.removing[pod.Name] || s.excusesDrain(pod):
	case s.excused(UnseenStart, s.unseenData(pod)):
	case s.excused(UnseenCrash, since == 0 && s.copies && s.crashedAt >= s.fittedAt):
	case s.excused(NoBudgetYet, s.heededAt < since || s.fittedAt < s.processOf(pod.Name).boundAt):
	default:
		s.violate(KeepsData, "a drain takes %s, %s", pod.Name, why)
	}
}

// heedHosts notes the nodes on which the controller has had its chance to see members run.
func (s *workload) heedHosts() {
	for _, pod := range own(s, s.pods) {
		s.seenReady = s.seenReady || ready(pod)
		if hasRun(pod) {
			s.hostsSeen[pod.Name] = pod.Spec.NodeName
		}
	}
}

// checkLanding judges the node that a set's pod is given.
func (s *workload) checkLanding(pod *corev1.Pod, node *corev1.Node) {
	if s.storage != inHostPath || s.disks[pod.Name] == "" || s.disks[pod.Name] == node.Name {
		return
	}
	mayMove := s.guarded() || s.acceptsLoss() ||
		s.excused(UnseenStart, s.hostsSeen[pod.Name] != s.disks[pod.Name]) || s.excused(LostRoster, s.unrecorded)
	s.loseData(pod.Name, !mayMove)
	if !mayMove {
		s.violate(KeepsData, "%s returns to %s, and its hostPath is on %s", pod.Name, node.Name, s.disks[pod.Name])
	}
}

func (w *world) checkClaimOwners(_, next *corev1.PersistentVolumeClaim) {
	if slices.ContainsFunc(next.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" }) {
		w.violate(KeepsData, "a pod owns %s", next.Name)
	}
}

func (s *workload) checkClaimDeletion(claim *corev1.PersistentVolumeClaim) {
	member := memberOf(claim)
	listed := s.peerOf(memberOf(claim))
	s.checkUnpaused(claim.Name)
	s.checkNoHold(claim.Name)
	whenScaled := s.cachedSet().Spec.Retention().WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
	// Under replaceAfter, a driver that keeps calling a member down has it replaced.
	calledDown := s.confused && s.cachedSet().Spec.Membership.ReplaceAfter != "" && s.left(member)
	switch {
	case !whenScaled && !s.replaced[member] && !s.excused(WrongAnswer, calledDown):
		s.violate(KeepsData, "nobody asked for %s to be deleted", claim.Name)
	case s.pods.items[member] != nil:
		s.violate(KeepsData, "%s is deleted while its member has a pod", claim.Name)
	case s.cachedSet().Spec.Size() == 0:
		return // The user has asked for all of the data to go.
	case listed != nil && listed.started && !s.excused(WrongAnswer, s.confused):
		s.loseData(member, true)
		s.violate(StillVotes, "%s is deleted while its member votes", claim.Name)
	}
	out := slices.DeleteFunc(s.out(), func(other string) bool {
		// An eviction leaves the other member's data where it is.
		return other == member || other == outsider || (ready(s.pods.cached.items[other]) && s.evicted(other))
	})
	if !s.fitsBut(s.blindSpots(s.pods.cached.version, false), out, func(out []string) bool { return len(out) == 0 }) {
		s.violate(KeepsData, "%s is deleted while %v are out", claim.Name, out)
	}
	delete(s.replaced, member)
}

func (s *workload) evicted(member string) bool {
	pod := s.pods.items[member]
	return (pod != nil && s.granted[pod.UID]) || s.stoppedAt[member] > s.pods.cached.version
}

// toggleSingleCopy gives the system data that only one member has, which its driver reports.
func (s *workload) toggleSingleCopy() {
	if s.driven() && !s.listless {
		s.singleCopy = !s.singleCopy
		s.note("some data has one copy", s.name)
	}
}
