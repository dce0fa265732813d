package controller

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	clocktesting "k8s.io/utils/clock/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/plan"
	"quorate.dev/quorate/test/given"
)

func other(i int) cache.ObjectName { return cache.NewObjectName("other", fmt.Sprint(i)) }

// crowdedFixture has a set with a rollout due, while other sets hold every turn.
func crowdedFixture(t *testing.T) *fixture {
	t.Helper()
	f := newFixture(t, given.Facts("a b c", nil, given.Env("1")))
	for i := range mostTurns {
		f.turns.held[other(i)] = given.Now.Add(plan.EvictionHold)
	}
	return f
}

func TestRolloutWaitsForItsTurn(t *testing.T) {
	for name, free := range map[string]func(*fixture){
		"another set is gone": func(f *fixture) { f.forget(other(0)) },
		"the turns lapse":     func(f *fixture) { f.Clock = clocktesting.NewFakePassiveClock(given.Now.Add(plan.EvictionHold)) },
	} {
		t.Run(name, func(t *testing.T) {
			f := crowdedFixture(t)
			if calls, err := f.sync(); err != nil || f.evicted != nil || slices.Contains(calls, "create pods") {
				t.Fatalf("with no turn it evicted %v and called %v, with error %v", f.evicted, calls, err)
			}
			if got := f.condition(v1alpha1.ConditionProgressing); got.Reason != string(v1alpha1.ReasonAwaitingTurn) {
				t.Errorf("Progressing is %+v", got)
			}
			free(f)
			f.must(f.syncSet(t.Context(), cache.ObjectName{}))
			if f.queue.Len() != 1 || f.turns.crowded(cache.MetaObjectToName(f.set)) {
				t.Errorf("%d sets were woken, and turns are held by %v", f.queue.Len(), f.turns.held)
			}
		})
	}
}

func TestTurnIsHeldUntilKubernetesHasCountedTheEviction(t *testing.T) {
	f := newFixture(t, given.Facts("a b c", nil, given.Env("1")))
	if _, err := f.sync(); err != nil || len(f.evicted) != 1 || len(f.turns.held) != 1 {
		t.Fatalf("after evicting %v, turns are held by %v, with error %v", f.evicted, f.turns.held, err)
	}
	key, gone := cache.MetaObjectToName(f.set), given.Facts("a b c,gone", nil, given.Env("1"))
	gone.Budget.Status.DisruptedPods = map[string]metav1.Time{"db-2": metav1.NewTime(given.Now)}
	if f.turns.follow(key, plan.For(gone)); len(f.turns.held) != 1 {
		t.Error("the turn was given up before the eviction was counted")
	}
	gone.Budget.Status.DisruptedPods = nil
	if f.turns.follow(key, plan.For(gone)); len(f.turns.held) != 0 {
		t.Error("the turn was kept after the eviction was counted")
	}
}

func TestRolloutsThatHaveBegunGoFirst(t *testing.T) {
	f := crowdedFixture(t)
	first, second, begun := cache.NewObjectName("ns", "first"), cache.NewObjectName("ns", "second"), cache.NewObjectName("ns", "begun")
	f.turns.await(first, false)
	f.turns.await(second, false)
	f.turns.await(begun, true)
	f.turns.await(first, false)
	f.forget(other(0))
	f.forget(other(1))
	var woken []string
	f.turns.pass(given.Now, func(key cache.ObjectName, after time.Duration) {
		woken = append(woken, fmt.Sprint(key.Name, " in ", after))
	})
	if want := []string{"begun in 0s", "first in 0s", " in 10s"}; !slices.Equal(woken, want) {
		t.Errorf("woken: %v, want %v", woken, want)
	}
}
