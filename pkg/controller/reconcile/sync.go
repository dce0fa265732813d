package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

const (
	// CacheRetry is a fallback: the event that brings a cache up to date queues the set.
	CacheRetry = time.Second
	// conflictRetry gives the caches time to show the write that came first.
	conflictRetry = 100 * time.Millisecond
	// syncTimeout keeps a request that hangs from taking a worker for good.
	syncTimeout = 2 * time.Minute
)

// Sync is one sync of one set or guard.
type Sync struct {
	*Shared
	// Key is unique among the objects of both kinds.
	Key cache.ObjectName
	// Owner is the object as it is stored, and Set what is planned for.
	Owner  Owner
	Set    *v1alpha1.QuorumSet
	Memory *Memory
	// Roster is the version of the roster that the plan is made from, or nil.
	Roster *corev1.ConfigMap

	PodWriter    writer.Writer[*corev1.Pod]
	BudgetWriter writer.Budgets
	rosterWriter writer.Writer[*corev1.ConfigMap]

	handlers    Handlers
	client      ownerClient
	ofGuard     bool
	budgetOwner func(*policyv1.PodDisruptionBudget) string
	// unadopted is why some of its objects could not be taken back.
	unadopted error
}

// Handlers is the part of a sync that differs between the kinds.
type Handlers interface {
	// Plan returns either a plan or an error.
	Plan(context.Context) (*plan.Plan, error)
	// Apply makes a plan's writes, and returns the plan that it went by.
	Apply(context.Context, *plan.Plan) (*plan.Plan, error)
	// Status adds what only this kind reports, and says whether that has changed. The plan may be nil.
	Status(*v1alpha1.QuorumSetStatus, *plan.Plan) (whole any, news bool)
}

// ownerClient is a [Controller] of any kind.
type ownerClient interface {
	fetch(ctx context.Context, namespace, name string) (metav1.Object, error)
	patchStatus(ctx context.Context, s *Sync, patch []byte) error
}

// Sync syncs one object, once the caches show the last sync's writes.
func (c *Controller[T]) Sync(ctx context.Context, name cache.ObjectName) error {
	defer func() { c.turns.pass(c.Clock.Now(), c.wakeAfter) }()
	key := c.key(name.Namespace, name.Name)
	owner := c.Cached(name.Namespace, name.Name)
	if !caches.Present(owner) {
		c.forget(key)
		return c.Kind.Release(ctx, name)
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	memory := c.remember(key, owner.GetUID())
	begin := func(owner T) *Sync {
		s := &Sync{
			Shared:       c.Shared,
			Key:          key,
			Owner:        owner,
			Set:          owner.AsSet(),
			Memory:       memory,
			Roster:       c.Roster(name.Namespace, name.Name),
			client:       c,
			ofGuard:      c.OfGuards,
			budgetOwner:  c.Kind.BudgetOwner,
			PodWriter:    writer.New("pod", c.Kube.CoreV1().Pods(name.Namespace), c.Pods, &memory.Expectations),
			BudgetWriter: writer.NewBudgets(c.Kube, name.Namespace, c.Cluster.Budgets, &memory.Expectations),
			rosterWriter: writer.New("ConfigMap", c.Kube.CoreV1().ConfigMaps(name.Namespace), c.Rosters, &memory.Expectations),
		}
		s.handlers = c.Kind.Begin(s, owner)
		return s
	}
	if met, err := memory.Expectations.Met(ctx); !met {
		c.wakeAfter(key, CacheRetry)
		return errors.Join(err, begin(owner).reportBlock(ctx, staleCaches(cmp.Or(err, errUnseen))))
	}
	// The owner's own cache may have caught up only just now.
	latest := c.Cached(name.Namespace, name.Name)
	if !caches.Present(latest) || latest.GetUID() != owner.GetUID() {
		return nil
	}
	return begin(latest).run(ctx)
}

func (s *Sync) run(ctx context.Context) error {
	p, err := s.handlers.Plan(ctx)
	if errors.Is(err, ErrUnobserved) {
		return s.reportBlock(ctx, member.StallOn(v1alpha1.ReasonDriverUnreachable, "%v; see the controller's log", err))
	}
	if p != nil && s.confirmAdmissions(ctx, p) != nil {
		// The set goes on with its own work, and the next sync judges the requests again.
		facts := p.Facts
		facts.Requests = nil
		p = s.plan(facts)
		s.Requeue(conflictRetry)
	}
	s.turns.follow(s.Key, p)
	s.Memory.ownWritePatience.Store(int64(ownWritePatience(p)))
	if p != nil {
		p, err = s.handlers.Apply(ctx, p)
		s.Memory.progress = p.Progress
		s.Memory.restarting = p.Restarting
		s.Memory.hosts = p.Roster.Hosts
		s.Memory.availability = p.Availability
	}
	s.answerRequests(ctx, p, err)
	err = errors.Join(s.unadopted, err)
	if writer.Stale(err) {
		klog.FromContext(ctx).V(3).Info("Planning again from fresher caches", "cause", err)
		s.Requeue(conflictRetry)
		return s.reportBlock(ctx, staleCaches(err))
	}
	if err != nil {
		// Retries would renew the turn, and keep it from sets that can use it.
		s.turns.follow(s.Key, nil)
	}
	if p != nil && !p.Wake.IsZero() {
		s.Requeue(p.Wake.Sub(p.Now))
	}
	statusErr := s.syncStatus(ctx, p, cmp.Or(s.Memory.Desired.Rejection, s.obstacle(p, err)))
	if blocked, ok := errors.AsType[*blockedError](err); ok && !blocked.retry {
		err = nil
	}
	return errors.Join(err, statusErr)
}

// Requeue asks for another sync.
func (s *Sync) Requeue(after time.Duration) { s.wakeAfter(s.Key, after) }

// Announce logs an action and records it as an Event.
func (s *Sync) Announce(ctx context.Context, reason v1alpha1.Reason, format string, args ...any) {
	s.Event(ctx, corev1.EventTypeNormal, reason, fmt.Sprintf(format, args...))
}

// Event is Announce for any type of Event.
func (s *Sync) Event(ctx context.Context, eventType string, reason v1alpha1.Reason, message string) {
	klog.FromContext(ctx).Info(message, "reason", reason)
	s.Recorder.Event(s.Owner, eventType, string(reason), message)
}
