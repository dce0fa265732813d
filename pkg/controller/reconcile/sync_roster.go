package reconcile

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// SyncRoster writes the roster by compare-and-swap, so that an intent which was
// decided on an older roster is refused, as one of a deposed leader may be.
func (s *Sync) SyncRoster(ctx context.Context, p *plan.Plan) (err error) {
	s.followTimeline(ctx, p)
	if err := s.dropMadeRecords(ctx, p); err != nil {
		return err
	}
	data := map[string]string{}
	if s.Roster != nil {
		maps.Copy(data, s.Roster.Data)
	}
	atWork := p.Wait != nil && !p.Wait.Stalled && !p.Wait.For.Asked()
	// A controller that starts closes the budget for each pod that the roster lacks.
	// So it records them at once, or the next would too.
	mayWait := atWork && s.Memory.rosterSynced && p.StoredRoster != nil && p.Roster.SameButForPods(p.StoredRoster)
	if !mayWait {
		if data[roster.Key], err = p.Roster.Encode(); err != nil {
			return err
		}
	}
	// A set that awaits its turn has restarted nothing for its new spec, which the write before the first restart stores.
	specMayWait := mayWait && p.AwaitsTurn
	if unsaved := s.Memory.Desired.Unsaved; unsaved != "" && !specMayWait {
		data[member.AcceptedKey] = unsaved
	}
	carriesTimeline, err := s.addTimeline(data, p.Now)
	if err != nil {
		return err
	}
	if s.Roster == nil {
		err = s.rosterWriter.Create(ctx, &corev1.ConfigMap{ObjectMeta: s.Owner.ChildMeta(s.Set.RosterName()), Data: data})
	} else if !maps.Equal(data, s.Roster.Data) {
		err = s.rosterWriter.Update(ctx, s.Roster, func(roster *corev1.ConfigMap) { roster.Data = data })
	}
	if err != nil {
		return err
	}
	if !specMayWait {
		s.Memory.Desired.Unsaved = ""
	}
	s.Memory.rosterSynced = true
	if carriesTimeline {
		s.Memory.timeline.Stored()
	}
	return s.storeRecords(ctx, p)
}

// IntentRetry is how long a refused intent stands.
const IntentRetry = 5 * time.Second

// StoreIntent has store make the writes that a plan's others rely on. If they are
// refused, it returns a plan that needs none, and that keeps the budget.
func (s *Sync) StoreIntent(
	ctx context.Context, p *plan.Plan, store func(context.Context, *plan.Plan) error,
) (*plan.Plan, error) {
	err := s.syncIntent(ctx, p, store)
	if err != nil && !writer.Stale(err) {
		facts := p.Facts
		facts.RepairOnly = true
		p = s.plan(facts)
	}
	return p, err
}

func (s *Sync) syncIntent(ctx context.Context, p *plan.Plan, store func(context.Context, *plan.Plan) error) error {
	if p.RepairOnly {
		return nil
	}
	// Otherwise the budget would close for an act, and open when its intent is refused, without a pause.
	if left := s.Memory.intentRefusedUntil.Sub(p.Now); left > 0 && p.Budget.ClosedFor != "" {
		s.Requeue(left)
		return s.Memory.intentErr
	}
	err := store(ctx, p)
	if err != nil && !writer.Stale(err) && p.Budget.ClosedFor != "" {
		s.Memory.intentErr = err
		s.Memory.intentRefusedUntil = p.Now.Add(IntentRetry)
	}
	return err
}
