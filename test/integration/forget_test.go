package integration

import (
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

func TestForgetGivesAGuardItsBudgetBack(t *testing.T) {
	e := start(t)
	e.CreateStatefulSet(given.StatefulSet("db", 5))
	e.Plugin("", "guard", "db", "--profile", "etcd")
	e.Settled("db")
	e.expectText(e.TryPlugin("", "forget", "db-4", "--yes").Err, "scale it away first")
	e.expectText(e.TryPlugin("", "forget", "db-7", "--yes").Err, "nothing to forget")

	e.Kubectl("scale", "statefulset/db", "--replicas=3")
	e.Await("db", "has two absent voters", func(s *v1alpha1.QuorumSetStatus) bool { return len(s.AbsentVoters) == 2 })
	e.AwaitBudget("db", 0)
	e.expectText(e.Plugin("", "status", "db"), "Absent voter:", "kubectl quorate forget db-4 -n "+e.Namespace)
	e.expectText(e.TryPlugin("", "audit").Out, "AbsentVoters")
	e.expectText(e.TryPlugin("n\n", "forget", "db-4").Err, "nothing was changed")
	e.Plugin("y\n", "forget", "db-4")
	e.Plugin("", "forget", "pod/db-3", "--yes")
	e.AwaitBudget("db", 1)
}

func TestForgetLetsASetShrink(t *testing.T) {
	e := start(t)
	before := e.running(5, given.Profile("etcd"), given.DeleteClaimsWhenScaled)
	e.Kubectl("scale", "qs/db", "--replicas=3")
	e.expectText(e.TryPlugin("", "forget", "db-4").Err, "Claim data-db-4 is DELETED", "nothing was changed")
	e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonStillAVoter)
	e.ExpectRestarted("db", before)
	e.Plugin("", "forget", "db-4", "--yes")
	e.Plugin("", "forget", "db-3", "--yes")
	e.Settled("db")
	if pods := e.Pods("db"); len(pods) != 3 {
		t.Errorf("the set has %v", pods.Names())
	}
}
