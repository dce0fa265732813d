package writer

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/tools/cache"
)

// Expectations are one object's writes that the caches may not show yet.
// It must not be planned for again until they do.
type Expectations struct {
	// unseen has a test for each write, and unanswered a read for each whose outcome is not known.
	unseen     []func() bool
	unanswered []func(context.Context) error
}

// Met reads back the writes that got no answer, and reports whether the caches show them all.
func (e *Expectations) Met(ctx context.Context) (bool, error) {
	for ; len(e.unanswered) > 0; e.unanswered = e.unanswered[1:] {
		if err := e.unanswered[0](ctx); err != nil {
			return false, err
		}
	}
	e.unseen = slices.DeleteFunc(e.unseen, func(seen func() bool) bool { return seen() })
	return len(e.unseen) == 0, nil
}

// Expect notes that a cache has yet to show an object that was just written.
func (e *Expectations) Expect(informer cache.SharedInformer, written metav1.Object) {
	version := written.GetResourceVersion()
	e.unseen = append(e.unseen, func() bool {
		order, err := resourceversion.CompareResourceVersion(informer.GetStore().LastStoreSyncResourceVersion(), version)
		return err != nil || order >= 0
	})
}

// expectGone is Expect for a deletion, which returns no resource version to wait for.
func (e *Expectations) expectGone(informer cache.SharedInformer, deleted metav1.Object) {
	e.unseen = append(e.unseen, func() bool {
		item, _, _ := informer.GetStore().GetByKey(cache.MetaObjectToName(deleted).String()) // An informer's store returns no errors.
		cached, found := item.(metav1.Object)
		return !found || cached.GetUID() != deleted.GetUID() || cached.GetDeletionTimestamp() != nil
	})
}
