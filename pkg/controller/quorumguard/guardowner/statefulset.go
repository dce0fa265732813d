package guardowner

import (
	"cmp"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/revision"
)

// StatefulSet is one that a guard names.
type StatefulSet struct {
	Name string
	// Object is nil while there is none, or it is being deleted. It need not have a template.
	Object *appsv1.StatefulSet
	// Update and Current are the revisions that its status names.
	// Each may be nil, and Current is read only where the strategy calls for it.
	Update, Current *revision.Revision
	// Unread is why one of its revisions could not be read, or nil.
	Unread error

	// Held is set while the admission policy refuses the StatefulSet controller's deletes of its pods.
	Held bool

	rollouts    v1alpha1.Rollouts
	withoutData bool
	// listed is set if the guard's stored status has the policy hold it, and unheld says why it is not held.
	listed bool
	unheld string
}

// Range is the ordinal of the first member that the spec asks for, and the ordinal after the last.
func (s *StatefulSet) Range() (first, end int) {
	if s.Object == nil {
		return 0, 0
	}
	first = int(ptr.Deref(s.Object.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	return first, first + int(ptr.Deref(s.Object.Spec.Replicas, 1))
}

// MemberName is the name of the pod with an ordinal.
func (s *StatefulSet) MemberName(ordinal int) string { return s.Name + "-" + strconv.Itoa(ordinal) }

// Members names those that the spec asks for.
func (s *StatefulSet) Members() (names []string) {
	for ordinal, end := s.Range(); ordinal < end; ordinal++ {
		names = append(names, s.MemberName(ordinal))
	}
	return names
}

// Wants reports whether the spec asks for a member.
func (s *StatefulSet) Wants(member string) bool {
	first, end := s.Range()
	name, ordinal, _ := v1alpha1.SplitOrdinal(member)
	return name == s.Name && first <= ordinal && ordinal < end
}

// Unreliable says why there is no telling what would follow a pod that goes, or returns nil.
func (s *StatefulSet) Unreliable() *member.Wait {
	switch {
	case s.Object == nil:
		return member.WaitFor(v1alpha1.ReasonStatefulSetMissing,
			"there is no StatefulSet %s, so the guard restarts nothing; create it, or take it out of spec.statefulSets, or delete the guard", s.Name)
	case s.Unread != nil:
		return member.WaitFor(v1alpha1.ReasonStatefulSetUnobserved,
			"%v; the guard restarts nothing until it can read that", s.Unread)
	case s.Object.Status.ObservedGeneration < s.Object.Generation || s.Update == nil:
		return member.WaitFor(v1alpha1.ReasonStatefulSetUnobserved,
			"Kubernetes has yet to act on the last edit of StatefulSet %s; do nothing unless this lasts, and then see the StatefulSet's Events",
			s.Name)
	}
	return nil
}

// OnDelete reports whether Kubernetes restarts no pod for an update.
func (s *StatefulSet) OnDelete() bool {
	return s.Object != nil && s.Object.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

// recreates reports whether the strategy is Recreate. Kubernetes then creates no pod until all the old ones have gone,
// so a member that the guard restarted would not return while it held the rest.
func (s *StatefulSet) recreates() bool {
	return s.Object != nil && s.Object.Spec.UpdateStrategy.Type == appsv1.RecreateStatefulSetStrategyType
}

// OrderedReady reports whether a pod is created only once all below it are available.
func (s *StatefulSet) OrderedReady() bool {
	return s.Object != nil && s.Object.Spec.PodManagementPolicy != appsv1.ParallelPodManagement
}

// OffLimits says why the guard leaves the pods running even on request, or returns nil.
func (s *StatefulSet) OffLimits() *member.Wait {
	if s.rollouts == v1alpha1.RolloutsNever {
		return member.WaitFor(v1alpha1.ReasonRolloutsOff,
			"spec.rollouts is Never, so the guard restarts no pod of StatefulSet %s; set it to Auto to change that", s.Name)
	}
	// Under RollingUpdate it is Kubernetes that would restart the pods, whoever owns the StatefulSet.
	if s.Object == nil || s.rollouts == v1alpha1.RolloutsAlways || (s.Held && !s.OnDelete()) {
		return nil
	}
	const wayOut = "so the guard restarts none of its pods; if nothing else does either, set spec.rollouts to Always"
	if owner := metav1.GetControllerOfNoCopy(s.Object); owner != nil {
		return member.WaitFor(v1alpha1.ReasonDrivenElsewhere,
			"StatefulSet %s is controlled by %s %s, %s", s.Name, owner.Kind, owner.Name, wayOut)
	}
	if _, grouped := s.Object.Labels[v1alpha1.LabelRolloutGroup]; grouped {
		return member.WaitFor(v1alpha1.ReasonDrivenElsewhere,
			"StatefulSet %s has the label %s, %s", s.Name, v1alpha1.LabelRolloutGroup, wayOut)
	}
	return nil
}

// Unguarded says why the guard does not roll the StatefulSet out, or returns nil.
func (s *StatefulSet) Unguarded() *member.Wait {
	switch {
	case s.Object == nil:
		return s.Unreliable()
	case s.recreates():
		return member.WaitFor(v1alpha1.ReasonRecreate,
			"StatefulSet %s has the strategy Recreate, so an edit has Kubernetes delete all its pods at once; set RollingUpdate to have "+
				"the guard roll it out", s.Name)
	case s.OnDelete() || s.Held || s.rollouts == v1alpha1.RolloutsNever:
		return s.OffLimits()
	}
	return member.WaitFor(v1alpha1.ReasonRollingUpdate,
		"Kubernetes rolls StatefulSet %s out, and asks no budget, because %s", s.Name, s.unheld)
}

// BelowPartition reports whether RollingUpdate keeps a member on the current revision.
func (s *StatefulSet) BelowPartition(ordinal int) bool {
	if s.Object == nil || s.OnDelete() || s.Object.Spec.UpdateStrategy.RollingUpdate == nil {
		return false
	}
	first, _ := s.Range()
	return ordinal-first < int(ptr.Deref(s.Object.Spec.UpdateStrategy.RollingUpdate.Partition, 0))
}

// onlyType reports whether the strategy is RollingUpdate with no rollingUpdate,
// which Kubernetes adds only where the type is left out.
func (s *StatefulSet) onlyType() bool {
	bare := appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType}
	return s.Object != nil && s.Object.Spec.UpdateStrategy == bare
}

// outOfOrder reports whether Kubernetes would take a member for one that its rollout has yet to reach. With only the
// type, it gives the current revision to as many of the lowest ordinals as there are pods on that revision.
func (s *StatefulSet) outOfOrder(ordinal int, pods map[string]*corev1.Pod) bool {
	if !s.onlyType() || s.Object.Status.CurrentRevision == s.Object.Status.UpdateRevision {
		return false
	}
	own := s.MemberName(ordinal)
	current := 0
	for name, pod := range pods {
		counted := name != own && pod.DeletionTimestamp == nil
		if counted && pod.Labels[appsv1.ControllerRevisionHashLabelKey] == s.Object.Status.CurrentRevision {
			current++
		}
	}
	first, _ := s.Range()
	return ordinal-first < current
}

// Next is the revision that a member's next pod is made from, or nil if that is not known.
func (s *StatefulSet) Next(ordinal int, pods map[string]*corev1.Pod) *revision.Revision {
	if s.BelowPartition(ordinal) || s.outOfOrder(ordinal, pods) {
		return cmp.Or(s.Current, s.Update)
	}
	return s.Update
}

// deletesClaims reports whether the claims of a member that is scaled away go with its pod.
func (s *StatefulSet) deletesClaims() bool {
	retention := s.Object.Spec.PersistentVolumeClaimRetentionPolicy
	return retention != nil && retention.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// rolls reports whether Kubernetes is to restart a member for an update.
func (s *StatefulSet) rolls(m *member.Member) bool {
	return m.Outdated() && !s.OnDelete() && !s.Held && !s.BelowPartition(m.Ordinal)
}

// ClaimNames lists the claims that the claim templates give a member.
func (s *StatefulSet) ClaimNames(member string) (names []string) {
	if s.Object != nil {
		for _, template := range s.Object.Spec.VolumeClaimTemplates {
			names = append(names, template.Name+"-"+member)
		}
	}
	return names
}

// Claims reports whether a pod that has a member's name is the StatefulSet's, or may yet become so.
func (s *StatefulSet) Claims(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	return owner == nil || (owner.Kind == "StatefulSet" && owner.Name == s.Name)
}
