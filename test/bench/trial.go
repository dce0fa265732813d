package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"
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

	Create, Roll cost
	Rest         *rest
}

// cost is that of one phase. Writes and dry runs are per set.
type cost struct {
	Wall, CPU, MiB, Writes, DryRuns float64
	// Calls counts the writes by verb and resource.
	Calls map[string]int
}

const service = "members"

func namespace(i int) string { return fmt.Sprint("sets", i) }

// key deals the sets to the namespaces in turn.
func (t *trial) key(i int) cache.ObjectName {
	return cache.NewObjectName(namespace(i%max(t.Namespaces, 1)), fmt.Sprint("set", i))
}

func newSet(key cache.ObjectName, members int) *v1alpha1.QuorumSet {
	set := given.Set(key.Name, int32(members))
	set.Namespace = key.Namespace
	set.Spec.ServiceName, set.Spec.VolumeClaimTemplates, set.Spec.Template.Spec.TerminationGracePeriodSeconds = service, nil, new(int64(0))
	return set
}

func (t *trial) run(ctx context.Context, c *cluster.Cluster) (err error) {
	var s *subject
	if t.Contender == quorate {
		s, err = startQuorate(ctx, c)
	} else {
		s, err = startBaseline(c, t.Contender)
	}
	if err != nil {
		return err
	}
	if err := forEach(max(t.Namespaces, 1), func(i int) error { return addNamespace(ctx, c, namespace(i)) }); err != nil {
		return err
	}
	if err := s.drive(ctx, 1, 1, func(int) error { return s.create(ctx, newSet(cache.NewObjectName(namespace(0), "warm-up"), 0)) }); err != nil {
		return err
	}
	if t.Create, err = t.measure(ctx, c, s, 1, func(i int) error { return s.create(ctx, newSet(t.key(i), t.Members)) }); err != nil {
		return err
	}
	edit := []byte(`[{"op":"add","path":"/spec/template/spec/containers/0/env","value":[{"name":"EDIT","value":"1"}]}]`)
	if t.Roll, err = t.measure(ctx, c, s, 2, func(i int) error { return s.patch(ctx, t.key(i), edit) }); err != nil || t.Unrelated == 0 {
		return err
	}
	t.Rest, err = measureRest(ctx, c, s, t.Unrelated)
	return err
}

func addNamespace(ctx context.Context, c *cluster.Cluster, name string) error {
	core := c.Client.CoreV1()
	_, err := core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	// With no selector the Service costs neither side any endpoints.
	_, serviceErr := core.Services(name).Create(ctx,
		&corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: service}, Spec: corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone}}, metav1.CreateOptions{})
	return errors.Join(err, serviceErr, wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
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
			if set, ok := event.Object.(metav1.Object); ok && set.GetGeneration() == generation && s.settled(event.Object) {
				settled.Insert(set.GetName())
			}
			return len(settled) == n, nil
		})
		return err
	})
	return group.Wait()
}

func (t *trial) measure(ctx context.Context, c *cluster.Cluster, s *subject, generation int64, act func(i int) error) (cost, error) {
	audit, err := c.Audit(s.agent)
	before, usageErr := s.usage()
	// This resets the kernel's record of the process's peak memory.
	if err = errors.Join(err, usageErr, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.Pid), []byte("5"), 0)); err != nil {
		return cost{}, err
	}
	stopProfile := t.profile(ctx, c, s, phases[generation-1].name)
	began := time.Now()
	err = s.drive(ctx, t.Sets, generation, act)
	wall := time.Since(began)
	after, usageErr := s.usage()
	calls, auditErr := audit()
	result := cost{Wall: wall.Seconds(), CPU: after.cpu - before.cpu, MiB: after.peakMiB, Calls: map[string]int{}}
	for _, call := range calls {
		switch {
		case call.Object.Resource == "events" || slices.Contains([]string{"get", "list", "watch"}, call.Verb):
		case strings.Contains(call.RequestURI, "dryRun="):
			result.DryRuns += 1 / float64(t.Sets)
		default:
			result.Writes += 1 / float64(t.Sets)
			result.Calls[strings.TrimSuffix(call.Verb+" "+call.Object.Resource+"/"+call.Object.Subresource, "/")]++
		}
	}
	return result, errors.Join(err, usageErr, auditErr, stopProfile())
}

type usage struct{ cpu, peakMiB, residentMiB float64 }

func (s *subject) usage() (usage, error) {
	process, err := procfs.NewProc(s.Pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	status, statusErr := process.NewStatus()
	return usage{stat.CPUTime(), float64(status.VmHWM) / (1 << 20), float64(status.VmRSS) / (1 << 20)}, errors.Join(err, statusErr)
}
