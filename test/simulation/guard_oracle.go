package simulation

import (
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// checkGuardsWrite judges a request of a guard's that would change something.
func (s *workload) checkGuardsWrite(action clienttesting.Action) {
	create, creates := action.(clienttesting.CreateActionImpl)
	resource := action.GetResource().Resource
	switch {
	case action.GetVerb() == "get" || action.GetVerb() == "list":
	case resource == "pods" && creates && len(create.CreateOptions.DryRun) == 0,
		!slices.Contains([]string{"pods", "quorumguards", "configmaps", "poddisruptionbudgets"}, resource):
		s.violate(HandsOff, "the guard would %s %s", action.GetVerb(), resource)
	}
}

// checkGuardTakes judges a guard's stopping a pod or its container, by what its caches have.
func (s *workload) checkGuardTakes(pod *corev1.Pod, inPlace bool) {
	set := s.statefulSets.cached.items[statefulSetOf(pod.Name)]
	switch {
	case s.seenSurplus(pod.Name):
		if !s.seenHeld(set.Name) && !s.removesOnly {
			s.violate(HandsOff, "%s is scaled away, though nothing keeps its StatefulSet from doing that too", pod.Name)
		}
	case set == nil || set.Status.ObservedGeneration < set.Generation:
		s.violate(CanComeBack, "%s goes while nobody knows what would follow it", pod.Name)
	case len(set.Labels) > 0 && onDelete(set):
		s.violate(HandsOff, "%s goes though something else drives its StatefulSet", pod.Name)
	case ordered(set) && !inPlace:
		for ordinal := range min(v1alpha1.Ordinal(pod.Name), int(*set.Spec.Replicas)) {
			if below := s.pods.cached.items[set.Name+"-"+strconv.Itoa(ordinal)]; !ready(below) || s.stoppedPods[below.UID] {
				s.violate(CanComeBack, "%s goes above a pod that is not Ready", pod.Name)
			}
		}
	}
}

// checkRollsAlone judges a guard's taking a healthy member, which Kubernetes may follow with another at any moment.
func (s *workload) checkRollsAlone(member string) {
	for _, pod := range slices.Sorted(maps.Keys(s.pods.cached.items)) {
		set := s.statefulSets.cached.items[statefulSetOf(pod)]
		other := s.pods.cached.items[pod]
		// The label is the last thing that a change in place gives a pod.
		changing := other.Annotations[v1alpha1.AnnotationInPlace] != ""
		if s.ownerOf(pod) == s && set != nil && !s.rollsOut(set) && hashOf(other) != set.Status.UpdateRevision &&
			v1alpha1.Ordinal(pod) >= partitionOf(set) && !changing {
			s.violate(OneBudget, "%s goes while Kubernetes is about to roll %s", member, pod)
		}
	}
}

// checkHash judges a pod that Kubernetes will from now on take to be on another revision.
func (s *workload) checkHash(pod *corev1.Pod) {
	if set := s.statefulSets.cached.items[statefulSetOf(pod.Name)]; set != nil && !s.rollsOut(set) &&
		s.pods.items[pod.Name].Annotations[v1alpha1.AnnotationInPlace] == "" {
		s.violate(HandsOff, "%s is updated while Kubernetes may roll it", pod.Name)
	}
	if template := s.templates[hashOf(pod)].template; describe(&template.Spec) != describe(&pod.Spec) ||
		template.Labels["edit"] != pod.Labels["edit"] {
		s.violate(HandsOff,
			"%s runs %s, and is labelled as running %s", pod.Name, describe(&pod.Spec), describe(&template.Spec))
	}
}

// cachedSpecFor is the spec that the controller last saw for a member, and whether it is to update that member.
func (s *workload) cachedSpecFor(member string) (spec *v1alpha1.QuorumSetSpec, updates bool) {
	spec = &s.cachedSet().Spec
	if !s.guarded() {
		return spec, s.updates(spec, member)
	}
	set := s.statefulSets.cached.items[statefulSetOf(member)]
	if set == nil {
		return spec, false
	}
	spec.Template = set.Spec.Template
	spec.UpdateStrategy = set.Spec.UpdateStrategy
	return spec, s.rollsOut(set) && !belowPartition(spec, member)
}

// seenHeld reports whether the policy holds a StatefulSet, or did as far as the controller has been shown.
func (s *workload) seenHeld(statefulSet string) bool {
	return s.holds(s.guards.items[s.name], statefulSet) || s.holds(s.guards.cached.items[s.name], statefulSet)
}

// rollsOut reports whether a StatefulSet leaves its rollouts to the guard.
func (s *workload) rollsOut(set *appsv1.StatefulSet) bool {
	return onDelete(set) || s.seenHeld(set.Name)
}

// seenNextRevision is the template of a member's next pod if its present one went now,
// going by what the controller has been shown.
// It is nil if that cannot be told, or the member is a QuorumSet's.
func (s *workload) seenNextRevision(member string) *corev1.PodTemplateSpec {
	if !s.guarded() {
		return nil
	}
	set := s.statefulSets.cached.items[statefulSetOf(member)]
	if set == nil || set.Status.ObservedGeneration < set.Generation {
		return nil
	}
	others := maps.Clone(s.pods.cached.items)
	delete(others, member)
	set = clone(set)
	set.Status.CurrentReplicas = currentReplicas(set, others)
	return s.nextRevision(set, v1alpha1.Ordinal(member)).template
}

// updates reports whether a member comes to have the spec, by whichever controller's doing.
func (s *workload) updates(spec *v1alpha1.QuorumSetSpec, member string) bool {
	if spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return s.guarded() && (!s.grouped || statefulSetOf(member) != s.parts[0])
	}
	return !belowPartition(spec, member)
}

// controls reports whether a pod belongs to the workload as it is now.
func (s *workload) controls(pod *corev1.Pod) bool {
	if !s.guarded() {
		return metav1.IsControlledBy(pod, s.set())
	}
	set := s.statefulSets.items[statefulSetOf(pod.Name)]
	return set != nil && metav1.IsControlledBy(pod, set)
}

// leavesOut reports whether a budget does not select every member.
func (s *workload) leavesOut(budget *policyv1.PodDisruptionBudget) bool {
	if s.guarded() {
		return len(budget.Spec.Selector.MatchExpressions[0].Values) != s.values.Spec.Size()
	}
	return len(budget.Spec.Selector.MatchExpressions) > 0
}
