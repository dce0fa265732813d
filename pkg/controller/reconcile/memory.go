package reconcile

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/timeline"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// Memory is what the controller keeps of a set or a guard between syncs. Losing it costs
// time, never safety. Only the worker that has the set's key touches it.
type Memory struct {
	Expectations writer.Expectations
	Desired      Desired
	// Revisions holds, decoded, those that the last plan used. It has nil for one that is lost.
	Revisions map[string]*revision.Revision
	// Held names the StatefulSets that a guard's last plan had the policy hold.
	Held []string

	uid          types.UID
	progress     progress.Record
	restarting   sets.Set[string]
	hosts        map[string]string
	availability member.Availability
	// rosterSynced is set once this controller has found the roster up to date, or has made it so.
	rosterSynced bool
	// timeline is read once, and is ahead of the stored one until that is written.
	timeline *timeline.Timeline
	// blockedAt is when syncs began to end with nothing to report, failedAt when they
	// began to fail, and budgetFailedAt when writes of the budget did. Each is zero while all is well.
	blockedAt, failedAt, budgetFailedAt time.Time
	// blockReported is set once status says why no plan is made.
	blockReported bool
	statusAt      time.Time
	unwritten     unwrittenStatus
	// busy and ownWritePatience are the only fields that event handlers and other workers read.
	// The second is how long a change to the roster or the revisions may wait for a sync, as a [time.Duration].
	busy             atomic.Bool
	ownWritePatience atomic.Int64
	// planner serves the generation that planned names.
	planner      plan.Planner
	planned      int64
	passedDryRun passedDryRun
	verdicts     map[member.Attempt]member.Verdict
	refusals     map[member.Attempt]string
	// intentErr is a failure to store an intent, which stands until it is time to try again.
	intentErr          error
	intentRefusedUntil time.Time
}

// Desired is what follows from one generation of a spec, worked out once.
type Desired struct {
	Generation int64
	Update     *revision.Revision
	Collisions int32
	// Unsaved is the spec as it is stored beside the roster, until it has been.
	Unsaved string
	// Rejection is set if the last accepted spec stands in for the object's own.
	Rejection *member.Wait
}

// ResetDesired begins anew for a spec that has been validated.
// One with a fault blocks the sync, unless an accepted one can stand in.
func (s *Sync) ResetDesired(fault error, hasAccepted bool) error {
	s.Memory.Desired = Desired{}
	if fault != nil && !hasAccepted {
		return StandingAside(member.StallOn(v1alpha1.ReasonInvalidSpec, "%v", fault))
	}
	s.Memory.Desired.Generation = s.Set.Generation
	if fault != nil {
		s.Memory.Desired.Rejection = member.StallOn(v1alpha1.ReasonInvalidSpec,
			"%v; the last accepted spec stays in force", fault)
	}
	return nil
}

func (s *Shared) remember(key cache.ObjectName, uid types.UID) *Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m := s.memory[key]; m == nil || m.uid != uid {
		s.noteBusy(m, false)
		s.memory[key] = &Memory{uid: uid}
		if m != nil {
			// A restored set has the objects of its former self.
			s.memory[key].Expectations = m.Expectations
		}
	}
	return s.memory[key]
}

func (s *Shared) forget(key cache.ObjectName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.noteBusy(s.memory[key], false)
	delete(s.memory, key)
	s.turns.follow(key, nil)
	s.inquiries.answerAll(key, nil)
	s.inquiries.takeUnjudged(key)
	if s.Admission != nil {
		s.Admission.Forget(key)
	}
	s.Prober.Forget(key)
	s.Configs.Watch(key, nil)
	s.Metrics.Forget(key)
}

// isBusy reports whether the last sync of a set or a guard left it with work to do.
func (s *Shared) isBusy(key cache.ObjectName) bool {
	memory := s.memoryOf(key)
	return memory != nil && memory.busy.Load()
}

// memoryOf returns nil before an object's first sync.
func (s *Shared) memoryOf(key cache.ObjectName) *Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory[key]
}

func (s *Shared) noteBusy(m *Memory, busy bool) {
	switch {
	case m == nil || m.busy.Load() == busy:
		return
	case busy:
		s.busy.Add(1)
	default:
		s.busy.Add(-1)
	}
	m.busy.Store(busy)
}
