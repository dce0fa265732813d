package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/internal/writer"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/plan"
	"quorate.dev/quorate/pkg/controller/preflight"
)

const (
	// cacheRetry is a fallback: the event that brings a cache up to date queues the set.
	cacheRetry = time.Second
	// conflictRetry gives the caches time to show the write that came first.
	conflictRetry = 100 * time.Millisecond
	intentRetry   = 5 * time.Second
	// verdictLife is short because nothing watches what a verdict rests on.
	verdictLife = 5 * time.Second
	// syncTimeout keeps a request that hangs from taking a worker for good.
	syncTimeout = 2 * time.Minute
)

// setSync is one sync of one set.
type setSync struct {
	*Controller
	set    *v1alpha1.QuorumSet
	memory *memory
	// roster is the version of the roster that the plan is made from, or nil.
	roster *corev1.ConfigMap
	// unadopted is why some of the set's objects could not be taken back.
	unadopted error
}

// blockedError is a sync that cannot go on, for a reason that status reports.
type blockedError struct {
	*member.Wait
	// retry is set when no watched object announces the end of the wait.
	retry bool
}

func (e *blockedError) Error() string { return e.Message }

// errUnobserved ends a sync that the prober queues again once it has a view.
var errUnobserved = errors.New("the driver has yet to observe the set")

func stale(err error) bool { return errors.Is(err, writer.ErrStale) || apierrors.IsConflict(err) }

func (c *Controller) syncSet(ctx context.Context, key cache.ObjectName) error {
	defer func() { c.turns.pass(c.Clock.Now(), c.queue.AddAfter) }()
	set := c.caches.sets.get(key.Namespace, key.Name)
	if set == nil || set.DeletionTimestamp != nil {
		c.forget(key)
		return nil
	}
	s := &setSync{Controller: c, memory: c.remember(set)}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if met, err := s.memory.expectations.Met(ctx); !met {
		s.set = set
		s.requeue(cacheRetry)
		return errors.Join(err, s.reportBlock(ctx, staleCaches(cmp.Or(err, errUnseen))))
	}
	// Read it again: the cache may have caught up only just now.
	if s.set = c.caches.sets.get(key.Namespace, key.Name); s.set == nil || s.set.UID != set.UID || s.set.DeletionTimestamp != nil {
		return nil
	}
	s.roster = c.caches.rosters.get(key.Namespace, set.RosterName())
	return s.run(ctx)
}

func (s *setSync) run(ctx context.Context) error {
	p, err := s.plan(ctx)
	if errors.Is(err, errUnobserved) {
		return s.reportBlock(ctx, member.StallOn(v1alpha1.ReasonDriverUnreachable, "%v; see the controller's log", err))
	}
	s.turns.follow(cache.MetaObjectToName(s.set), p)
	if p != nil {
		p, err = s.apply(ctx, p)
		s.memory.progress = p.Progress
	}
	if err = errors.Join(s.unadopted, err); stale(err) {
		klog.FromContext(ctx).V(3).Info("Planning again from fresher caches", "cause", err)
		s.requeue(conflictRetry)
		return s.reportBlock(ctx, staleCaches(err))
	}
	if err != nil {
		// Retries would renew the turn, and keep it from sets that can use it.
		s.turns.follow(cache.MetaObjectToName(s.set), nil)
	}
	if p != nil && !p.Wake.IsZero() {
		s.requeue(p.Wake.Sub(p.Now))
	}
	statusErr := s.syncStatus(ctx, p, cmp.Or(s.memory.desired.rejection, s.obstacle(err)))
	if blocked, ok := errors.AsType[*blockedError](err); ok && !blocked.retry {
		err = nil
	}
	return errors.Join(err, statusErr)
}

// plan returns either a plan or an error.
func (s *setSync) plan(ctx context.Context) (*plan.Plan, error) {
	if s.caches.statefulSets.get(s.set.Namespace, s.set.Name) != nil {
		return nil, &blockedError{Wait: member.StallOn(v1alpha1.ReasonStatefulSetExists,
			"StatefulSet %s would own the same pods, so Quorate touches nothing until it is gone; run kubectl quorate adopt statefulset/%[1]s", s.set.Name)}
	}
	if err := s.resolveSpec(); err != nil {
		return nil, err
	}
	if s.mayInherit() {
		if err := s.inherit(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.adoptOrphans(ctx); err != nil {
		return nil, err
	}
	facts, err := s.gather()
	if err != nil {
		return nil, err
	}
	if !s.observe(&facts) {
		return nil, errUnobserved
	}
	p := plan.For(facts)
	for len(p.Trials) > 0 {
		s.judge(ctx, p)
		facts.Verdicts = s.memory.verdicts
		p = plan.For(facts)
	}
	if p.Wait == nil {
		s.memory.verdicts, s.memory.refusals = nil, nil
	}
	return p, nil
}

// judge answers a plan's trials.
func (s *setSync) judge(ctx context.Context, p *plan.Plan) {
	if s.memory.verdicts == nil {
		s.memory.verdicts = map[member.Attempt]member.Verdict{}
	}
	var failed *member.Wait
	for _, trial := range p.Trials {
		objection := preflight.Check(ctx, s.Kube, trial)
		if objection != nil && objection.Reason == v1alpha1.ReasonCheckFailed {
			failed = objection
		}
		s.memory.verdicts[trial.Attempt] = member.Verdict{Objection: objection, Until: p.Now.Add(verdictLife)}
	}
	// Members that are down have to take an update together. One that went ahead
	// could not become healthy alone, and would keep the update from the rest.
	for _, trial := range p.Trials {
		if verdict := s.memory.verdicts[trial.Attempt]; failed != nil && verdict.Objection == nil {
			s.memory.verdicts[trial.Attempt] = member.Verdict{Objection: failed, Until: verdict.Until}
		}
	}
}

// apply makes a plan's writes, and returns the plan that it went by. Each write is
// announced by the roster and covered by the budget before it is made, so the
// controller may die between any two.
func (s *setSync) apply(ctx context.Context, p *plan.Plan) (*plan.Plan, error) {
	intentErr := s.syncIntent(ctx, p)
	if stale(intentErr) {
		return p, intentErr
	}
	if intentErr != nil {
		// Members get their pods back, and keep their budget, whatever else is refused.
		facts := p.Facts
		facts.RepairOnly = true
		p = plan.For(facts)
	}
	budgetErr := s.syncPDB(ctx, p)
	if s.awaitsBudget(budgetErr) {
		return p, errors.Join(intentErr, budgetErr)
	}
	errs := []error{intentErr, budgetErr, s.syncService(ctx), s.syncPlacement(ctx, p), s.syncClaims(ctx, p), s.syncTasks(ctx, p)}
	if budgetErr != nil {
		return p, errors.Join(append(errs, s.clearFinished(ctx, p))...)
	}
	rotationErr := s.syncRotation(ctx, p)
	s.syncMembership(ctx, p, rotationErr)
	errs = append(errs, rotationErr, s.deleteClaims(ctx, p))
	if intentErr == nil {
		errs = append(errs, s.syncHistory(ctx, p))
	}
	return p, errors.Join(errs...)
}

// syncIntent stores what a plan's other writes rely on.
func (s *setSync) syncIntent(ctx context.Context, p *plan.Plan) error {
	if p.RepairOnly {
		return nil
	}
	// Otherwise the budget would close for an act, and open when its intent is refused, without a pause.
	refusal := &s.memory.refusedIntent
	if left := refusal.until.Sub(p.Now); left > 0 && p.Budget.ClosedFor != "" {
		s.requeue(left)
		return refusal.err
	}
	err := s.syncRevision(ctx, p)
	if err == nil {
		err = s.syncRoster(ctx, p)
	}
	if err != nil && !stale(err) && p.Budget.ClosedFor != "" {
		*refusal = refusedIntent{err, p.Now.Add(intentRetry)}
	}
	return err
}

// refusedIntent is a failure to store an intent, which stands until it is time to try again.
type refusedIntent struct {
	err   error
	until time.Time
}

// refused tells an answer that a retry would not change from a passing failure.
func refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err)
}

func (s *setSync) requeue(after time.Duration) {
	s.queue.AddAfter(cache.MetaObjectToName(s.set), after)
}

// announce logs an action and records it as an Event.
func (s *setSync) announce(ctx context.Context, reason v1alpha1.Reason, format string, args ...any) {
	s.event(ctx, corev1.EventTypeNormal, reason, fmt.Sprintf(format, args...))
}

func (s *setSync) event(ctx context.Context, eventType string, reason v1alpha1.Reason, message string) {
	klog.FromContext(ctx).Info(message, "reason", reason)
	s.recorder.Event(s.set, eventType, string(reason), message)
}
