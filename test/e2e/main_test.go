//go:build e2e

// Package e2e tests Quorate's promises on real nodes, with real systems. Quorate
// runs there from manifests/install.yaml and its own image.
package e2e

import (
	"context"
	"log"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

var local *cluster.Cluster

func TestMain(m *testing.M) {
	for version, source := range map[string]fetch.Source{"3": fetch.Helm, "4": fetch.Helm4} {
		var err error
		if helms[version], err = source(context.Background()); err != nil {
			log.Fatal(err)
		}
	}
	opts := cluster.Options{
		Kind:   cluster.Real,
		Audit:  true,
		Images: []image.Recipe{image.Etcd, image.ZooKeeper, image.Ceph},
	}
	opts.Images = append(opts.Images, image.Controller(framework.Root(), image.ControllerName))
	framework.Main(m, opts, func(ctx context.Context, c *cluster.Cluster) error {
		local = c
		return install(ctx, c)
	})
}

// env is a namespace on the real nodes. Tests run one after another, since they
// drain nodes and measure gaps in writes.
type env struct{ *framework.Env }

func start(t *testing.T) env {
	t.Helper()
	return env{framework.New(t, local)}
}

// long skips a test in the short part of the suite.
func long(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("not in the short suite")
	}
}

func (e env) etcdStatefulSet() string {
	return e.Read("test", "e2e", "testdata", "etcd-statefulset.yaml")
}

// plainEtcd runs that StatefulSet with only its apiVersion and kind changed,
// and its budget dropped.
func (e env) plainEtcd() framework.Pods {
	e.T.Helper()
	manifests, _, _ := strings.Cut(e.etcdStatefulSet(), "---\napiVersion: policy/v1")
	e.Apply(strings.Replace(manifests, "apps/v1\nkind: StatefulSet", "quorate.dev/v1alpha1\nkind: QuorumSet", 1))
	e.Settled("etcd")
	return e.Pods("etcd")
}

// write keeps clients writing. The returned function stops them, fails the test
// if a write was lost, and returns the longest gap.
func (e env) write(store load.Store, set string, members int) (finish func() time.Duration) {
	e.T.Helper()
	writer := load.Start(e.T.Context(), store, load.Hosts(set, e.Namespace, members)...)
	e.Must(writer.AwaitWrite(e.T.Context()))
	return func() time.Duration {
		e.T.Helper()
		gap, err := writer.Finish(e.T.Context())
		e.Must(err)
		e.T.Logf("%d writes acknowledged, none lost; longest gap %s", writer.Acknowledged(), gap.Round(time.Millisecond))
		return gap
	}
}

func (e env) expectOneDownAtMost(history *framework.History) {
	e.T.Helper()
	if down := history.MostDown(); down > 1 {
		e.T.Errorf("%d members were down at once", down)
	}
}

// expectNoOutage allows for an election after a leader's graceful stop.
func (e env) expectNoOutage(gap time.Duration) {
	e.T.Helper()
	if gap > 2500*time.Millisecond {
		e.T.Errorf("no write was acknowledged for %s", gap)
	}
}
