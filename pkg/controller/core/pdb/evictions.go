package pdb

import (
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
)

// EvictionPatience is the longest that a new pod waits for Kubernetes to count its
// predecessor's eviction. Most pods take longer than this to stop.
const EvictionPatience = 10 * time.Second

// EvictionCountedBy is until when to delay a member's new pod, for Kubernetes to see that the evicted one is gone.
// A pod that takes the name before then inherits the eviction, and keeps the budget at zero for two minutes.
func EvictionCountedBy(s *member.Snapshot, m *member.Member) time.Time {
	if s.Budget == nil {
		return time.Time{}
	}
	return s.Budget.Status.DisruptedPods[m.Name].Add(EvictionPatience)
}

// Uncounted reports whether any budget on the members has an eviction that Kubernetes has yet to
// count. One that a new pod has inherited is left out, since nothing but two minutes ends that.
func Uncounted(s *member.Snapshot) bool {
	for _, budget := range append(slices.Clip(s.ForeignBudgets), s.Budget) {
		if s.Any(func(m *member.Member) bool { return evicted(budget, m) && !inherits(s, budget, m) }) {
			return true
		}
	}
	return false
}

// evictionTime is far longer than the API server takes to delete a pod whose eviction it has granted.
const evictionTime = 3 * time.Second

// inherits reports whether a budget counts an eviction against a healthy pod that was made after it. A StatefulSet
// can reuse a name before Kubernetes has seen the evicted pod go, which shuts the budget for two minutes.
func inherits(s *member.Snapshot, budget *policyv1.PodDisruptionBudget, m *member.Member) bool {
	from := inheritedFrom(budget, m)
	return !from.IsZero() && !from.After(s.Now)
}

// inheritedFrom is when that is sure, or zero.
// Both times are in whole seconds, so until then it may be the pod's own eviction.
func inheritedFrom(budget *policyv1.PodDisruptionBudget, m *member.Member) time.Time {
	if !m.Healthy() || !evicted(budget, m) {
		return time.Time{}
	}
	at := budget.Status.DisruptedPods[m.Name]
	if m.Pod.CreationTimestamp.Before(&at) {
		return time.Time{}
	}
	return at.Add(evictionTime)
}

// Inherited lists the members that have inherited an eviction in the set's own budget.
// Next is when one may in any budget, or zero.
func Inherited(s *member.Snapshot) (names []string, next time.Time) {
	for _, m := range s.Members {
		if inherits(s, s.Budget, m) {
			names = append(names, m.Name)
		}
		for _, budget := range append(slices.Clip(s.ForeignBudgets), s.Budget) {
			next = member.Earliest(s.Now, next, inheritedFrom(budget, m))
		}
	}
	return names, next
}
