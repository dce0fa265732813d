//go:build e2e

package e2e

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

func TestProbeOfEtcd(t *testing.T) {
	long(t)
	e := start(t)
	e.managedEtcd()
	e.probeEachMoment("etcd", "etcd")
}

func TestProbeOfZooKeeper(t *testing.T) {
	long(t)
	startEnsemble(t, 3).probeEachMoment("zk", "zookeeper")
}

// probeEachMoment makes the recordings that the conformance tests play.
func (e env) probeEachMoment(set, system string) {
	e.Probe(set, system, "settled", "")
	before := e.Pods(set)
	e.Edit(set, given.Env("1"))
	e.AwaitReplaced(set, before)
	leader := e.Settled(set).Status.Leader
	e.Probe(set, system, "rolled", "")
	followers := slices.DeleteFunc(before.Names(), func(name string) bool { return name == leader })
	follower := e.Pods(set)[followers[0]]
	e.Cordon("-l", corev1.LabelTopologyZone+"="+e.Zone(follower))
	e.DeletePods(follower.Name)
	e.AwaitReason(set, v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy)
	e.Probe(set, system, "one-down", "")
}
