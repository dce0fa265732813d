package live

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// Await polls until check has nothing more that it waits for.
func Await(ctx context.Context, interval time.Duration, check func(context.Context) (awaited string, err error)) error {
	var last string
	err := wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		awaited, err := check(ctx)
		if err == nil {
			last = awaited
		}
		return awaited == "", err
	})
	if err != nil && last != "" {
		return fmt.Errorf("waiting for %s: %w", last, err)
	}
	return err
}

// watched is the part of a typed client that follows its objects.
type watched[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Until calls done with each version of an object, from the given one on, until it reports true.
func Until[T writer.Object, List runtime.Object](
	ctx context.Context, client watched[List], first T, done func(T) (bool, error),
) error {
	if finished, err := done(first); finished || err != nil {
		return err
	}
	named := fields.OneTermEqualSelector("metadata.name", first.GetName()).String()
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, metav1.ListOptions{FieldSelector: named})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = named
			return client.Watch(ctx, options)
		},
	}
	_, err := watchtools.UntilWithSync(ctx, source, first.DeepCopyObject(), nil, func(event watch.Event) (bool, error) {
		now, ok := event.Object.(T)
		if !ok || event.Type == watch.Deleted {
			return false, fmt.Errorf("%s has been deleted", first.GetName())
		}
		return done(now)
	})
	return err
}
