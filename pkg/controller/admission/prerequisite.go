package admission

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// prerequisite watches one object without which the policy or the webhook cannot work.
type prerequisite struct {
	// title is the object's kind and name, and absent is the fault while there is no such object.
	title, absent string
	factory       informers.SharedInformerFactory
	informer      cache.SharedIndexInformer
	// answered is closed once the first list has ended, in whatever way.
	answered chan struct{}

	mu sync.Mutex
	// denial says why the object cannot be listed.
	denial string
}

func newPrerequisite(
	kube kubernetes.Interface, kind string, name cache.ObjectName, pick func(informers.SharedInformerFactory) cache.SharedIndexInformer,
) *prerequisite {
	factory := informers.NewSharedInformerFactoryWithOptions(kube, 0, informers.WithNamespace(name.Namespace),
		informers.WithTweakListOptions(func(options *metav1.ListOptions) {
			options.FieldSelector = "metadata.name=" + name.Name
		}))
	title := kind + " " + name.String()
	return &prerequisite{
		title:    title,
		absent:   title + " is not installed",
		factory:  factory,
		informer: pick(factory),
		answered: make(chan struct{}),
	}
}

// state returns the fault, if there is one. Known is false while there is no telling.
func (p *prerequisite) state() (fault string, known bool) {
	if !p.informer.HasSynced() {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.denial, p.denial != ""
	}
	if len(p.informer.GetStore().ListKeys()) == 0 {
		return p.absent, true
	}
	return "", true
}

// prepare returns the function that watches.
// It calls learnt once the state is known, and edited for each later change of the object.
func (p *prerequisite) prepare(learnt, edited func()) (run func(context.Context), err error) {
	answer := sync.OnceFunc(func() { close(p.answered) })
	_, handlerErr := p.informer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(_ any, listed bool) {
			if !listed {
				edited()
			}
		},
		UpdateFunc: func(old, current any) {
			was, is := old.(metav1.Object), current.(metav1.Object)
			if was.GetUID() != is.GetUID() || was.GetGeneration() != is.GetGeneration() {
				edited()
			}
		},
		DeleteFunc: func(any) { edited() },
	})
	pause := wait.Backoff{Duration: 5 * time.Second, Factor: 2, Steps: 10, Cap: slowestRetry}
	onError := func(ctx context.Context, reflector *cache.Reflector, err error) {
		if !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
			answer()
			cache.DefaultWatchErrorHandler(ctx, reflector, err)
			return
		}
		p.deny(err)
		learnt()
		answer()
		// The informer would ask again twice a minute for ever.
		select {
		case <-time.After(pause.Step()):
		case <-ctx.Done():
		}
	}
	run = func(ctx context.Context) {
		defer p.factory.Shutdown()
		p.factory.StartWithContext(ctx)
		select {
		case <-p.informer.HasSyncedChecker().Done():
			learnt()
			answer()
		case <-ctx.Done():
		}
		<-ctx.Done()
	}
	return run, errors.Join(handlerErr, p.informer.SetWatchErrorHandlerWithContext(onError))
}

func (p *prerequisite) deny(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.denial = p.absent
	if apierrors.IsForbidden(err) {
		p.denial = fmt.Sprintf("the controller may not list %s; apply this release's roles", p.title)
	}
}
