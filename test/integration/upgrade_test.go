package integration

import (
	"testing"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestUpgradeRestartsNoMember(t *testing.T) {
	t.Parallel()
	e := &env{Env: framework.New(t, local), system: &given.System{}}
	release := e.StartRelease()
	labelled := func(set *v1alpha1.QuorumSet) {
		set.Spec.VolumeClaimTemplates[0].Labels = map[string]string{"backup": "daily"}
	}
	e.Create(given.Set("settled", 3), given.Profile("etcd"), labelled, given.Task("backup", v1alpha1.TaskBackup, ""))
	e.Create(given.Set("db", 3))
	revision := e.Settled("settled").Status.UpdateRevision
	e.Settled("db")
	settled, history := e.Pods("settled"), e.Watch("db")

	// The release updates db-2, and evicts db-1, which stays terminating.
	e.setState(cluster.StateHold, "db-1")
	e.Edit("db", given.Env("1"))
	e.Eventually("the rollout is midway", func() error {
		return framework.Unless(e.Pods("db")["db-1"].DeletionTimestamp != nil, "db-1 has not been evicted")
	})
	e.Must(release.Kill())

	e.startController()
	e.setState("", "db-1")
	e.Settled("db")
	e.expectRolled(history, "[db-2 db-1 db-0]")
	// An edit that needs no restart shows that this controller has settled the set too.
	e.Edit("settled", func(set *v1alpha1.QuorumSet) { set.Spec.RevisionHistoryLimit = new(int32(5)) })
	if now := e.Settled("settled").Status.UpdateRevision; now != revision {
		t.Errorf("revision %s has become %s", revision, now)
	}
	e.ExpectRestarted("settled", settled)
}
