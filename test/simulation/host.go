package simulation

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	kubefake "k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	quoratefake "quorate.dev/quorate/pkg/generated/clientset/versioned/fake"
)

// Wiring connects a controller to the model.
type Wiring struct {
	Kube    kubernetes.Interface
	Quorate versioned.Interface
	Evict   func(context.Context, *corev1.Pod) error
	Prober  *Prober
	Checker *Checker
	Clock   clock.PassiveClock
	// Configs says what is known of the objects that a set restarts on.
	Configs func([]restarton.ConfigRef) []restarton.Config
	// Queue asks for a sync of a set or a guard, at once or after a time. Nothing else wakes one
	// but its driver, and a change to its Secret.
	Queue func(key cache.ObjectName, guard bool, after time.Duration)
}

// Subject is one life of the controller under test.
type Subject interface {
	// Show puts a change into its caches, and calls its event handlers.
	Show(Change)
	Sync(cache.ObjectName) error
	SyncGuard(cache.ObjectName) error
	// Inquire is what the webhook asks the leading controller.
	Inquire(namespace string, request member.Request) Inquiry
	Stop()
}

// Boot starts a controller that remembers nothing.
type Boot func(Wiring) Subject

// host runs the controller: its watches, its queue and its deaths.
type host struct {
	boot    Boot
	watches []actor
	lists   []func()

	// subject is nil between two lives, and killed is set for the rest of a sync that it died in.
	subject Subject
	killed  bool
	calls   int
	// syncing is the set whose sync is under way.
	syncing *workload
}

// queue is one set's place in the controller's queue.
type queue struct {
	queued bool
	timer  time.Time
}

func (w *world) show(change Change) { w.subject.Show(Change{clone(change.Object), change.Deleted}) }

func (s *workload) worker() []move {
	switch {
	case s.subject == nil && !s.calm && s.downUntil.After(s.now()):
	case s.subject == nil:
		return []move{s.start}
	case s.queued || (!s.timer.IsZero() && !s.timer.After(s.now())):
		return []move{s.sync}
	}
	return nil
}

func (w *world) start() {
	w.note("the controller starts")
	kube := &kubefake.Clientset{}
	quorate := &quoratefake.Clientset{}
	kube.AddReactor("*", "*", w.serve)
	quorate.AddReactor("*", "*", w.serve)
	w.killed = false
	w.subject = w.boot(Wiring{
		Kube: kube, Quorate: quorate, Evict: w.serveEviction, Prober: &Prober{w}, Checker: &Checker{w},
		Clock: w.clock, Configs: w.configs, Queue: w.enqueue,
	})
	for _, list := range w.lists {
		list()
	}
	w.each((*workload).showSecret)
}

// stop ends the leading controller. Mostly there is another replica, which takes over after a while.
func (w *world) stop() {
	if w.hasWebhook && w.subject != nil {
		w.standby = w.chance(70)
	}
	w.halt()
}

func (w *world) halt() {
	if w.subject != nil {
		w.subject.Stop()
		w.subject = nil
		w.each((*workload).abandonProbe)
		w.each(func(s *workload) { s.checks = checks{} })
		w.abandonInquiries()
	}
}

func (w *world) enqueue(key cache.ObjectName, guard bool, after time.Duration) {
	for _, s := range w.workloads {
		if s.name == key.Name && s.guarded() == guard {
			s.requeue(after)
		}
	}
}

// requeue keeps only the earliest timer, as the real queue does.
func (s *workload) requeue(after time.Duration) {
	due := s.now().Add(after)
	if after <= 0 {
		s.queued = true
	} else if s.timer.IsZero() || due.Before(s.timer) {
		s.timer = due
	}
}

func (s *workload) sync() {
	s.queue = queue{} // A sync cancels its set's timer, as in the real queue.
	s.syncing = s
	calls, sync := s.calls, s.subject.Sync
	if s.guarded() {
		sync = s.subject.SyncGuard
	}
	if err := sync(cache.NewObjectName(namespace, s.name)); err != nil {
		s.requeue(3 * time.Second)
	}
	s.hearAnswers()
	if s.calls == calls && !slices.ContainsFunc(s.watches, func(watch actor) bool { return watch() != nil }) {
		s.heed()
	}
	if s.killed {
		s.stop()
	}
}
