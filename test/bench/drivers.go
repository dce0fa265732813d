package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

const (
	standInPort = 18080
	// restLasts is three of the longest pauses between observations. It takes two for them to get that long.
	restLasts = 30 * time.Second
)

// recipe is a membership that asks the stand-ins.
var recipe = fmt.Sprintf(`{"recipe":{"inline":{"port":%d,"requests":{"status":{"path":"/"}},`+
	`"member":{"unhealthy":[{"if":"!status.body.serving","why":"it says so"}],"leader":"status.body.leader"}}}}`,
	standInPort)

// observed is what drivers cost while a tenth of the sets never answer.
type observed struct {
	// Calm and BesideHung are the seconds in which the other sets take an edit, which needs a new observation of each.
	Calm, BesideHung float64
	// The rest is measured while nothing changes.
	Cores, MiB, DialsASecond float64
	Open                     int64
}

// standIns answer for all members, each on its pod's address.
type standIns struct {
	hang                atomic.Bool
	dials, opened, hung atomic.Int64
}

func (t *trial) measureDrivers(ctx context.Context, c *cluster.Cluster, s *subject) (*observed, error) {
	create := func(i int) error { return s.create(ctx, newSet(t.key(i), t.Members)) }
	if err := s.drive(ctx, t.Sets, 1, create); err != nil {
		return nil, err
	}
	answering := t.Sets * 9 / 10
	hung := sets.New[string]()
	for i := answering; i < t.Sets; i++ {
		hung.Insert(t.key(i).Name)
	}
	var members standIns
	pods, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(ctx,
		metav1.ListOptions{LabelSelector: v1alpha1.LabelSet})
	if err != nil {
		return nil, err
	}
	if err := members.listen(ctx, pods.Items, hung); err != nil {
		return nil, err
	}
	generation := int64(1)
	edit := func(n int, field, value string) (float64, error) {
		generation++
		began := time.Now()
		patch := fmt.Appendf(nil, `[{"op":"add","path":"/spec/%s","value":%s}]`, field, value)
		err := s.drive(ctx, n, generation, func(i int) error { return s.patch(ctx, t.key(i), patch) })
		return time.Since(began).Seconds(), err
	}
	var o observed
	if _, err = edit(t.Sets, "membership", recipe); err != nil {
		return nil, err
	}
	if o.Calm, err = edit(answering, "revisionHistoryLimit", "5"); err != nil {
		return nil, err
	}
	members.hang.Store(true)
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return members.hung.Load() == int64(len(hung)*t.Members), nil
	}); err != nil {
		return nil, err
	}
	if o.BesideHung, err = edit(answering, "revisionHistoryLimit", "6"); err != nil {
		return nil, err
	}
	return &o, members.atRest(s, &o)
}

func (m *standIns) atRest(s *subject, o *observed) error {
	time.Sleep(restLasts)
	before, err := usageOf(s.quorate.process)
	dials := m.dials.Load()
	for range int(restLasts / time.Second) {
		time.Sleep(time.Second)
		o.Open = max(o.Open, m.opened.Load())
	}
	after, afterErr := usageOf(s.quorate.process)
	o.Cores = (after.cpu - before.cpu) / restLasts.Seconds()
	o.MiB = after.residentMiB
	o.DialsASecond = float64(m.dials.Load()-dials) / restLasts.Seconds()
	return errors.Join(err, afterErr)
}

// listen serves until the process ends.
func (m *standIns) listen(ctx context.Context, pods []corev1.Pod, hung sets.Set[string]) error {
	for _, pod := range pods {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(pod.Status.PodIP, ":", standInPort))
		if err != nil {
			return err
		}
		hangs := hung.Has(pod.Labels[v1alpha1.LabelSet])
		leads := v1alpha1.Ordinal(pod.Name) == 0
		noteHung := sync.OnceFunc(func() { m.hung.Add(1) })
		server := &http.Server{ReadHeaderTimeout: time.Minute, ConnState: m.count,
			Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if hangs && m.hang.Load() {
					noteHung()
					<-r.Context().Done()
				}
				fmt.Fprintf(w, `{"serving":true,"leader":%t}`, leads)
			})}
		go func() { _ = server.Serve(listener) }() // It never stops.
	}
	return nil
}

func (m *standIns) count(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		m.dials.Add(1)
		m.opened.Add(1)
	case http.StateClosed:
		m.opened.Add(-1)
	}
}
