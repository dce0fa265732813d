package integration

import (
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func (e *env) expectRecipe(set, name string) {
	e.T.Helper()
	if got := e.Get(set).Spec.Membership.Recipe; got == nil || got.Name != name {
		e.T.Errorf("%s has the recipe %v, want %s", set, got, name)
	}
}

func TestScyllaExampleFillsItsRacks(t *testing.T) {
	e := start(t)
	e.Apply(e.Read("manifests", "examples", "scylla.yaml"))
	e.Settled("scylla")
	e.AwaitBudget("scylla", 1)
	e.expectRecipe("scylla", "scylla")
	zones := map[string]string{"rack-1": "zone-a", "rack-2": "zone-b", "rack-3": "zone-c"}
	if used := e.Zones("scylla"); len(used) != len(zones) {
		t.Errorf("the members are in %v", used)
	}
	for name, pod := range e.Pods("scylla") {
		if rack := pod.Labels[v1alpha1.LabelDomain]; zones[rack] != e.Zone(pod) {
			t.Errorf("%s of %s is in %s", name, rack, e.Zone(pod))
		}
	}
}

func TestArangoDBExampleHasABudgetForEachRole(t *testing.T) {
	e := start(t)
	e.Apply(e.Read("manifests", "examples", "arangodb.yaml"))
	for _, role := range []string{"agent", "dbserver", "coordinator"} {
		e.Settled(role)
		e.AwaitBudget(role, 1)
		if zones := e.Zones(role); len(zones) != 3 {
			t.Errorf("%s is in %v", role, zones)
		}
	}
	e.expectRecipe("dbserver", "arangodb-dbserver")
}

// The default class waits for a first consumer, and helm --wait for every claim.
func TestEtcdExampleBindsItsBackupClaimBeforeTheFirstRun(t *testing.T) {
	e := start(t)
	e.Apply(e.Read("manifests", "examples", "etcd.yaml"))
	e.KubectlWait("pvc/etcd-backup", "--for=jsonpath={.status.phase}=Bound")
}
