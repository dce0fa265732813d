package integration

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func TestRolloutTakesOneMemberAtATime(t *testing.T) {
	e := start(t)
	e.running(5)
	history := e.Watch("db")
	e.Edit("db", given.Env("1"))
	e.Settled("db")
	e.expectRolled(history, "[db-4 db-3 db-2 db-1 db-0]")
}

func TestRolloutRacingEvictionsKeepsToTheBudget(t *testing.T) {
	e := start(t)
	e.running(3)
	history := e.Watch("db")
	for _, value := range []string{"1", "2", "3", "4", "5"} {
		e.Edit("db", given.Env(value))
		e.Eventually("an eviction gets through", func() error { return e.Evict("db-0") })
		e.Settled("db")
	}
	if history.MostDown() != 1 {
		t.Errorf("%d members were down at once", history.MostDown())
	}
}

func TestSecondEvictionIsRefused(t *testing.T) {
	e := start(t)
	e.running(3)
	e.setState(cluster.StateHold, "db-0")
	e.AwaitBudget("db", 1)
	e.Must(e.Evict("db-0"))
	if err := e.Evict("db-1"); !apierrors.IsTooManyRequests(err) {
		t.Errorf("the second eviction got %v", err)
	}
	e.setState("", "db-0")
}

func TestRevertReplacesOnlyTheBrokenPod(t *testing.T) {
	for _, state := range []string{cluster.StatePullError, cluster.StateCrashLoop} {
		t.Run(state, func(t *testing.T) {
			e := start(t)
			before := e.running(3)
			e.Edit("db", broken(state))
			e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy)
			e.Edit("db", mended)
			e.Settled("db")
			e.ExpectRestarted("db", before, "db-2")
		})
	}
}

func TestSetThatSparesNobodyStillRolls(t *testing.T) {
	e := start(t)
	before := e.running(2)
	history := e.Watch("db")
	e.Edit("db", given.Env("1"))
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-0", "db-1")
	if history.MostDown() != 1 {
		t.Errorf("%d members were down at once", history.MostDown())
	}
}

func TestPartitionAndOnDeleteChooseWhoUpdates(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.Edit("db", given.Env("1"), func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(2))}
	})
	if status := e.Settled("db").Status; status.UpdatedReplicas != 1 || status.CurrentReplicas != 2 {
		t.Errorf("status is %+v", status)
	}
	e.Edit("db", func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: "OnDelete"}
	})
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-2")
	e.DeletePods("db-0")
	e.AwaitReplaced("db", framework.Pods{"db-0": before["db-0"]})
	e.Await("db", "has two updated members", func(s *v1alpha1.QuorumSetStatus) bool { return s.UpdatedReplicas == 2 })
	e.ExpectRestarted("db", before, "db-0", "db-2")
}
