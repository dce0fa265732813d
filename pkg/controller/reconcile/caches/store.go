// Package caches holds informers: typed look-ups and event handlers for any kind,
// and the informers that both controllers read.
package caches

import (
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"
)

// Indexes. Each value starts with the namespace.
const (
	BySet         = "set"
	ByClaimPrefix = "claimPrefix"
	ByNamespace   = "inNamespace"
	ByStatefulSet = "statefulSet"
)

// Object is a pointer to a cached API type.
type Object interface {
	cache.Object
	metav1.Object
	runtime.Object
}

// Present reports whether an object exists, and is not being deleted.
func Present[T Object](found T) bool {
	var none T
	return found != none && found.GetDeletionTimestamp() == nil
}

// Store is one kind's shared informer, with typed look-ups.
type Store[T Object] struct {
	cache.TypedSharedIndexInformer[T]
}

// Of wraps an informer.
func Of[T Object](informer cache.TypedSharedIndexInformer[T]) *Store[T] { return &Store[T]{informer} }

// Get returns nil if the object is not cached.
func (s *Store[T]) Get(namespace, name string) T {
	// An informer's store returns no errors.
	item, _, _ := s.GetStore().GetByKey(cache.NewObjectName(namespace, name).String())
	object, _ := item.(T)
	return object
}

// All lists the objects in no order.
func (s *Store[T]) All() []T {
	items := s.GetStore().List()
	objects := make([]T, len(items))
	for i, item := range items {
		objects[i], _ = item.(T) // An informer stores one type.
	}
	return objects
}

// By lists objects by name, so that the same facts give the same writes in the same order.
func (s *Store[T]) By(index, namespace, name string) []T {
	// It fails only for an index that was not added.
	objects, _ := s.GetTypedIndexer().ByTypedIndex(index, cache.NewObjectName(namespace, name).String())
	slices.SortFunc(objects, func(a, b T) int { return strings.Compare(a.GetName(), b.GetName()) })
	return objects
}

// Index files each object under the given names in its namespace.
func (s *Store[T]) Index(index string, names func(T) []string) error {
	return s.AddTypedIndexers(cache.TypedIndexers[T]{index: func(object T) (keys []string, _ error) {
		for _, name := range names(object) {
			keys = append(keys, cache.NewObjectName(object.GetNamespace(), name).String())
		}
		return keys, nil
	}})
}

// OnChange calls touch with every state that an object is known to have been in,
// since a change may have moved it from one set to another.
func (s *Store[T]) OnChange(touch func(T)) error {
	return s.onEvent(func(old, current T) { touchBoth(old, current, touch) })
}

// OnEdit is OnChange without the updates that leave an object's spec, owners and deletion as they were.
func (s *Store[T]) OnEdit(touch func(T)) error {
	return s.onEvent(func(old, current T) {
		if Edited(old, current) {
			touchBoth(old, current, touch)
		}
	})
}

// Edited reports whether an object has come or gone, or differs in its spec, its owners or its deletion.
func Edited[T Object](old, current T) bool {
	var none T
	if old == none || current == none {
		return true
	}
	return old.GetUID() != current.GetUID() || old.GetGeneration() != current.GetGeneration() ||
		len(old.GetOwnerReferences()) != len(current.GetOwnerReferences()) || Present(old) != Present(current)
}

// OnPacedChange is OnChange that also gives touch how long the change may wait.
// Patience gets nil for a state in which there is no object.
func (s *Store[T]) OnPacedChange(patience func(old, current T) time.Duration, touch func(T, time.Duration)) error {
	return s.onEvent(func(old, current T) {
		delay := patience(old, current)
		touchBoth(old, current, func(object T) { touch(object, delay) })
	})
}

func touchBoth[T Object](old, current T, touch func(T)) {
	var none T
	if old != none {
		touch(old)
	}
	if current != none {
		touch(current)
	}
}

// onEvent gives handle nil as the old state of a new object, and as the current state of one that has gone.
func (s *Store[T]) onEvent(handle func(old, current T)) error {
	var none T
	_, err := s.AddTypedEventHandler(cache.TypedResourceEventHandlerFuncs[T]{
		AddFunc:    func(added T) { handle(none, added) },
		UpdateFunc: handle,
		// For a deletion that the watch missed, this is the tombstone's last known state.
		DeleteFunc: func(deleted cache.DeletedObject[T]) { handle(deleted.OptionalObj, none) },
	})
	return err
}
