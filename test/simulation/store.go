package simulation

import (
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Object is an API object. Once stored it is never changed.
type Object interface {
	metav1.Object
	runtime.Object
}

// Change is one event of a watch.
type Change struct {
	Object  Object
	Deleted bool
}

// table holds the objects of one kind, and every change to them.
type table[T Object] struct {
	w     *world
	items map[string]T
	// all holds the items by name, since the order of a map would spoil a replay.
	all []T
	log []Change
	// cached is what the controller has been shown.
	cached *view[T]
}

func newTable[T Object](w *world) *table[T] {
	t := &table[T]{w: w, items: map[string]T{}}
	t.cached = t.view()
	w.watches = append(w.watches, func() []move {
		if w.subject == nil || !t.cached.behind() {
			return nil
		}
		return []move{func() {
			for more := true; more; more = t.cached.behind() && w.chance(70) {
				w.show(t.cached.advance())
			}
		}}
	})
	w.lists = append(w.lists, func() {
		for t.cached.behind() {
			t.cached.advance()
		}
		listed := slices.SortedFunc(slices.Values(t.all), func(a, b T) int { return versionOf(a) - versionOf(b) })
		for _, item := range listed {
			w.show(Change{Object: item})
		}
	})
	return t
}

func clone[T Object](item T) T {
	copied, _ := item.DeepCopyObject().(T)
	return copied
}

func versionOf(item metav1.Object) int {
	version, _ := strconv.Atoi(item.GetResourceVersion())
	return version
}

func (t *table[T]) record(item T, deleted bool) T {
	t.w.version++
	item.SetResourceVersion(strconv.Itoa(t.w.version))
	t.items[item.GetName()] = item
	if deleted {
		delete(t.items, item.GetName())
	}
	t.all = nil
	for _, name := range slices.Sorted(maps.Keys(t.items)) {
		t.all = append(t.all, t.items[name])
	}
	t.log = append(t.log, Change{item, deleted})
	return item
}

func (t *table[T]) add(item T) T {
	item.SetUID(types.UID("uid-" + strconv.Itoa(t.w.version)))
	item.SetGeneration(1)
	item.SetCreationTimestamp(metav1.NewTime(t.w.now()).Rfc3339Copy())
	return t.record(item, false)
}

func (t *table[T]) edit(name string, change func(T)) T {
	item := clone(t.items[name])
	change(item)
	return t.record(item, false)
}

func (t *table[T]) remove(name string) { t.record(clone(t.items[name]), true) }

// view is a cache of a table, which lags.
type view[T Object] struct {
	of    *table[T]
	items map[string]T
	next  int
	// version is that of the last change shown.
	version int
}

func (t *table[T]) view() *view[T] { return &view[T]{of: t, items: map[string]T{}} }

func (v *view[T]) behind() bool { return v.next < len(v.of.log) }

func (v *view[T]) advance() Change {
	change := v.of.log[v.next]
	v.next++
	v.version = versionOf(change.Object)
	v.items[change.Object.GetName()], _ = change.Object.(T)
	if change.Deleted {
		delete(v.items, change.Object.GetName())
	}
	return change
}
