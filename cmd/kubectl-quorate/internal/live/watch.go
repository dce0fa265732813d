package live

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Until shows done each version of a set, from the given one on, until it reports true.
func (n *Namespace) Until(ctx context.Context, set *v1alpha1.QuorumSet, done func(*v1alpha1.QuorumSet) (bool, error)) error {
	if finished, err := done(set); finished || err != nil {
		return err
	}
	named := fields.OneTermEqualSelector("metadata.name", set.Name).String()
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return n.Sets.List(ctx, metav1.ListOptions{FieldSelector: named})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = named
			return n.Sets.Watch(ctx, options)
		},
	}
	_, err := watchtools.UntilWithSync(ctx, source, &v1alpha1.QuorumSet{}, nil, func(event watch.Event) (bool, error) {
		now, ok := event.Object.(*v1alpha1.QuorumSet)
		if !ok || event.Type == watch.Deleted {
			return false, fmt.Errorf("%s has been deleted", set.Name)
		}
		return done(now)
	})
	return err
}
