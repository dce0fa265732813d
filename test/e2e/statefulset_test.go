//go:build e2e

package e2e

import (
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

// changeDuringDrain drains etcd-0 while its zone has no other node to offer,
// changes the template, and gives the zone back once the change has had its effect.
func (e env) changeDuringDrain(change, tookEffect, finished func()) (mostDown int, gap time.Duration) {
	e.T.Helper()
	first := e.Pods("etcd")["etcd-0"]
	history := e.Watch("etcd")
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	uncordon := e.Cordon("-l", corev1.LabelTopologyZone+"="+e.Zone(first))
	e.Kubectl("drain", first.Spec.NodeName, "--pod-selector", "apps.kubernetes.io/pod-index=0")
	change()
	tookEffect()
	uncordon()
	finished()
	return history.MostDown(), finish()
}

func TestChangeDuringADrainKeepsQuorum(t *testing.T) {
	e := start(t)
	before := e.plainEtcd()
	got := e.Zones("etcd")
	want := map[string]int{"zone-a": 1, "zone-b": 1, "zone-c": 1}
	if !maps.Equal(got, want) {
		t.Fatalf("members by zone: %v", got)
	}
	mostDown, _ := e.changeDuringDrain(
		func() { e.Edit("etcd", given.Env("1")) },
		func() { e.AwaitReason("etcd", v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy) },
		func() { e.Settled("etcd") })
	if mostDown != 1 {
		t.Errorf("%d members were down at once", mostDown)
	}
	e.ExpectRestarted("etcd", before, "etcd-0", "etcd-1", "etcd-2")
}

// This is the control: the same steps must be able to show an outage.
func TestChangeDuringADrainStopsAStatefulSet(t *testing.T) {
	e := start(t)
	e.Apply(e.etcdStatefulSet())
	rolledOut := func() { e.Kubectl("rollout", "status", "statefulset/etcd", "--timeout", framework.Patience.String()) }
	rolledOut()
	last := framework.Pods{"etcd-2": e.Pods("etcd")["etcd-2"]}
	mostDown, gap := e.changeDuringDrain(
		func() { e.Kubectl("set", "env", "statefulset/etcd", "EDIT=1") },
		func() { e.AwaitReplaced("etcd", last) },
		rolledOut)
	if mostDown < 2 {
		t.Errorf("%d members were down at once and the longest gap was %s; want an outage", mostDown, gap)
	}
}

func TestRevertRepairsABadImage(t *testing.T) {
	e := start(t)
	before := e.plainEtcd()
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	e.Edit("etcd", given.Image("quorate.local/etcd:missing"))
	t.Log(e.AwaitReason("etcd", v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy))
	e.Edit("etcd", given.Image("quorate.local/etcd:3.6.17"))
	e.Settled("etcd")
	finish()
	e.ExpectRestarted("etcd", before, "etcd-2")
}

func TestPodsDeletedTogetherReturnOnTheirVolumes(t *testing.T) {
	long(t)
	e := start(t)
	before := e.plainEtcd()
	e.Edit("etcd", func(set *v1alpha1.QuorumSet) { set.Spec.PodManagementPolicy = "OrderedReady" })
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	e.Kubectl("delete", "pods", "--all", "--wait=false")
	e.AwaitReplaced("etcd", before)
	finish()
}
