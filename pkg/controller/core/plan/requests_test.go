package plan_test

import (
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/test/given"
)

func requesting(request member.Request, ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, ordinal := range ordinals {
			asked := request
			asked.Pod = given.Name(ordinal)
			f.Requests = append(f.Requests, &asked)
		}
	}
}

func evicting(ordinals ...int) func(*member.Facts) {
	return requesting(member.Request{Evicts: true}, ordinals...)
}

func deleting(ordinals ...int) func(*member.Facts) { return requesting(member.Request{}, ordinals...) }

// answeredAgo has the requests so far answered, and then nothing happen for a while.
func answeredAgo(d time.Duration) func(*member.Facts) {
	return steps(pass(d), func(f *member.Facts) { f.Requests = nil })
}

// deletedWhileDown has a delete admitted for a member that is down, and then comes up before it is carried out.
func deletedWhileDown(ordinal int) func(*member.Facts) {
	return func(f *member.Facts) {
		pod := f.Pods[given.Name(ordinal)]
		up := pod.DeepCopy()
		steps(crash(ordinal), deleting(ordinal), answeredAgo(time.Second))(f)
		f.Pods[pod.Name] = up
	}
}

// chartsBudget puts every pod under somebody else's budget, which allows so many evictions while all are Ready.
func chartsBudget(allowed int32) func(*member.Facts) {
	return func(f *member.Facts) {
		pods := int32(len(f.Pods))
		ready := int32(0)
		for _, pod := range f.Pods {
			if member.PodReady(pod) {
				ready++
			}
		}
		f.Budget = nil
		f.ForeignBudgets = []*policyv1.PodDisruptionBudget{{
			ObjectMeta: metav1.ObjectMeta{Name: "chart"},
			Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{}},
			Status: policyv1.PodDisruptionBudgetStatus{
				ExpectedPods:       pods,
				DesiredHealthy:     pods - allowed,
				CurrentHealthy:     ready,
				DisruptionsAllowed: max(0, allowed-pods+ready),
			},
		}}
	}
}

func suspended(f *member.Facts) {
	f.Set.Annotations = map[string]string{v1alpha1.AnnotationSuspended: "true"}
}

func TestRequests(t *testing.T) {
	loose := chartsBudget(5)
	hold := func(f *member.Facts) { f.Observation.Hold = "a shard has one copy" }
	oldView := func(f *member.Facts) { f.Observation.Ended = f.Now.Add(-3 * time.Second) }
	dryRun := func(ordinals ...int) func(*member.Facts) {
		return requesting(member.Request{Evicts: true, DryRun: true}, ordinals...)
	}
	run(t, []scenario{
		{"one of three can go", "a b c", nil, nil, evicting(0), "admit db-0; settled"},
		{"of two at once, one does", "a b c", nil, nil, steps(deleting(0), evicting(1)),
			"admit db-0; refuse db-1 (BudgetSpent); settled"},
		{"two of five do", "a b c a b", nil, nil, deleting(0, 1, 2),
			"admit db-0; admit db-1; refuse db-2 (BudgetSpent); settled"},
		{"a request that comes twice passes twice", "a b c", nil, nil, deleting(0, 0), "admit db-0; admit db-0; settled"},
		{"a grant counts before the pod shows it", "a b c", nil, nil,
			steps(deleting(0), answeredAgo(39*time.Second), deleting(1)), "refuse db-1 (BudgetSpent); settled"},
		{"until it lapses", "a b c", nil, nil, steps(deleting(0), answeredAgo(40*time.Second), deleting(1)),
			"admit db-1; settled"},
		{"a repeat renews it", "a b c", nil, nil,
			steps(deleting(0), answeredAgo(20*time.Second), deleting(0), answeredAgo(30*time.Second), deleting(1)),
			"refuse db-1 (BudgetSpent); settled"},
		{"it is for one pod", "a b c", nil, nil,
			steps(deleting(0), answeredAgo(time.Second), func(f *member.Facts) { f.Pods["db-0"].UID = "next" }, deleting(1)),
			"admit db-1; settled"},
		{"a repeat is judged again", "a b c", nil, nil, steps(deleting(0), answeredAgo(time.Second), crash(1), deleting(0)),
			"refuse db-0 (MemberUnhealthy); wait MemberUnhealthy"},
		{"also for one of members that are all ill", "a,unready b,unready c,unready", nil, nil, deleting(0, 0),
			"admit db-0; admit db-0; wait MemberUnhealthy"},
		{"a grant for a member that is down counts once it is up", "a b c", nil, nil, steps(deletedWhileDown(0), deleting(1)),
			"refuse db-1 (BudgetSpent); settled"},
		{"a rollout waits for a grant", "a b c", nil, given.Env("1"), deleting(0), "admit db-0; wait RollingOut"},
		{"a dry run spends nothing", "a b c", nil, nil, steps(dryRun(0, 1), answeredAgo(0), evicting(2)),
			"admit db-2; settled"},
		{"a member that is down can go", "a,down b,down c", nil, nil, deleting(0, 1, 2),
			"admit db-0; admit db-1; refuse db-2 (MemberUnhealthy); wait MemberUnhealthy"},
		{"one that is only unready is not down", "a,unready,wasReady,briefly b,unready,wasReady,briefly c", nil, nil,
			evicting(0, 1), "refuse db-0 (MemberUnhealthy); refuse db-1 (MemberUnhealthy); wait MemberUnhealthy"},
		{"but goes if it is the only one out", "a,unready,briefly b c", nil, nil, evicting(0),
			"admit db-0; wait MemberUnhealthy"},
		{"members that are all ill are deleted one at a time", "a,unready b,unready c,unready", nil, nil, deleting(0, 1),
			"admit db-0; refuse db-1 (MemberUnhealthy); wait MemberUnhealthy"},
		{"but none in a second domain", "a,gone b,unready,wasReady c a c", domains, nil,
			steps(pass(2*time.Minute), deleting(1)),
			"close budget; create db-0 in a (new); refuse db-1 (MemberUnhealthy); wait MemberUnhealthy"},
		{"a set that spares nobody allows a delete, and no eviction", "a b", nil, nil, steps(evicting(0), deleting(1)),
			"refuse db-0 (NoneSpare); admit db-1; settled"},
		{"a loose budget opens nothing", "a b c", nil, nil, steps(loose, evicting(0, 1)),
			"admit db-0; refuse db-1 (BudgetSpent); settled"},
		{"a tight one gets no grant", "a b c", nil, nil, steps(chartsBudget(0), evicting(0), deleting(1)),
			"refuse db-0 (BudgetSpent); admit db-1; settled"},
		{"a domain goes together", "a b c a b c", domains, nil, deleting(0, 3, 1),
			"admit db-0; admit db-3; refuse db-1 (BudgetSpent); settled"},
		{"a member that is Ready and cut off is out", "a,leader b c,lagging", given.Static, nil, steps(loose, evicting(1)),
			"refuse db-1 (MemberUnhealthy); wait MemberUnhealthy"},
		{"a server that works stays while another's probe has just failed", "a,unready b,unready,briefly c,leader",
			given.Static, nil, deleting(0), "refuse db-0 (MemberUnhealthy); wait MemberUnhealthy"},
		{"an old view answers nothing", "a,leader b c", given.Static, nil, steps(oldView, deleting(1)), "settled"},
		{"not even with a refusal", "a,leader b c,lagging", given.Static, nil, steps(oldView, deleting(1)),
			"wait MemberUnhealthy"},
		{"a hold refuses both", "a,leader b c", given.Static, nil, steps(loose, hold, evicting(1), deleting(2)),
			"close budget; refuse db-1 (ClusterUnhealthy); refuse db-2 (ClusterUnhealthy); wait ClusterUnhealthy"},
		{"the leader hands off first", "a,leader b c", given.Static, nil, evicting(0),
			"refuse db-0 (ChangingMembership); HandOff db-1; settled"},
		{"but not for a dry run", "a,leader b c", given.Static, nil, dryRun(0), "admit db-0; settled"},
		{"nor for a delete", "a,leader b c", given.Static, nil, deleting(0), "admit db-0; settled"},
		{"and goes if that keeps failing", "a,leader b c", given.Static, nil,
			steps(evicting(0), answeredAgo(time.Second), pass(30*time.Second), evicting(0), answeredAgo(5*time.Second),
				evicting(0)),
			"admit db-0; settled"},
		{"a pod that Quorate has yet to see waits", "a b c", nil, nil, requesting(member.Request{UID: "other"}, 0),
			"settled"},
		{"a pod that is no member passes", "a,down b c", nil, nil, evicting(7), "admit db-7; wait MemberUnhealthy"},
		{"a suspended set refuses nothing, and restarts nothing", "a b c", nil, given.Env("1"),
			steps(suspended, deleting(0, 1)), "admit db-0; admit db-1; wait Suspended"},
		{"not even a pod that has no node", "a b c,unschedulable,unbound", nil, nil, suspended, "wait Suspended"},
	})
}

func TestEvictionIsRefusedWhereTheBudgetWouldBeClosed(t *testing.T) {
	facts := given.Facts("a b c", nil, nil)
	facts.Claims["db-2"][0].DeletionTimestamp = new(metav1.NewTime(given.Now))
	steps(chartsBudget(1), evicting(0, 2), deleting(2))(&facts)
	want := "close budget; refuse db-0 (BudgetSpent); refuse db-2 (ClaimTerminating); admit db-2; stall ClaimTerminating"
	if got := transcript(passing(facts)); got != want {
		t.Errorf("\n got: %s\nwant: %s", got, want)
	}
}

func TestRefusalSaysWhoIsOutAndWhatToDo(t *testing.T) {
	facts := given.Facts("a b c,down", nil, nil)
	deleting(0)(&facts)
	message := passing(facts).Answers[0].Refusal.Message
	for _, part := range []string{
		"db-2 is not running", "kubectl quorate status db -n ns", "kubectl quorate force db-0 -n ns",
	} {
		if !strings.Contains(message, part) {
			t.Errorf("%q is missing from: %s", part, message)
		}
	}
}

func TestSuspendedSetHasNoBudget(t *testing.T) {
	facts := given.Facts("a b c", nil, nil)
	suspended(&facts)
	if !pdb.Withdrawn(passing(facts).Snapshot) {
		t.Error("the budget stays")
	}
}

func TestChartsMinimumIsNotReportedWhileItMissesARestartedPod(t *testing.T) {
	for least, degraded := range map[int32]bool{2: false, 3: true} {
		facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", 3))
		chartsBudget(0)(&facts)
		budget := facts.ForeignBudgets[0]
		budget.Spec.MinAvailable = new(intstr.FromInt32(least))
		budget.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: 2, CurrentHealthy: 2, DesiredHealthy: least}
		if got := passing(facts).Degraded; (got != nil) != degraded {
			t.Errorf("with a minimum of %d, the set is degraded for %v", least, got)
		}
	}
}

func TestChartsBudgetIsReportedOnlyIfItDoesHarm(t *testing.T) {
	for name, c := range map[string]struct {
		members  int32
		allowed  int32
		webhook  member.Protection
		degraded bool
	}{
		"one that suits":               {3, 1, member.Protection{Fault: "it is not installed"}, false},
		"a loose one":                  {3, 2, member.Protection{Works: true}, false},
		"a loose one, with no webhook": {3, 2, member.Protection{Fault: "it is not installed"}, true},
		"one that blocks every drain":  {3, 0, member.Protection{Works: true}, true},
		"as the policy does":           {2, 0, member.Protection{Works: true}, false},
	} {
		facts := guardedFacts(t, given.Guard("db"), all(), given.StatefulSet("db", c.members))
		facts.Admission.Webhook = c.webhook
		chartsBudget(c.allowed)(&facts)
		if got := passing(facts).Degraded; (got != nil) != c.degraded {
			t.Errorf("%s: the set is degraded for %v", name, got)
		}
	}
}

func TestEvictionOfMemberThatIsIllNeedsAWorkingPodBack(t *testing.T) {
	refused := member.ForTemplate.Stall(v1alpha1.ReasonTemplateRefused, "no such service account")
	facts := guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 5))
	steps(fallsIll(4), later(time.Minute), observed, evicting(4))(&facts)
	facts.Verdicts = map[member.Attempt]member.Verdict{}
	for _, trial := range plan.For(facts).Trials {
		facts.Verdicts[trial.Attempt] = member.Verdict{Objection: refused, Until: facts.Now.Add(time.Minute)}
	}
	if got := transcript(passing(facts)); !strings.Contains(got, "refuse db-4 (TemplateRefused)") {
		t.Error(got)
	}
}

func TestNoEvictionUntilTheNextPodIsKnown(t *testing.T) {
	for evicted, want := range map[string]string{
		"db-a-0": "refuse db-a-0 (StatefulSetUnobserved)",
		"db-b-0": "admit db-b-0",
	} {
		guard := given.Guard("db", "db-a", "db-b")
		facts := guardedFacts(t, guard, all(), given.StatefulSet("db-a", 3), given.StatefulSet("db-b", 2))
		guardowner.Of(facts).StatefulSets[0].Object.Generation = 2
		facts.Requests = []*member.Request{{Pod: evicted, Evicts: true}}
		if got := transcript(passing(facts)); !strings.Contains(got, want) {
			t.Errorf("\n got: %s\nwant: %s", got, want)
		}
	}
}

func TestNoAnswerOfTheDriverLetsADrainTakeOneOfTwo(t *testing.T) {
	run(t, []scenario{
		{"it is Ready, and said to be off the list", "a,leader b,unlisted", given.Static, nil,
			steps(chartsBudget(1), evicting(1)), "refuse db-1 (NoneSpare); wait MemberUnhealthy"},
	})
}

func TestDomainGoesOnlyWhileTwoOthersServe(t *testing.T) {
	run(t, []scenario{
		{"the members of the others have left", "a,sidecar b,leaving,gone c,leaving,gone",
			all(domains, given.DeleteClaimsWhenScaled), given.Replicas(1),
			evicting(0), "close budget; refuse db-0 (NoneSpare); wait MemberUnhealthy"},
	})
}

func TestNoRequestIsAdmittedBeforeALostRosterHasItsMembersBack(t *testing.T) {
	oneAtATime := func(set *v1alpha1.QuorumSet) { set.Spec.Disruption.Policy = v1alpha1.PolicyOneAtATime }
	facts := given.Facts("a b,gone c a b", oneAtATime, nil)
	facts.StoredRoster = nil
	deleting(0)(&facts)
	if got := transcript(passing(facts)); strings.Contains(got, "admit") {
		t.Error(got)
	}
}
