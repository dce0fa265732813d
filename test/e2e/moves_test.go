//go:build e2e

package e2e

import (
	"maps"
	"slices"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

// mortalController takes the installed controllers' place, and is killed after every write and every call.
func (e env) mortalController() {
	e.suspendControllers()
	mortal := e.StartController(prober.Builtin(e.Kube.CoreV1(), nil, nil))
	mortal.Mortal.Store(true)
	e.T.Cleanup(func() { e.T.Logf("the controller was killed %d times", mortal.Deaths.Load()) })
}

// awaitSpread waits until the zones have so many members, the fullest first.
func (e env) awaitSpread(want ...int) {
	e.T.Helper()
	e.Eventually("the members are spread as expected", func() error {
		zones := map[string]int{}
		for _, m := range e.Settled("etcd").Status.Members {
			zones[m.Domain]++
		}
		counts := slices.Sorted(maps.Values(zones))
		slices.Reverse(counts)
		return framework.Unless(slices.Equal(counts, want) && maps.Equal(zones, e.Zones("etcd")), "they are in %v", zones)
	})
}

func TestEtcdIsRebalancedAndLeavesAZoneThoughTheControllerIsKilledAtEveryStep(t *testing.T) {
	long(t)
	e := start(t)
	names := e.managedEtcd(given.Replicas(5)).Names()
	e.mortalController()
	history := e.Watch("etcd")
	finish := e.write(load.NewEtcd(nil), "etcd", 5)
	zones := e.Zones("etcd")
	full := slices.DeleteFunc(slices.Sorted(maps.Keys(zones)), func(zone string) bool { return zones[zone] == 1 })
	for name, pod := range e.Pods("etcd") {
		if e.Zone(pod) == full[1] {
			e.Plugin("", "move", name, "--to", full[0], "--yes")
			break
		}
	}
	e.awaitSpread(3, 1, 1)
	t.Log(e.Plugin("", "rebalance", "etcd", "--yes"))
	e.awaitSpread(2, 2, 1)

	retired := e.Zones("etcd")["zone-c"]
	e.Edit("etcd", given.Domains("zone-a", "zone-b"), func(set *v1alpha1.QuorumSet) {
		set.Spec.Placement.Rebalance = v1alpha1.RebalanceAuto
	})
	e.awaitSpread(3, 2)
	now := e.expectEtcdAgrees(5)
	moves := 2 + retired
	if !slices.Equal(now, names) || e.Zones("etcd")["zone-c"] > 0 || len(e.AwaitCreated(history, moves)) != moves {
		t.Errorf("the members are %v in %v, and %v were created", now, e.Zones("etcd"), history.Created())
	}
	e.expectNoOutage(finish())
	e.expectOneDownAtMost(history)
}

func TestEtcdChangesItsStorageClassThoughTheControllerIsKilledAtEveryStep(t *testing.T) {
	long(t)
	e := start(t)
	names := e.managedEtcd().Names()
	e.mortalController()
	history := e.Watch("etcd")
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	replaceVolumes := given.Rotation(func(r *v1alpha1.RotationSpec) { r.Storage = v1alpha1.StorageReplace })
	e.Edit("etcd", given.Class("fixed"), replaceVolumes)
	now := e.expectEtcdAgrees(3)
	classes := e.Kubectl("get", "pvc", "-o", "jsonpath={..storageClassName}")
	if !slices.Equal(now, names) || classes != "fixed fixed fixed" || len(e.AwaitCreated(history, 3)) != 3 {
		t.Errorf("the members are %v with the classes %s, and %v were created", now, classes, history.Created())
	}
	e.expectNoOutage(finish())
	e.expectOneDownAtMost(history)
}
