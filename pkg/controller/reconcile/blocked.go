package reconcile

import (
	"cmp"
	"context"
	"errors"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// longestBlock is far longer than a cache takes to show a write, or a driver to answer.
const longestBlock = time.Minute

// ErrUnobserved ends a sync that is queued again once there is a view, and the objects under restartOn have been read.
var ErrUnobserved = errors.New("the driver has yet to observe the set, or an object under rotation.restartOn to be read")

var errUnseen = errors.New("a watch has yet to show the last write")

// blockedError is a sync that cannot go on, for a reason that status reports.
type blockedError struct {
	*member.Wait
	retry, aside bool
}

func (e *blockedError) Error() string { return e.Message }

// Blocked ends a sync until a watched object changes, and has status say why.
func Blocked(why *member.Wait) error { return &blockedError{Wait: why} }

// StandingAside is Blocked for a set or a guard that has no say over the pods, and so refuses nothing.
func StandingAside(why *member.Wait) error { return &blockedError{Wait: why, aside: true} }

// Retrying is Blocked for a wait whose end no watched object announces.
func Retrying(why *member.Wait) error { return &blockedError{Wait: why, retry: true} }

func staleCaches(cause error) *member.Wait {
	return member.StallOn(v1alpha1.ReasonCacheStale,
		"Quorate does nothing to this set until its caches agree with the API server: %v; see the controller's log, or restart it", cause)
}

// since is for how long something has gone on. It starts the count if there is none.
func (s *Sync) since(began *time.Time) time.Duration {
	*began = cmp.Or(*began, s.Clock.Now())
	return s.Clock.Since(*began)
}

func (s *Sync) deadline() time.Duration {
	return time.Duration(profiles.Defaulted(s.Set).Spec.Rotation.ProgressDeadlineSeconds) * time.Second
}

// reportBlock is for a sync that ends with nothing to report, and usually only for a moment.
// If that lasts, status says so.
func (s *Sync) reportBlock(ctx context.Context, stall *member.Wait) error {
	if left := min(longestBlock, s.deadline()) - s.since(&s.Memory.blockedAt); left > 0 {
		s.Requeue(left)
		return nil
	}
	if s.Memory.blockReported {
		return nil
	}
	err := s.syncStatus(ctx, nil, stall)
	s.Memory.blockReported = err == nil
	return err
}

// obstacle turns the outcome of a sync into what status says of it. The plan may be nil.
func (s *Sync) obstacle(p *plan.Plan, err error) *member.Wait {
	s.Memory.blockedAt = time.Time{}
	s.Memory.blockReported = false
	if err == nil {
		// A sync that waits for the driver's view has not got as far as the write that failed.
		if p == nil || !p.Observe {
			s.Memory.failedAt = time.Time{}
		}
		return nil
	}
	wait := member.WaitFor(v1alpha1.ReasonWriteRefused, "%v; Quorate keeps trying", err)
	wait.Stalled = writer.Refused(err)
	if blocked, ok := errors.AsType[*blockedError](err); ok && !wait.Stalled {
		*wait = *blocked.Wait
	}
	// Syncs that only make a call, such as a hand-off, may come between those that fail.
	idle := !s.Memory.progress.At.IsZero() && s.Clock.Since(s.Memory.progress.At) >= s.deadline()
	wait.Stalled = s.since(&s.Memory.failedAt) >= s.deadline() || idle || wait.Stalled
	return wait
}
