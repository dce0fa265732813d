package reconcile

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/timeline"
)

// followTimeline adds a plan's news to the timeline, and announces what no other part of a sync does.
func (s *Sync) followTimeline(ctx context.Context, p *plan.Plan) {
	if s.Memory.timeline == nil {
		var err error
		if s.Memory.timeline, err = timeline.Read(s.Roster); err != nil {
			klog.FromContext(ctx).Error(err, "Beginning a new timeline")
		}
	}
	for _, e := range s.Memory.timeline.Follow(p, s.inquiries.takeUnjudged(s.Key)...) {
		switch {
		case e.Kind == timeline.Refused:
			s.Event(ctx, corev1.EventTypeWarning, v1alpha1.ReasonRefused,
				fmt.Sprintf("Did not let %s %s %s: %s", e.By, e.Verb, e.Member, e.Message))
		case e.Kind == timeline.QuorumLost && e.By == "":
			s.Event(ctx, corev1.EventTypeWarning, v1alpha1.ReasonQuorumLost, e.Message)
		case e.Kind == timeline.QuorumBack:
			s.Announce(ctx, v1alpha1.ReasonQuorumHeld, "Enough members serve again")
		}
	}
}

// addTimeline puts the timeline into the data of a roster that is about to be written anyway, or whose timeline is due.
func (s *Sync) addTimeline(data map[string]string, now time.Time) (added bool, err error) {
	t := s.Memory.timeline
	due := t.Due()
	isDue := !due.IsZero() && !due.After(now)
	rides := s.Roster == nil || (t.Changed() && !maps.Equal(data, s.Roster.Data))
	if !isDue && !rides {
		if !due.IsZero() {
			s.Requeue(due.Sub(now))
		}
		return false, nil
	}
	data[timeline.Key], err = t.Encode()
	return true, err
}
