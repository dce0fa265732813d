package integration

import (
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestClaimsThatDifferAreKeptOrWaitForTheirClass(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed)
	e.Edit("db", given.Class("absent"), given.Rotation(func(r *v1alpha1.RotationSpec) {
		r.Storage = v1alpha1.StorageKeep
	}))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionClaimsSized, v1alpha1.ReasonClaimsDiffer),
		`has StorageClass "zonal"`, "set rotation.storage to Replace")
	e.Settled("db")
	e.Edit("db", given.Rotation(func(r *v1alpha1.RotationSpec) { r.Storage = v1alpha1.StorageReplace }))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonReferenceMissing), `StorageClass "absent"`)
	e.ExpectRestarted("db", before)
}

func TestAutoRebalanceFillsANewZoneThoughTheControllerKeepsDying(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed, given.Domains("zone-a", "zone-b"))
	e.Mortal.Store(true)
	e.Edit("db", given.Domains("zone-a", "zone-b", "zone-c"),
		func(set *v1alpha1.QuorumSet) { set.Spec.Placement.Rebalance = v1alpha1.RebalanceAuto })
	e.expectMembers(before.Names()...)
	zones := e.Zones("db")
	moved := before.Restarted(e.Pods("db"))
	if len(zones) != 3 || len(moved) != 1 {
		t.Errorf("%v moved, and the members are in %v", moved, zones)
	}
}

func TestMemberWithNoClaimMovesByARestart(t *testing.T) {
	e := start(t)
	before := e.running(3, func(set *v1alpha1.QuorumSet) { set.Spec.VolumeClaimTemplates = nil })
	to := e.Zone(before["db-0"])
	e.expectText(e.Plugin("", "move", "db-1", "--to", to, "--dry-run"), "→ "+to+"  Move")
	e.expectText(e.TryPlugin("n\n", "move", "db-1", "--to", to).Err, "nothing was changed")
	e.Plugin("y\n", "move", "db-1", "--to", to)
	e.AwaitReplaced("db", framework.Pods{"db-1": before["db-1"]})
	e.ExpectRestarted("db", before, "db-1")
	if e.Zone(e.Pods("db")["db-1"]) != to {
		t.Errorf("the members are in %v", e.Zones("db"))
	}
}
