package simulation

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// patience is how long a user leaves between two answers.
const patience = 10 * time.Second

// user is the one who, once all is mended, gives the answers that status asks for.
func (s *workload) user() []move {
	if s.mendedAt.IsZero() || s.now().Sub(s.answeredAt) < patience {
		return nil
	}
	var answer move
	switch {
	case s.gives(v1alpha1.ReasonDataNotKept) && !s.acceptsLoss():
		answer = s.acceptLoss
	case s.removable() != "" || len(s.unforgotten()) > 0:
		answer = s.tidyList
	case s.gives(v1alpha1.ReasonCanaryPaused, v1alpha1.ReasonEarlierEdit, v1alpha1.ReasonRolloutHalted):
		answer = s.resume
	case s.heldByBrokenMember() != nil:
		answer = s.forceFix
	default:
		return nil
	}
	return []move{func() {
		s.answeredAt = s.now()
		answer()
	}}
}

// heldByBrokenMember is a member that its user has to force, or nil. It lacks a fix, while another is absent or
// cannot start. Nothing tells Quorate that the member is not working, or that the fix is not to blame.
func (s *workload) heldByBrokenMember() *corev1.Pod {
	stalled := s.says(v1alpha1.ConditionStalled) || s.gives(v1alpha1.ReasonQuorumLost)
	if s.now().Sub(s.mendedAt) < 3*deadline || !stalled {
		return nil
	}
	var lacking *corev1.Pod
	stuck := !s.available() && slices.ContainsFunc(s.voters(), func(member string) bool {
		// Under OrderedReady, a member gets no pod while one below it is ill.
		notCreated := s.guarded() && s.pods.items[member] == nil
		return notCreated || (s.joinsItself && !s.hasPlace(member))
	})
	for _, pod := range slices.DeleteFunc(slices.Clone(own(s, s.pods)), terminating) {
		sick := sickness(pod.Labels, &pod.Spec) != ""
		cannotStart := s.processOf(pod.Name).stuck != ""
		switch {
		case s.guarded() && !s.wanted(pod.Name) && (sick || cannotStart):
			return pod // A member that is scaled away gets no fix.
		case sick:
			lacking = pod
		case cannotStart && !s.admits(pod):
			stuck = true
		case cannotStart || s.awaitsQuorumToJoin(pod):
			stuck = stuck || !s.available() || s.gives(v1alpha1.ReasonQuorumLost)
		}
	}
	if !stuck {
		return nil
	}
	return lacking
}

// awaitsQuorumToJoin is true of a member that adds itself to the list, and finds no quorum to agree to that.
func (s *workload) awaitsQuorumToJoin(pod *corev1.Pod) bool {
	return s.joinsItself && s.peerOf(pod.Name) == nil && !s.available()
}

func (s *workload) forceFix() {
	s.excused(NeedsForce, true)
	s.pods.edit(s.heldByBrokenMember().Name, func(pod *corev1.Pod) {
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationForce, "true")
	})
}

// gives reports whether any condition has one of the reasons.
func (s *workload) gives(reasons ...v1alpha1.Reason) bool {
	return slices.ContainsFunc(s.status().Conditions, func(condition metav1.Condition) bool {
		return slices.Contains(reasons, v1alpha1.Reason(condition.Reason))
	})
}

func (s *workload) resume() {
	s.note("resume", s.name)
	s.annotate(v1alpha1.AnnotationResume, fmt.Sprint(s.version))
	s.resumed = true
}

func (s *workload) acceptLoss() {
	s.note("a user accepts the loss of data", s.name)
	s.edit(func(spec *v1alpha1.QuorumSetSpec, _ *corev1.Container) { spec.Disruption.AcceptDataLoss = true })
	if s.guarded() {
		s.guards.edit(s.name, func(guard *v1alpha1.QuorumGuard) {
			guard.Generation++
			guard.Spec.Disruption.AcceptDataLoss = true
		})
	}
}

// hasPlace reports whether a member is to stay. A set's ordinals may have gaps, so its user goes by status.
func (s *workload) hasPlace(member string) bool {
	status := s.status()
	if s.guarded() || status.ObservedGeneration != s.set().Generation || len(status.Members) < s.set().Spec.Size() {
		return s.wanted(member)
	}
	return slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool {
		return m.Name == member && m.PendingAction != v1alpha1.ActionRemove
	})
}

// removable is a voter that the set has no room for, and that the system can do without, or "".
func (s *workload) removable() string {
	if !s.joinsItself || s.set().Spec.Size() == 0 || !s.hasQuorum() {
		return ""
	}
	for _, leaver := range slices.Backward(s.peers) {
		// That is the guard's job for as long as the member has a pod.
		if s.removesOnly && !s.plain && s.pods.items[leaver.name] != nil {
			continue
		}
		out := s.outBeside(leaver.name)
		if staying := len(s.peers) - 1; !s.hasPlace(leaver.name) && 2*(staying-len(out)) > staying {
			return leaver.name
		}
	}
	return ""
}

// unforgotten lists those that status takes for voters, and that the system does not list.
func (s *workload) unforgotten() []string {
	asks := s.joinsItself || (!s.managed() && s.gives(v1alpha1.ReasonStillAVoter))
	if !s.keepsList() || s.set().Spec.Size() == 0 || !asks {
		return nil
	}
	names := slices.Clone(s.status().AbsentVoters)
	for _, m := range s.status().Members {
		if m.PendingAction == v1alpha1.ActionRemove {
			names = append(names, m.Name)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return s.peerOf(name) != nil || s.hasPlace(name) })
}

// tidyList takes one voter off the system's list by hand, and tells Quorate of those that are off it.
func (s *workload) tidyList() {
	names := s.unforgotten()
	if leaver := s.removable(); leaver != "" {
		s.happen(func(s *workload) { s.removeByHand(leaver) })
		names = append(names, leaver)
	}
	for _, name := range names {
		s.note("a user forgets", name)
		s.barred[name] = true
		s.annotate(v1alpha1.AnnotationForgetPrefix+name, fmt.Sprint(s.version))
	}
}

func (s *workload) removeByHand(member string) {
	s.note("a user removes a voter", member)
	s.barred[member] = true
	s.removePeer(member)
	s.noteCrash(member)
	s.processOf(member).halt()
}

// heedRequests notes what the controller has had its chance to take up.
func (s *workload) heedRequests() {
	// A member that joined again before the controller knew that it is wanted would still count as forgotten.
	for member := range s.barred {
		if s.hasPlace(member) {
			delete(s.barred, member)
		}
	}
	if !s.restartAskedAt.IsZero() {
		// Only the roster can say which pods are older than the request.
		if s.now().Sub(s.restartAskedAt) > lasting && s.refused.resource != "configmaps" {
			s.restartAskedAt = time.Time{}
		}
		for _, pod := range own(s, s.pods) {
			s.restartAsked[pod.UID] = true
		}
	}
}
