package configs

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"quorate.dev/quorate/pkg/controller/core/restarton"
)

const (
	// PollInterval is how often an object is read that the controller may not watch.
	PollInterval = 15 * time.Second
	// retryInterval follows a watch that has ended, and a read that has failed.
	retryInterval = 2 * time.Second
	readTimeout   = 10 * time.Second
	// watchAgain is how long it takes for a new right to watch to be noticed.
	watchAgain = 5 * time.Minute
)

// source reaches one object.
type source struct {
	get   func(context.Context) (metav1.Object, error)
	watch func(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func sourceOf(kube kubernetes.Interface, key objectKey) source {
	if key.Kind == restarton.Secret {
		secrets := kube.CoreV1().Secrets(key.namespace)
		return source{func(ctx context.Context) (metav1.Object, error) {
			return secrets.Get(ctx, key.Name, metav1.GetOptions{})
		}, secrets.Watch}
	}
	client := kube.CoreV1().ConfigMaps(key.namespace)
	return source{func(ctx context.Context) (metav1.Object, error) {
		return client.Get(ctx, key.Name, metav1.GetOptions{})
	}, client.Watch}
}

// reader is the one goroutine that reads an object.
type reader struct {
	source
	key     *Key
	publish func(restarton.Config)

	seen restarton.Config
	// unchangedAt is the last time at which the data is known to have been as it is in seen.
	unchangedAt time.Time
	// refusedAt is when the right to watch was last refused.
	refusedAt time.Time
}

func (f *reader) run(ctx context.Context) {
	for ctx.Err() == nil {
		f.round(ctx)
		select {
		case <-ctx.Done():
		case <-time.After(max(retryInterval, f.seen.Lag)):
		}
	}
}

// round reads the object, and then again at each event for as long as a watch lasts. The watch
// begins first, so that it misses nothing, and the read says whether the object exists at all.
func (f *reader) round(ctx context.Context) {
	if time.Since(f.refusedAt) < watchAgain {
		f.read(ctx)
		return
	}
	events, err := f.watch(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("metadata.name", f.seen.Name).String(),
	})
	f.seen.Lag = 0
	if apierrors.IsForbidden(err) {
		f.seen.Lag = PollInterval
		f.refusedAt = time.Now()
	}
	if err != nil {
		f.read(ctx)
		return
	}
	defer events.Stop()
	for f.read(ctx) {
		select {
		case event, open := <-events.ResultChan():
			if !open || event.Type == watch.Error {
				return
			}
			f.unchangedAt = time.Now()
		case <-ctx.Done():
			return
		}
	}
}

// read reports whether it got an answer.
func (f *reader) read(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	began := time.Now()
	next := restarton.Config{ConfigRef: f.seen.ConfigRef, Lag: f.seen.Lag}
	found, err := f.get(ctx)
	switch {
	case apierrors.IsNotFound(err):
		err = nil
	case err == nil:
		next.Digest, next.ChangedAt, err = describe(ctx, found, f.key)
		next.Source = restarton.ConfigSource{
			Created:         found.GetCreationTimestamp().UTC(),
			ResourceVersion: found.GetResourceVersion(),
		}
	}
	if err != nil {
		// A passing failure says nothing of an object that has been read before.
		if f.seen.Digest != (restarton.Digest{}) && !apierrors.IsForbidden(err) {
			return false
		}
		next.Unreadable = err.Error()
	}
	switch {
	case next.Missing() && (!f.seen.Missing() || f.seen.ChangedAt.IsZero()):
		next.ChangedAt = began
	case next.Digest == f.seen.Digest:
		next.ChangedAt = f.seen.ChangedAt
	case f.unchangedAt.After(next.ChangedAt):
		next.ChangedAt = time.Now() // The object does not say when, and a time that is too late costs a restart at worst.
	}
	f.seen = next
	f.unchangedAt = began
	f.publish(next)
	return err == nil
}
