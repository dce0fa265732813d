// Package events records a controller's Events, so that none which tells of something that cannot be undone is dropped.
package events

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Recorder takes Events, and does not wait for them to be sent.
type Recorder interface {
	Event(object runtime.Object, eventType, reason, message string)
}

// irreversible Events have a queue of their own, which many rollouts cannot fill, and are neither combined nor limited.
var irreversible = []v1alpha1.Reason{v1alpha1.ReasonForced, v1alpha1.ReasonClaimDeleted}

type recorder struct{ routine, irreversible Recorder }

func (r recorder) Event(object runtime.Object, eventType, reason, message string) {
	to := r.routine
	if slices.Contains(irreversible, v1alpha1.Reason(reason)) {
		to = r.irreversible
	}
	to.Event(object, eventType, reason, message)
}

// Start sends Events until stop is called.
func Start(
	ctx context.Context, client typedcorev1.EventsGetter, scheme *runtime.Scheme, component string,
) (_ Recorder, stop func()) {
	start := func(options record.CorrelatorOptions) (Recorder, func()) {
		broadcaster := record.NewBroadcaster(record.WithContext(ctx), record.WithCorrelatorOptions(options))
		broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.Events("")})
		return broadcaster.NewRecorder(scheme, corev1.EventSource{Component: component}), broadcaster.Shutdown
	}
	// client-go allows an object 25 Events of a type, and then one in five minutes. Here only repeats of the
	// same Event share that allowance. Repeats come close together, so a short memory of Events will do.
	routine, stopRoutine := start(record.CorrelatorOptions{SpamKeyFunc: identity, LRUCacheSize: 512})
	const unlimited = 1 << 20
	kept, stopKept := start(record.CorrelatorOptions{BurstSize: unlimited, MaxEvents: unlimited})
	return recorder{routine, kept}, func() { stopRoutine(); stopKept() }
}

func identity(event *corev1.Event) string {
	return strings.Join([]string{string(event.InvolvedObject.UID), event.Type, event.Reason, event.Message}, "\x00")
}
