package reconcile_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	clocktesting "k8s.io/utils/clock/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

func other(i int) cache.ObjectName { return cache.NewObjectName("other", fmt.Sprint(i)) }

// crowdedFixture has a set with a rollout due, while other sets hold every turn.
func crowdedFixture(t *testing.T) *fixture.Fixture {
	t.Helper()
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	for i := range reconcile.MostTurns {
		f.TakenTurns()[other(i)] = given.Now.Add(pdb.EvictionPatience)
	}
	return f
}

func TestRolloutWaitsForItsTurn(t *testing.T) {
	for name, free := range map[string]func(*fixture.Fixture){
		"another set is gone": func(f *fixture.Fixture) { f.Forget(other(0)) },
		"the turns lapse": func(f *fixture.Fixture) {
			f.Clock = clocktesting.NewFakePassiveClock(given.Now.Add(pdb.EvictionPatience))
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := crowdedFixture(t)
			if calls, err := f.SyncOnce(); err != nil || f.Evicted != nil || slices.Contains(calls, "create pods") {
				t.Fatalf("with no turn it evicted %v and called %v, with error %v", f.Evicted, calls, err)
			}
			if got := f.Condition(v1alpha1.ConditionProgressing); got.Reason != string(v1alpha1.ReasonAwaitingTurn) {
				t.Errorf("Progressing is %+v", got)
			}
			free(f)
			f.Must(f.Sync(t.Context(), cache.ObjectName{}))
			if f.Queue.Len() != 1 || f.Turns().Crowded(cache.MetaObjectToName(f.Set)) {
				t.Errorf("%d sets were woken, and turns are held by %v", f.Queue.Len(), f.TakenTurns())
			}
		})
	}
}

func TestTurnIsHeldUntilKubernetesHasCountedTheEviction(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	if _, err := f.SyncOnce(); err != nil || len(f.Evicted) != 1 || len(f.TakenTurns()) != 1 {
		t.Fatalf("after evicting %v, turns are held by %v, with error %v", f.Evicted, f.TakenTurns(), err)
	}
	key := cache.MetaObjectToName(f.Set)
	gone := given.Facts("a b c,gone", nil, given.Env("1"))
	gone.Budget.Status.DisruptedPods = map[string]metav1.Time{"db-2": metav1.NewTime(given.Now)}
	f.Turns().Follow(key, plan.For(gone))
	if len(f.TakenTurns()) != 1 {
		t.Error("the turn was given up before the eviction was counted")
	}
	gone.Budget.Status.DisruptedPods = nil
	f.Turns().Follow(key, plan.For(gone))
	if len(f.TakenTurns()) != 0 {
		t.Error("the turn was kept after the eviction was counted")
	}
}

func TestTurnIsHeldForAnEvictionUnderSomebodyElsesBudget(t *testing.T) {
	f := crowdedFixture(t)
	gone := given.Facts("a b c,gone", nil, given.Env("1"))
	gone.Budget.Status.DisruptedPods = map[string]metav1.Time{"db-2": metav1.NewTime(given.Now)}
	gone.ForeignBudgets = append(gone.ForeignBudgets, gone.Budget)
	gone.Budget = nil
	f.Turns().Follow(other(0), plan.For(gone))
	if _, held := f.TakenTurns()[other(0)]; !held {
		t.Error("the turn was given up before the eviction was counted")
	}
}

func TestRolloutThatHasBegunGetsASpareTurn(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, given.Env("1")))
	key := cache.MetaObjectToName(f.Set)
	_, err := f.SyncOnce()
	f.Must(err)
	f.Turns().Follow(key, plan.For(given.Facts("a b c,new,gone", nil, given.Env("1"))))
	for i := range reconcile.MostTurns {
		f.TakenTurns()[other(i)] = given.Now.Add(pdb.EvictionPatience)
	}
	if _, held := f.TakenTurns()[key]; held || f.Turns().Crowded(key) {
		t.Errorf("between two restarts it holds a turn: %t, or would wait for one", held)
	}
	f.Turns().Follow(key, plan.For(given.Facts("a,new b,new c,new", nil, given.Env("1"))))
	if !f.Turns().Crowded(key) {
		t.Error("its next rollout would get a spare turn too")
	}
}

// Each retry would renew the turn, so enough such sets would stop every other rollout.
func TestSetThatCannotEvictGivesUpItsTurn(t *testing.T) {
	denied := apierrors.NewForbidden(schema.GroupResource{}, "db", errors.New("denied by a policy"))
	for name, obstruct := range map[string]func(*fixture.Fixture){
		"another budget is spent": func(f *fixture.Fixture) { f.EvictErr = apierrors.NewTooManyRequests("spent", 0) },
		"two budgets overlap": func(f *fixture.Fixture) {
			f.EvictErr = apierrors.NewInternalError(errors.New("more than one budget"))
		},
		"evictions are denied":  func(f *fixture.Fixture) { f.EvictErr = denied },
		"the roster is refused": func(f *fixture.Fixture) { f.FailPatches("configmaps", denied) },
	} {
		t.Run(name, func(t *testing.T) {
			f := crowdedFixture(t)
			key := cache.MetaObjectToName(f.Set)
			next := cache.NewObjectName("ns", "next")
			f.Forget(other(0))
			f.Turns().Await(next, false)
			obstruct(f)
			if _, err := f.SyncOnce(); err == nil {
				t.Fatal("the sync met no obstacle")
			}
			if !f.Turns().Crowded(key) || f.Turns().Crowded(next) {
				t.Errorf("the turn did not pass from %s to %s", key, next)
			}
		})
	}
}

func TestTurnOutlastsAnObservationButNotAHandOff(t *testing.T) {
	for name, c := range map[string]struct {
		members string
		age     time.Duration
		kept    bool
	}{
		"an observation": {"a,new b,new c,leader", 5 * time.Second, true},
		"a hand-off":     {"a,new b,new c,leader", 0, false},
		// This plan both calls the driver and waits for an observation.
		"a hand-off from a cordoned node": {"a,new b,new c,leader,cordoned", 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			facts := given.Facts(c.members, given.Static, given.Env("1"))
			facts.Observation.Ended = given.Now.Add(-c.age)
			f := fixture.New(t, facts)
			key := cache.MetaObjectToName(facts.Set)
			f.Prober = fixture.FixedView{Prober: f.Prober, View: facts.Observation}
			f.TakenTurns()[key] = given.Now.Add(pdb.EvictionPatience)
			f.Must(f.Sync(t.Context(), key))
			if _, kept := f.TakenTurns()[key]; kept != c.kept {
				t.Errorf("the turn is kept: %t, want %t", kept, c.kept)
			}
		})
	}
}

func TestRolloutsThatHaveBegunGoFirst(t *testing.T) {
	f := crowdedFixture(t)
	first := cache.NewObjectName("ns", "first")
	second := cache.NewObjectName("ns", "second")
	begun := cache.NewObjectName("ns", "begun")
	f.Turns().Await(first, false)
	f.Turns().Await(second, false)
	f.Turns().Await(begun, true)
	f.Turns().Await(first, false)
	f.Forget(other(0))
	f.Forget(other(1))
	var woken []string
	f.Turns().Pass(given.Now, func(key cache.ObjectName, after time.Duration) {
		woken = append(woken, fmt.Sprint(key.Name, " in ", after))
	})
	if want := []string{"begun in 0s", "first in 0s", " in 10s"}; !slices.Equal(woken, want) {
		t.Errorf("woken: %v, want %v", woken, want)
	}
}
