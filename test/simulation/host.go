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

	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	quoratefake "quorate.dev/quorate/pkg/generated/clientset/versioned/fake"
)

// Wiring connects a controller to the model.
type Wiring struct {
	Kube    kubernetes.Interface
	Quorate versioned.Interface
	Evict   func(context.Context, *corev1.Pod) error
	Prober  *Prober
	Clock   clock.PassiveClock
	// Requeue asks for another sync.
	Requeue func(after time.Duration)
}

// Subject is one life of the controller under test.
type Subject interface {
	// Show puts a change into its caches.
	Show(Change)
	Sync(cache.ObjectName) error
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
	prober  *Prober
	killed  bool
	queued  bool
	timer   time.Time
	calls   int
}

func (w *world) show(change Change) {
	w.subject.Show(Change{clone(change.Object), change.Deleted})
	w.queued = true
}

func (w *world) worker() []move {
	switch {
	case w.subject == nil:
		return []move{w.start}
	case w.queued || (!w.timer.IsZero() && !w.timer.After(w.now())):
		return []move{w.sync}
	}
	return nil
}

func (w *world) start() {
	w.note("the controller starts")
	kube, quorate := &kubefake.Clientset{}, &quoratefake.Clientset{}
	kube.AddReactor("*", "*", w.serve)
	quorate.AddReactor("*", "*", w.serve)
	w.prober, w.killed, w.timer = &Prober{w: w}, false, time.Time{}
	w.subject = w.boot(Wiring{Kube: kube, Quorate: quorate, Evict: w.serveEviction, Prober: w.prober, Clock: w.clock, Requeue: w.requeue})
	for _, list := range w.lists {
		list()
	}
}

func (w *world) stop() {
	if w.subject != nil {
		w.subject.Stop()
		w.prober.abandon()
		w.subject, w.prober = nil, nil
	}
}

// requeue keeps only the earliest timer, as the real queue does.
func (w *world) requeue(after time.Duration) {
	if due := w.now().Add(after); w.timer.IsZero() || due.Before(w.timer) {
		w.timer = due
	}
}

func (w *world) sync() {
	if w.queued = false; !w.timer.After(w.now()) {
		w.timer = time.Time{}
	}
	calls := w.calls
	if err := w.subject.Sync(cache.NewObjectName(namespace, name)); err != nil {
		w.requeue(3 * time.Second)
	}
	if w.calls == calls && !slices.ContainsFunc(w.watches, func(watch actor) bool { return watch() != nil }) {
		w.heededAt = w.pods.cached.version
	}
	if w.killed {
		w.stop()
	}
}
