package member

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Availability tells a system that has stopped from one that has yet to start.
// It is only for reports, and no act depends on it.
type Availability struct {
	// LastHealthy has, by name, when each member was last seen to be healthy.
	LastHealthy map[string]time.Time
	// NoQuorum is set while too few members serve.
	NoQuorum bool
	// Unplanned is set if that is no outage which the user has accepted.
	Unplanned bool
}

// LostData reports whether a member's claims show that it no longer has the data that it served.
func (s *Snapshot) LostData(m *Member) bool {
	if m.Healthy() || len(m.ClaimNames) == 0 {
		return false
	}
	if len(m.Claims) == 0 || s.Roster.Entry(m.Name).NewClaim {
		return true
	}
	served := s.lastServed(m)
	return slices.ContainsFunc(m.Claims, func(claim *corev1.PersistentVolumeClaim) bool {
		isNew := !served.IsZero() && !claim.CreationTimestamp.Time.Before(served.Truncate(time.Second))
		return isNew || claim.Status.Phase == corev1.ClaimLost || !Bound(claim)
	})
}

// lastServed is the latest time at which a member may have been given data, or zero if that is not known.
func (s *Snapshot) lastServed(m *Member) time.Time {
	if at, seen := s.Availability.LastHealthy[m.Name]; seen {
		return at
	}
	available := meta.FindStatusCondition(s.Set.Status.Conditions, v1alpha1.ConditionAvailable)
	if available == nil || available.Status != metav1.ConditionFalse {
		return time.Time{}
	}
	return available.LastTransitionTime.Time
}
