//go:build e2e

package e2e

import (
	"testing"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

func TestLiveEtcdIsAdoptedRolledAndReleased(t *testing.T) {
	e := start(t)
	e.Apply(e.etcdStatefulSet())
	rolledOut := func() { e.Kubectl("rollout", "status", "statefulset/etcd", "--timeout", framework.Patience.String()) }
	rolledOut()
	e.Kubectl("annotate", "statefulset/etcd", "quorate.dev/spec={profile: etcd, membership: {etcd: {}}}")
	before := e.Pods("etcd")
	history := e.Watch("etcd")
	finish := e.write(load.NewEtcd(nil), "etcd", 3)

	e.Plugin("", "adopt", "statefulset/etcd", "--yes")
	t.Log(e.Plugin("", "status", "etcd", "--watch"))
	e.ExpectRestarted("etcd", before)

	e.Edit("etcd", given.Env("1"))
	t.Log(e.Plugin("", "status", "etcd", "--watch"))
	e.ExpectRestarted("etcd", before, before.Names()...)

	before = e.Pods("etcd")
	e.Plugin("", "release", "etcd", "--yes")
	rolledOut()
	e.expectNoOutage(finish())
	e.ExpectRestarted("etcd", before)
	e.expectOneDownAtMost(history)
}
