package reconcile

import (
	"context"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/timeline"
)

// AdmissionChecker finds out, beside the workers, whether the admission policy and the webhook take effect.
type AdmissionChecker interface {
	// Watch returns what is known in the namespace of a set or a guard, and never waits. The pod is a
	// member's that has a node, for dry runs, or nil. The policy is checked only if wantsPolicy is set.
	Watch(key cache.ObjectName, pod *corev1.Pod, wantsPolicy bool) member.Admission
	Forget(key cache.ObjectName)
	// Run works until ctx is done, and calls wake for a set or a guard that has news.
	Run(ctx context.Context, wake func(cache.ObjectName))
}

// Inquiry is a request that waits for a sync to answer it.
type Inquiry struct {
	request  member.Request
	answered chan struct{}
	refusal  *member.Wait
	withdraw func()
	// unjudged records a refusal that no plan has given.
	unjudged func(refusal *member.Wait)
}

// Starting is the refusal of a controller whose caches are still being filled.
var Starting = member.Observing("Quorate's controller is starting; try again in a few seconds")

// Answered is an inquiry that needs no sync. A nil refusal admits the request.
func Answered(refusal *member.Wait) *Inquiry {
	inquiry := &Inquiry{answered: make(chan struct{}), refusal: refusal, withdraw: func() {}}
	close(inquiry.answered)
	return inquiry
}

// Done is closed once there is an answer.
func (i *Inquiry) Done() <-chan struct{} { return i.answered }

// Answer ends the inquiry, and returns nil if the request is admitted. One that has no answer yet is refused.
func (i *Inquiry) Answer() (refusal *member.Wait) {
	i.withdraw()
	select {
	case <-i.answered:
		return i.refusal
	default:
		refusal = member.Observing("Quorate has yet to get a fresh view of the members; try again in a few seconds")
		i.unjudged(refusal)
		return refusal
	}
}

// inquiries has the requests that wait for the syncs of each set and guard.
type inquiries struct {
	mu      sync.Mutex
	waiting map[cache.ObjectName][]*Inquiry
	// unjudged has the refusals that no plan has given, until a timeline has them.
	unjudged map[cache.ObjectName][]timeline.Refusal
	// taking has the evictions and deletes that syncs are making.
	// The webhook may be asked about one, and its sync cannot answer.
	taking sets.Set[ownRequest]
}

// ownRequest is all that tells one of Quorate's requests from somebody else's.
type ownRequest struct {
	pod    cache.ObjectName
	uid    types.UID
	evicts bool
}

// Inquire has the next sync of a set or a guard judge a request for one of its pods,
// or only record one that has been refused already.
func (c *Controller[T]) Inquire(owner T, request member.Request) *Inquiry {
	key := c.key(owner.GetNamespace(), owner.GetName())
	all := &c.inquiries
	if !request.RefusedAt.IsZero() {
		request.DryRun = false
		cause := member.Observing("no replica of Quorate was at work, as when one takes over from another")
		all.noteUnjudged(key, timeline.Refusal{At: request.RefusedAt, Request: request, Cause: cause})
		c.Enqueue(owner)
		return Answered(nil)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.taking.Has(ownRequest{
		pod:    cache.NewObjectName(key.Namespace, request.Pod),
		uid:    request.UID,
		evicts: request.Evicts,
	}) {
		return Answered(nil)
	}
	inquiry := &Inquiry{request: request, answered: make(chan struct{})}
	inquiry.withdraw = func() { all.remove(key, &inquiry.request) }
	inquiry.unjudged = func(refusal *member.Wait) {
		all.noteUnjudged(key, timeline.Refusal{At: c.Clock.Now(), Request: request, Cause: refusal})
		c.Enqueue(owner)
	}
	all.waiting[key] = append(all.waiting[key], inquiry)
	c.Enqueue(owner)
	return inquiry
}

// requests lists those that wait, oldest first.
func (all *inquiries) requests(key cache.ObjectName) (requests []*member.Request) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, inquiry := range all.waiting[key] {
		requests = append(requests, &inquiry.request)
	}
	return requests
}

// remove returns nil if the request has been answered or withdrawn.
func (all *inquiries) remove(key cache.ObjectName, request *member.Request) *Inquiry {
	all.mu.Lock()
	defer all.mu.Unlock()
	waiting := all.waiting[key]
	i := slices.IndexFunc(waiting, func(inquiry *Inquiry) bool { return &inquiry.request == request })
	if i < 0 {
		return nil
	}
	inquiry := waiting[i]
	all.waiting[key] = slices.Delete(waiting, i, i+1)
	if len(all.waiting[key]) == 0 {
		delete(all.waiting, key)
	}
	return inquiry
}

func (all *inquiries) answer(key cache.ObjectName, request *member.Request, refusal *member.Wait) {
	if inquiry := all.remove(key, request); inquiry != nil {
		inquiry.refusal = refusal
		close(inquiry.answered)
	}
}

func (all *inquiries) answerAll(key cache.ObjectName, refusal *member.Wait) {
	for _, request := range all.requests(key) {
		all.answer(key, request, refusal)
	}
}

func (all *inquiries) noteUnjudged(key cache.ObjectName, refusal timeline.Refusal) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.unjudged[key]) < timeline.MostEntries {
		all.unjudged[key] = append(all.unjudged[key], refusal)
	}
}

func (all *inquiries) takeUnjudged(key cache.ObjectName) []timeline.Refusal {
	all.mu.Lock()
	defer all.mu.Unlock()
	refusals := all.unjudged[key]
	delete(all.unjudged, key)
	return refusals
}

// take has the eviction or the delete of a pod admitted, until done is called.
func (all *inquiries) take(pod *corev1.Pod, evicts bool) (done func()) {
	own := ownRequest{pod: cache.MetaObjectToName(pod), uid: pod.UID, evicts: evicts}
	all.mu.Lock()
	defer all.mu.Unlock()
	all.taking.Insert(own)
	return func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.taking.Delete(own)
	}
}
