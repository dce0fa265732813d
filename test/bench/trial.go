package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

// trial is one controller on one number of sets, and what that cost.
type trial struct {
	Contender                            contender
	Sets, Members, Namespaces, Unrelated int
	Profiles                             string
	// Phases is how many of them are run.
	Phases int

	// Drivers is set for the trial of sets that are observed.
	Drivers bool
	// Webhook is set if the trial ends with the cost of other people's evictions.
	Webhook bool

	// Costs has one for each of the phases.
	Costs     []cost
	Rest      *rest
	Observed  *observed
	Admission *admissionCost
}

// phases are in order, and each makes a new generation. The first creates the sets.
var phases = []struct{ name, patch string }{
	{"create", ""},
	{"roll", `[{"op":"add","path":"/spec/template/spec/containers/0/env","value":[{"name":"EDIT","value":"1"}]}]`},
	{"label", `[{"op":"add","path":"/spec/template/metadata/labels/edit","value":"1"}]`},
}

const service = "members"

func namespace(i int) string { return fmt.Sprint("sets", i) }

// key deals the sets to the namespaces in turn.
func (t *trial) key(i int) cache.ObjectName {
	return cache.NewObjectName(namespace(i%t.Namespaces), fmt.Sprint("set", i))
}

func newSet(key cache.ObjectName, members int) *v1alpha1.QuorumSet {
	set := given.Set(key.Name, int32(members))
	set.Namespace = key.Namespace
	set.Spec.ServiceName = service
	set.Spec.VolumeClaimTemplates = nil
	set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(0))
	return set
}

func (t *trial) run(ctx context.Context, c *cluster.Cluster) error {
	s, err := starters[t.Contender](ctx, c)
	if err != nil {
		return err
	}
	if err := forEach(t.Namespaces, func(i int) error { return addNamespace(ctx, c, namespace(i)) }); err != nil {
		return err
	}
	warmUp := func(int) error { return s.create(ctx, newSet(cache.NewObjectName(namespace(0), "warm-up"), 0)) }
	if err := s.drive(ctx, 1, 1, warmUp); err != nil {
		return err
	}
	if t.Drivers {
		t.Observed, err = t.measureDrivers(ctx, c, s)
		return err
	}
	for i, phase := range phases[:t.Phases] {
		cost, err := t.measure(ctx, c, s, i, func(i int) error {
			if phase.patch == "" {
				return s.create(ctx, newSet(t.key(i), t.Members))
			}
			return s.patch(ctx, t.key(i), []byte(phase.patch))
		})
		t.Costs = append(t.Costs, cost)
		if err != nil {
			return err
		}
	}
	if t.Unrelated > 0 {
		t.Rest, err = measureRest(ctx, c, s, t.Unrelated)
	}
	if t.Webhook {
		t.Admission, err = t.measureAdmission(ctx, c, s)
	}
	return err
}

func addNamespace(ctx context.Context, c *cluster.Cluster, name string) error {
	core := c.Client.CoreV1()
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}},
		metav1.CreateOptions{})
	// With no selector the Service costs neither side any endpoints.
	_, serviceErr := core.Services(name).Create(ctx,
		&corev1.Service{
			ObjectMeta: metav1.ObjectMeta{Name: service},
			Spec:       corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone},
		},
		metav1.CreateOptions{})
	return errors.Join(err, serviceErr,
		wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
			_, err := core.ServiceAccounts(name).Get(ctx, "default", metav1.GetOptions{})
			return err == nil, nil
		}))
}

// forEach calls do n times, as a few clients would.
func forEach(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// drive acts on n sets, and returns once each has settled on the given generation.
func (s *subject) drive(ctx context.Context, n int, generation int64, act func(i int) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Hour)
	defer cancel()
	for _, process := range s.processes {
		go func(ctx context.Context) {
			select {
			case <-process.Done():
				cancel()
			case <-ctx.Done():
			}
		}(ctx)
	}
	version, err := s.version(ctx)
	if err != nil {
		return err
	}
	watcher, err := watchtools.NewRetryWatcherWithContext(ctx, version, &cache.ListWatch{WatchFuncWithContext: s.watch})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return forEach(n, act) })
	group.Go(func() error {
		settled := sets.New[string]()
		_, err := watchtools.UntilWithoutRetry(ctx, watcher, func(event watch.Event) (bool, error) {
			if set, ok := event.Object.(metav1.Object); ok && s.settled(event.Object) == generation {
				settled.Insert(set.GetName())
			}
			return len(settled) == n, nil
		})
		return err
	})
	return group.Wait()
}
