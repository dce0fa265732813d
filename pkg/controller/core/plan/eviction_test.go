package plan_test

import (
	"errors"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/test/given"
)

// allowedWhen is how many evictions the budget allows, on an API server that has the given objection to every pod.
func allowedWhen(facts member.Facts, objection *member.Wait) int {
	cluster := preview.New(facts)
	cluster.Check = func(member.Trial) *member.Wait { return objection }
	p := cluster.Plan()
	return p.Budget.Allowed(p.Snapshot)
}

func TestNoEvictionWithoutAWorkingPodBack(t *testing.T) {
	refused := member.ForTemplate.Stall(v1alpha1.ReasonTemplateRefused, "no such service account")
	guarded := func(edit given.Edit, and func(*member.Facts)) member.Facts {
		facts := guardedFacts(t, given.Guard("db"), edit, given.StatefulSet("db", 5))
		and(&facts)
		return facts
	}
	paused := edited(given.Annotate(v1alpha1.AnnotationPaused, "true"))
	crashesOnUpdate := func(f *member.Facts) {
		f.StoredRoster = passing(*f).Roster
		f.Pods["db-4"].UID = "new"
		f.Pods["db-4"].Labels[appsv1.ControllerRevisionHashLabelKey] = f.Update.Name
		crash(4)(f)
	}
	orphaned := func(f *member.Facts) {
		loseStatefulSet(*f, 0)
	}
	newData := given.Facts("a b c a b,down", restartOn, nil)
	steps(secretWas(map[time.Duration]string{time.Hour: "old", 20 * time.Second: "new"}), createdAgo(time.Second, 4),
		quiet)(&newData)
	for name, test := range map[string]struct {
		facts     member.Facts
		objection *member.Wait
		want      int
	}{
		"a guard's template is refused":         {guarded(env, steps()), refused, 0},
		"while the guard is paused":             {guarded(env, paused), refused, 0},
		"a template that passes":                {guarded(env, paused), nil, 2},
		"a member crashes on the template":      {guarded(env, crashesOnUpdate), nil, 0},
		"the StatefulSet is gone":               {guarded(all(), orphaned), nil, 0},
		"it waits for a pod that has failed":    {guarded(ordered, crash(0)), nil, 0},
		"but that is its last":                  {guarded(ordered, crash(4)), nil, 1},
		"the last member to go has no pod back": {given.Facts("a,gone b c a b", nil, nil), refused, 0},
		"a set under OnDelete":                  {given.Facts("a b c a b", onDelete, env), refused, 0},
		"a set's member returns as it was":      {given.Facts("a b c a b", nil, env), refused, 2},
		"unless that is refused too":            {given.Facts("a,cordoned b c a b", nil, nil), refused, 0},
		"a member crashes on a Secret's data":   {newData, nil, 0},
	} {
		if got := allowedWhen(test.facts, test.objection); got != test.want {
			t.Errorf("%s: the budget allows %d evictions, want %d", name, got, test.want)
		}
	}
}

func TestBudgetBesideOneOnSomeMembers(t *testing.T) {
	for name, test := range map[string]struct {
		desired int32
		want    int
	}{
		"that keeps its member":   {1, 1},
		"that lets its member go": {0, 2},
	} {
		facts := given.Facts("a b c", nil, nil)
		facts.ForeignBudgets = []*policyv1.PodDisruptionBudget{{
			Spec: policyv1.PodDisruptionBudgetSpec{
				Selector: &metav1.LabelSelector{MatchLabels: map[string]string{appsv1.StatefulSetPodNameLabel: "db-0"}},
			},
			Status: policyv1.PodDisruptionBudgetStatus{
				CurrentHealthy:     1,
				DesiredHealthy:     test.desired,
				DisruptionsAllowed: 1 - test.desired,
			},
		}}
		p := passing(facts)
		own := preview.Observed(facts, p.Budget)
		if pdb.Withdrawn(p.Snapshot) || pdb.Selects(own, facts.Pods["db-0"].Labels) || own.Status.CurrentHealthy != 2 {
			t.Errorf("%s: Quorate's budget is withdrawn, or selects %s", name, metav1.FormatLabelSelector(own.Spec.Selector))
		}
		if p.Budget.MinAvailable != test.want {
			t.Errorf("%s: Quorate's budget asks for %d of the other two", name, p.Budget.MinAvailable)
		}
	}
}

func TestBudgetThatKeepsDataCannotBeMet(t *testing.T) {
	facts := given.Facts("a b c", all(emptyDir, given.Profile("etcd")), nil)
	// Kubernetes has counted three Ready pods, and one of them then fails a probe.
	if evictsUnready(facts) {
		t.Error("an unready pod can be evicted until Kubernetes counts again")
	}
}

func TestBudgetStaysClosedWhileACheckGetsNoAnswer(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 5))
	for objection, want := range map[*member.Wait]int{
		member.ForAnswer.Wait(v1alpha1.ReasonCheckFailed, "timeout"):        0,
		member.StallOn(v1alpha1.ReasonCheckFailed, "may not read a Secret"): 2,
	} {
		if got := allowedWhen(facts, objection); got != want {
			t.Errorf("%s: the budget allows %d evictions, want %d", objection.Message, got, want)
		}
	}
}

func TestBudgetStaysClosedWhileAGuardCannotReadItsTemplate(t *testing.T) {
	facts := guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 5))
	cluster := preview.New(facts)
	cluster.Check = func(member.Trial) *member.Wait {
		return member.ForTemplate.Stall(v1alpha1.ReasonTemplateRefused, "no")
	}
	given.Observe(&facts, cluster.Plan().Budget)
	guardowner.Of(facts).StatefulSets[0].Unread = errors.New("timeout")
	if p := passing(facts); p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("the budget is %+v", p.Budget)
	}
}
