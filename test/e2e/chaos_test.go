//go:build e2e

package e2e

import (
	"context"
	"slices"
	"testing"
	"time"

	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/internal/chaos"
	"quorate.dev/quorate/test/load"
)

// mostOrdinals allows for five members, and for some that are on their way out.
const mostOrdinals = 7

func TestChaos(t *testing.T) {
	long(t)
	e := start(t)
	etcd := load.NewEtcd(nil)
	hosts := load.Hosts("etcd", e.Namespace, mostOrdinals)
	system := chaos.System{Name: "etcd", Workload: "statefulset/etcd"}
	if chaos.Guarded(t) {
		e.runningStatefulSet().guardEtcd()
	} else {
		e.managedEtcd(given.DeleteClaimsWhenScaled)
		system.Workload = "quorumset/etcd"
		system.Scales = true
		system.Voters = votersOf(etcd, hosts)
	}
	c := chaos.Start(e.Env, system)
	finishAccesses := load.Contend(t.Context(), etcd, hosts)

	finish := e.write(etcd, "etcd", mostOrdinals)
	c.Run(*chaos.Lasts/3, chaos.ControllerFaults...)
	e.expectNoOutage(finish())

	finish = e.write(etcd, "etcd", mostOrdinals)
	c.Run(*chaos.Lasts*2/3, chaos.AllFaults...)
	e.expectEtcdAgrees(c.Size)
	finish()
	c.ExpectTimeline()

	accesses := finishAccesses()
	e.Must(load.CheckLinearizable(accesses))
	answered := slices.DeleteFunc(accesses, func(a load.Access) bool { return a.Failed })
	t.Logf("%d answered accesses are linearizable", len(answered))
	if len(answered) == 0 {
		t.Error("that shows nothing")
	}
}

// votersOf gives etcd's own list, from the first member that has a quorum.
func votersOf(etcd load.Etcd, hosts []string) func(context.Context) ([]string, error) {
	return func(ctx context.Context) (voters []string, err error) {
		for _, host := range hosts {
			asking, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
			voters, err = etcd.Voters(asking, host)
			cancel()
			if err == nil {
				break
			}
		}
		return voters, err
	}
}
