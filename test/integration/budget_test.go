package integration

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

// evictAtOnce asks for all the evictions at once, and lists those that were granted.
func (e *env) evictAtOnce(pods []string) []string {
	errs := make([]error, len(pods))
	var racing sync.WaitGroup
	for i, pod := range pods {
		racing.Go(func() { errs[i] = e.Evict(pod) })
	}
	racing.Wait()
	var granted []string
	for i, err := range errs {
		if err == nil {
			granted = append(granted, pods[i])
		}
	}
	return granted
}

func (e *env) budget() *policyv1.PodDisruptionBudget {
	e.T.Helper()
	budgets := e.Kube.PolicyV1().PodDisruptionBudgets(e.Namespace)
	budget, err := budgets.Get(e.T.Context(), "db-quorate", metav1.GetOptions{})
	e.Must(err)
	return budget
}

func TestRacingEvictionsKeepToThePolicy(t *testing.T) {
	for policy, spare := range map[v1alpha1.Policy]int32{v1alpha1.PolicyQuorum: 2, v1alpha1.PolicyOneAtATime: 1} {
		t.Run(string(policy), func(t *testing.T) {
			e := start(t)
			pods := e.running(5, given.Policy(policy)).Names()
			history := e.Watch("db")
			for range 10 {
				e.AwaitBudget("db", spare)
				before := e.Pods("db")
				granted := e.evictAtOnce(pods)
				maps.DeleteFunc(before, func(name string, _ *corev1.Pod) bool { return !slices.Contains(granted, name) })
				e.AwaitReplaced("db", before)
			}
			if down := history.MostDown(); down < 1 || down > int(spare) {
				t.Errorf("%d members were down at once, with %d to spare", down, spare)
			}
		})
	}
}

func TestWholeZoneDrainsWhileTheOthersAreRefused(t *testing.T) {
	e := start(t)
	pods := e.running(6, given.Policy(v1alpha1.PolicyDomain))
	names := pods.Names()
	history := e.Watch("db")
	zoneOf := func(name string) string { return pods[name].Labels[v1alpha1.LabelDomain] }
	for trial := range 30 {
		// Whoever wins the first race stays terminating, so its zone stays open.
		e.Settled("db")
		e.AwaitBudget("db", 1)
		e.setState(cluster.StateHold, names...)
		var granted []string
		e.Eventually("a whole zone is evicted", func() error {
			granted = e.evictAtOnce(names)
			return framework.Unless(len(granted) >= 2, "only %v went", granted)
		})
		if len(granted) != 2 || zoneOf(granted[0]) != zoneOf(granted[1]) {
			t.Fatalf("trial %d evicted %v", trial, granted)
		}
		// The zone recovers while evictions keep coming, there and elsewhere.
		e.setState("", names...)
		e.Eventually("the budget widens", func() error {
			e.evictAtOnce([]string{granted[0], names[trial%len(names)]})
			return framework.Unless(pdb.Excepted(e.budget()) != zoneOf(granted[0]), "it leaves out %s", zoneOf(granted[0]))
		})
		e.Eventually("every pod is back", func() error {
			now := e.Pods("db")
			someDown := slices.ContainsFunc(names, func(name string) bool { return !framework.Up(now[name]) })
			return framework.Unless(!someDown, "some are not")
		})
	}
	if zones := history.MostDomainsDown(); zones != 1 {
		t.Errorf("%d zones had members down at once", zones)
	}
}

func TestCrashingMemberIsEvictedAndAHealthyOneIsNot(t *testing.T) {
	e := start(t)
	e.running(3)
	e.setState(cluster.StateCrashLoop, "db-0")
	e.awaitHealthy(2)
	e.AwaitBudget("db", 0)
	e.expectRefused("db-1")
	e.Must(e.Evict("db-0"))
}

func TestSmallSetBlocksDrainsUnlessToldOtherwise(t *testing.T) {
	for size := int32(1); size <= 2; size++ {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			e := start(t)
			e.running(size)
			e.expectText(e.AwaitReason("db", v1alpha1.ConditionDrainable, v1alpha1.ReasonNoneSpare), "whenNoneSpare: Allow")
			e.AwaitBudget("db", 0)
			e.expectRefused("db-0")
			e.Edit("db", func(set *v1alpha1.QuorumSet) { set.Spec.Disruption.WhenNoneSpare = v1alpha1.NoneSpareAllow })
			e.AwaitBudget("db", 1)
			e.Must(e.Evict("db-0"))
		})
	}
}

func TestBudgetFollowsScaling(t *testing.T) {
	e := start(t)
	e.running(3)
	expect := func(want int) {
		t.Helper()
		if got := e.budget().Spec.MinAvailable.IntValue(); got != want {
			t.Errorf("minAvailable is %d, want %d", got, want)
		}
	}
	e.Edit("db", given.Replicas(5))
	e.Settled("db")
	expect(3)
	e.setState(cluster.StateHold, "db-4")
	e.Edit("db", given.Replicas(3))
	e.awaitHealthy(4)
	expect(3)
	e.setState("", "db-4")
	e.Settled("db")
	expect(2)
}

func TestBudgetIsRepaired(t *testing.T) {
	e := start(t)
	e.running(3)
	want := e.budget().Spec.String()
	for _, damage := range [][]string{
		{"patch", "--type=merge", "-p", `{"spec":{"minAvailable":null,"maxUnavailable":"100%"}}`},
		{"patch", "--type=merge", "-p", `{"spec":{"selector":{"matchLabels":{"other":"pods"}}}}`},
		{"patch", "--type=merge", "-p", `{"metadata":{"labels":null},"spec":{"minAvailable":0}}`},
		{"patch", "--type=merge", "-p", `{"metadata":{"ownerReferences":null}}`},
		{"delete"},
	} {
		e.Kubectl(append(damage, "pdb/db-quorate")...)
		e.Eventually("the budget is repaired", func() error {
			got, err := e.Kube.PolicyV1().PodDisruptionBudgets(e.Namespace).Get(t.Context(), "db-quorate", metav1.GetOptions{})
			return framework.Unless(err == nil && got.Spec.String() == want && len(got.OwnerReferences) == 1,
				"it is %v, %v", got, err)
		})
	}
}

func TestBudgetGivesWayToSomeoneElses(t *testing.T) {
	e := start(t)
	before := e.running(3)
	history := e.Watch("db")
	e.Kubectl("create", "pdb", "theirs", "--selector=app=db", "--max-unavailable=3")
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonCompetingBudget),
		"delete PodDisruptionBudget theirs")
	e.Edit("db", given.Env("1"))
	e.Settled("db")
	e.ExpectRestarted("db", before, before.Names()...)
	if history.MostDown() != 1 {
		t.Errorf("%d members were down at once", history.MostDown())
	}
	e.Kubectl("delete", "pdb", "theirs")
	e.AwaitBudget("db", 1)
}
