//go:build e2e

package e2e

import (
	"testing"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

func TestUpgradeFinishesARolloutOfEtcd(t *testing.T) {
	long(t)
	for _, release := range framework.Releases {
		t.Run(string(release), func(t *testing.T) { upgradeInARolloutOfEtcd(t, release) })
	}
}

func upgradeInARolloutOfEtcd(t *testing.T, from framework.Release) {
	e := start(t)
	e.suspendControllers()
	release := e.StartRelease(from)
	before := e.managedEtcd()
	history := e.Watch("etcd")
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	e.Edit("etcd", given.Env("1"))
	e.AwaitCreated(history, 1)
	e.Must(release.Kill())

	e.spawn("upgraded")
	e.Settled("etcd")
	e.expectNoOutage(finish())
	e.ExpectRestarted("etcd", before, before.Names()...)
	e.expectOneDownAtMost(history)
	if len(e.AwaitCreated(history, 3)) != 3 {
		t.Errorf("created %v", history.Created())
	}
}
