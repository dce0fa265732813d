package reconcile

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/status"
)

// syncStatus is a sync's one status write. The plan is nil if the sync did not
// get that far, and the obstacle is nil if all of its writes went through.
func (s *Sync) syncStatus(ctx context.Context, p *plan.Plan, obstacle *member.Wait) error {
	now := s.Clock.Now()
	old := &s.Set.Status
	next := status.Of(s.Set, p, obstacle, now)
	if collisions := s.Memory.Desired.Collisions; collisions > 0 {
		next.CollisionCount = &collisions
	}
	if unwritten := s.Memory.unwritten; unwritten.revision == next.UpdateRevision && len(unwritten.changes) > 0 {
		next.Changes = unwritten.changes
	}
	s.noteBusy(s.Memory, meta.IsStatusConditionTrue(next.Conditions, v1alpha1.ConditionProgressing))
	whole, news := s.handlers.Status(next, p)
	if !news && equality.Semantic.DeepEqual(old, next) {
		s.Metrics.Report(s.Key, old, now)
		s.Memory.unwritten = unwrittenStatus{}
		return nil
	}
	s.Metrics.Report(s.Key, next, now)
	if early := s.statusDue(old, next, now).Sub(now); early > 0 && !news {
		s.Requeue(early)
		return nil
	}
	data, err := json.Marshal(whole)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil,
		`[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status","value":%s}]`, s.Set.UID, data)
	if err := s.client.patchStatus(ctx, s, patch); apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("writing status: %w", err)
	}
	s.Memory.statusAt = now
	s.Memory.unwritten = unwrittenStatus{}
	s.announceConditions(ctx, old, next)
	if next.UpdateRevision != old.UpdateRevision && len(next.Changes) > 0 {
		s.Announce(ctx, v1alpha1.ReasonChanged,
			"Revision %s changes %s", next.UpdateRevision, status.ListChanges(next.Changes))
	}
	return nil
}

// announced are the conditions that are worth an Event when they take a status.
var announced = []struct {
	condition string
	status    metav1.ConditionStatus
	eventType string
}{
	{v1alpha1.ConditionStalled, metav1.ConditionTrue, corev1.EventTypeWarning},
	{v1alpha1.ConditionDegraded, metav1.ConditionTrue, corev1.EventTypeWarning},
	{v1alpha1.ConditionClaimsSized, metav1.ConditionFalse, corev1.EventTypeNormal},
	{v1alpha1.ConditionReady, metav1.ConditionTrue, corev1.EventTypeNormal},
}

func (s *Sync) announceConditions(ctx context.Context, old, next *v1alpha1.QuorumSetStatus) {
	for _, a := range announced {
		was := meta.FindStatusCondition(old.Conditions, a.condition)
		is := meta.FindStatusCondition(next.Conditions, a.condition)
		// The Ready condition of a set that is degraded only repeats that.
		repeats := a.condition == v1alpha1.ConditionReady &&
			meta.IsStatusConditionTrue(next.Conditions, v1alpha1.ConditionDegraded)
		if !repeats && is != nil && is.Status == a.status &&
			(was == nil || was.Status != is.Status || was.Reason != is.Reason) {
			s.Event(ctx, a.eventType, v1alpha1.Reason(is.Reason), is.Message)
		}
	}
}

// unwrittenStatus is what status has yet to report.
type unwrittenStatus struct {
	since time.Time
	// The changes of a revision are kept, since a plan lists them only until the last member has taken them.
	revision string
	changes  []v1alpha1.Change
}

// statusDue is when a status that differs from the stored one is to be written.
func (s *Sync) statusDue(old, next *v1alpha1.QuorumSetStatus, now time.Time) time.Time {
	if status.Urgent(old, next) {
		return now
	}
	s.Memory.unwritten = unwrittenStatus{cmp.Or(s.Memory.unwritten.since, now), next.UpdateRevision, next.Changes}
	// That is at once, unless many sets are busy.
	due := s.Memory.unwritten.since.Add(s.statusInterval() - s.StatusInterval)
	if earliest := s.Memory.statusAt.Add(s.StatusInterval); !status.Acknowledges(old, next) && earliest.After(due) {
		return earliest
	}
	return due
}

const (
	// busyPerInterval is how many sets may each report progress once in StatusInterval.
	busyPerInterval = 5
	longestInterval = 2 * time.Minute
)

// statusInterval grows with the number of sets at work, so that reports of
// progress cost the API server no more for a thousand than for a few.
func (s *Shared) statusInterval() time.Duration {
	return max(s.StatusInterval, min(s.StatusInterval*time.Duration(s.busy.Load())/busyPerInterval, longestInterval))
}
