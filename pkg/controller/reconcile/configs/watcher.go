// Package configs follows the ConfigMaps and Secrets that sets restart on. It watches each
// by its name, and keeps only a digest of its data.
package configs

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/controller/core/restarton"
)

// Watcher has one goroutine for each object, however many sets name it.
type Watcher struct {
	kube kubernetes.Interface
	key  *Key

	mu      sync.Mutex
	start   func(*object)
	objects map[objectKey]*object
	named   map[cache.ObjectName][]restarton.ConfigRef
	running sync.WaitGroup
}

type objectKey struct {
	namespace string
	restarton.ConfigRef
}

type object struct {
	objectKey
	stop context.CancelFunc
	// These are guarded by the watcher's lock. Latest is nil before the first read.
	users  sets.Set[cache.ObjectName]
	latest *restarton.Config
}

// NewWatcher watches nothing yet.
func NewWatcher(kube kubernetes.Interface, key *Key) *Watcher {
	return &Watcher{
		kube:    kube,
		key:     key,
		objects: map[objectKey]*object{},
		named:   map[cache.ObjectName][]restarton.ConfigRef{},
	}
}

// Start has to come before Watch. The function that it returns waits, once ctx is done, for all watches to end.
func (w *Watcher) Start(ctx context.Context, wake func(cache.ObjectName)) (wait func()) {
	w.start = func(o *object) {
		ctx, stop := context.WithCancel(ctx)
		o.stop = stop
		f := &reader{source: sourceOf(w.kube, o.objectKey), key: w.key, seen: restarton.Config{ConfigRef: o.ConfigRef}}
		f.publish = func(config restarton.Config) { w.publish(o, config, wake) }
		w.running.Go(func() { f.run(ctx) })
	}
	return w.running.Wait
}

// Watch says which objects a set names now. Known is false until each has been read once.
func (w *Watcher) Watch(user cache.ObjectName, refs []restarton.ConfigRef) (configs []restarton.Config, known bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, ref := range w.named[user] {
		if o := w.objects[objectKey{user.Namespace, ref}]; !slices.Contains(refs, ref) && o.users.Delete(user).Len() == 0 {
			o.stop()
			delete(w.objects, o.objectKey)
		}
	}
	w.named[user] = refs
	if len(refs) == 0 {
		delete(w.named, user)
	}
	for _, ref := range refs {
		key := objectKey{user.Namespace, ref}
		if w.objects[key] == nil {
			w.objects[key] = &object{objectKey: key, users: sets.New[cache.ObjectName]()}
			w.start(w.objects[key])
		}
		w.objects[key].users.Insert(user)
		if latest := w.objects[key].latest; latest != nil {
			configs = append(configs, *latest)
		}
	}
	return configs, len(configs) == len(refs)
}

// publish wakes the sets that name an object, if there is news of it.
func (w *Watcher) publish(o *object, config restarton.Config, wake func(cache.ObjectName)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if o.latest == nil || *o.latest != config {
		o.latest = &config
		for user := range o.users {
			wake(user)
		}
	}
}
