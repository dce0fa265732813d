package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/test/given"
)

func sized(cpu, memory string) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Containers[0].Resources = corev1.ResourceRequirements{Requests: given.Resources(cpu, "32Mi"),
			Limits: given.Resources("", memory)}
	}
}

func labelled(key, value string) given.Edit {
	return func(set *v1alpha1.QuorumSet) { set.Spec.Template.Labels[key] = value }
}

// resized has the kubelets enforce what the pods ask for.
func resized(f *member.Facts) {
	for _, pod := range f.Pods {
		pod.Status.ContainerStatuses[0].Resources = pod.Spec.Containers[0].Resources.DeepCopy()
	}
}

func fallsIll(ordinal int) func(*member.Facts) {
	return func(f *member.Facts) {
		status := &f.Pods[given.Name(ordinal)].Status
		status.Conditions[0].Status = corev1.ConditionFalse
		status.ContainerStatuses[0].Ready = false
		status.Conditions[0].LastTransitionTime.Time = f.Now
	}
}

// patchedBefore has a member's probe fail just after a harmful change in place.
func patchedBefore(ordinal int) func(*member.Facts) {
	return func(f *member.Facts) {
		pod := f.Pods[given.Name(ordinal)]
		patch := member.InPlace{WatchSeconds: 10, Since: pod.Status.Conditions[0].LastTransitionTime.Add(-time.Second)}
		metav1.SetMetaDataAnnotation(&pod.ObjectMeta, v1alpha1.AnnotationInPlace, patch.Encode())
	}
}

func TestChangeInPlaceThatCanHarm(t *testing.T) {
	const (
		together = "patch db-0; patch db-1; patch db-2; wait RollingOut"
		first    = "patch db-2; wait RollingOut"
		second   = "patch db-1; wait RollingOut"
	)
	one := given.Label("1")
	two := given.Label("2")
	unlabelled := func(set *v1alpha1.QuorumSet) { delete(set.Spec.Template.Labels, "edit") }
	probed := func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{PeriodSeconds: 20}
	}
	canary := given.Rotation(func(r *rotationSpec) { r.PauseAfter = 1 })
	watched := steps(written, later(10*time.Second), written)
	cut := steps(written, written, later(time.Minute), resized, written)
	run(t, []scenario{
		{name: "less CPU", members: "a b c", before: sized("2", "1Gi"), after: sized("20m", "1Gi"), want: first},
		{name: "more CPU", members: "a b c", before: sized("1", "1Gi"), after: sized("2", "1Gi"), want: together},
		{name: "a label that changes", members: "a b c", before: one, after: two, want: first},
		{name: "a label that goes", members: "a b c", before: one, after: unlabelled, want: first},
		{name: "one that only informs", members: "a b c", before: labelled("helm.sh/chart", "db-1"),
			after: labelled("helm.sh/chart", "db-2"), want: together},
		{name: "the leader is last", members: "a b c,leader", before: all(one, given.Static), after: two, want: second},

		{name: "the first is watched", members: "a b c", before: one, after: two, and: steps(written, later(9*time.Second)),
			want: "wait RollingOut"},
		{name: "for ten seconds", members: "a b c", before: one, after: two, and: watched, want: second},
		{name: "or as long as its probe takes", members: "a b c", before: all(one, probed), after: two,
			and: steps(written, later(time.Minute), written), want: "wait RollingOut"},
		{name: "and no longer", members: "a b c", before: all(one, probed), after: two,
			and: steps(written, later(61*time.Second), written), want: second},
		{name: "from when the kubelet has acted", members: "a b c", before: sized("2", "1Gi"), after: sized("20m", "1Gi"),
			and: cut, want: "wait RollingOut"},
		{name: "and then it goes on", members: "a b c", before: sized("2", "1Gi"), after: sized("20m", "1Gi"),
			and: steps(cut, later(10*time.Second), written), want: second},
		{name: "it stops if that one falls ill", members: "a b c", before: one, after: two,
			and: steps(written, fallsIll(2), later(time.Minute), written), want: "wait MemberUnhealthy"},
		{name: "the next edit goes to that one, and to no server that may be working",
			members: "a,unready,wasReady b c,unready,wasReady", before: one, after: two, and: patchedBefore(0),
			want: "patch db-0; wait RollingOut"},
		{name: "even if the others have never worked", members: "a,unready,wasReady b,unready c,unready",
			before: one, after: two, and: patchedBefore(0), want: "patch db-0; wait RollingOut"},
		{name: "none tries it ahead of one that is about to restart", members: "a,unready,restart b,unready,wasReady c a b",
			before: one, after: two, want: "close budget; wait BudgetUnobserved"},

		{name: "it obeys the window", members: "a b c", before: all(one, shutWindow), after: two, want: "wait OutsideWindow"},
		{name: "and the canary", members: "a b c", before: all(one, canary), after: two, and: watched,
			want: "wait CanaryPaused"},
	})
}

func TestWhoFollowsAChangeWithNoQuorum(t *testing.T) {
	const follows = "patch db-1; wait RollingOut"
	const stays = "wait MemberUnhealthy"
	before := all(given.Label("1"), given.Static)
	after := given.Label("2")
	crashed := func(f *member.Facts) {
		main := &f.Pods["db-2"].Status.ContainerStatuses[0]
		main.RestartCount = 1
	}
	adding := func(f *member.Facts) { f.StoredRoster.Members["db-2"].Phase = phase.Adding }
	run(t, []scenario{
		{name: "one that lacks votes follows another that does", members: "a,lagging b,lagging c,new,lagging",
			before: before, after: after, want: follows},
		{name: "but not one that is silent", members: "a,lagging b,lagging c,new,silent,unready",
			before: before, after: after, want: stays},
		{name: "nor one that has crashed on the change", members: "a,lagging b,lagging c,new,lagging",
			before: before, after: after, and: crashed, want: stays},
		{name: "a silent one follows one that answers, even after a crash",
			members: "a,lagging b,silent,unready c,new,lagging", before: before, after: after, and: crashed, want: follows},
		{name: "one that answers does not follow while all that have the change are silent",
			members: "a,lagging b,lagging c,new,silent,unready", before: before, after: after,
			and: func(f *member.Facts) { f.StoredRoster.Members["db-2"].Restarted = false }, want: stays},
		{name: "one that has yet to be added shows nothing of the change",
			members: "a,lagging b,silent,unready c,new,gone,unlisted", before: all(before, given.Managed), after: after,
			and: steps(adding, pass(2*time.Minute)), want: follows},
		{name: "but not while the rest have a quorum", members: "a b,silent,unready c,new,lagging a b",
			before: before, after: after, want: stays},
	})
}

func TestResizeKeepsWhatAnAutoscalerGave(t *testing.T) {
	for name, test := range map[string]struct {
		after       given.Edit
		cpu, memory string
	}{
		"an edit of the CPU alone":      {sized("20m", "64Mi"), "20m", "512Mi"},
		"an increase that stays below":  {sized("20m", "128Mi"), "20m", "512Mi"},
		"an increase that goes past it": {sized("10m", "1Gi"), "10m", "1Gi"},
	} {
		facts := given.Facts("a b c", sized("10m", "64Mi"), test.after)
		for _, pod := range facts.Pods {
			pod.Spec.Containers[0].Resources.Limits = given.Resources("", "512Mi")
		}
		steps(written, written)(&facts)
		got := facts.Pods["db-0"].Spec.Containers[0].Resources
		if got.Requests.Cpu().String() != test.cpu || got.Limits.Memory().String() != test.memory {
			t.Errorf("%s: the pod has %s of CPU and %s of memory", name, got.Requests.Cpu(), got.Limits.Memory())
		}
	}
}

func TestRolloutWhoseRosterIsLost(t *testing.T) {
	lost := func(f *member.Facts) { f.StoredRoster = nil }
	older := func(f *member.Facts) { f.StoredRoster.Rollout = roster.Rollout{} }
	canary := given.Rotation(func(r *rotationSpec) { r.PauseAfter = 1 })
	run(t, []scenario{
		{name: "the canary still waits", members: "a b c,new", before: canary, after: env, and: lost,
			want: "wait CanaryPaused"},
		{name: "also under a roster from a backup", members: "a b c,new", before: canary, after: env, and: older,
			want: "wait CanaryPaused"},
		{name: "a bad revision is still suspect", members: "a,gone b c,new,down", after: env,
			and: steps(lost, func(f *member.Facts) {
				f.Pods["db-0"] = given.Facts("a,down b c", nil, nil).Pods["db-0"]
			}), want: "wait MemberUnhealthy"},
	})
	facts := guardedFacts(t, given.Guard("db"), env, given.StatefulSet("db", 3))
	facts.Set.Spec.Rotation.PauseAfter = 1
	facts.StoredRoster = nil
	facts.Pods["db-2"].Labels["controller-revision-hash"] = facts.Update.Name
	if got := transcript(passing(facts)); got != "wait CanaryPaused" {
		t.Errorf("a guard: %s", got)
	}
}

func TestLabelRestartsNoMemberThatIsBetweenTwoImages(t *testing.T) {
	facts := given.Facts("a b c,sidecar", nil, given.Label("1"))
	replacing := member.InPlace{Replace: map[string]member.Container{"main": {ID: "earlier"}}, Since: facts.Now}
	metav1.SetMetaDataAnnotation(&facts.Pods["db-2"].ObjectMeta, v1alpha1.AnnotationInPlace, replacing.Encode())
	if p := passing(facts); p.Restarts(p.Member("db-2")) {
		t.Error(transcript(p))
	}
}

func TestMemberThatAChangeHasHarmedStaysSuspectThroughTheNextEdit(t *testing.T) {
	facts := given.Facts("a b c,new,unready,wasReady", given.Label("1"), given.Label("2"))
	patchedBefore(2)(&facts)
	facts.StoredRoster.Members["db-2"].Restarted = false
	if suspect := passing(facts).Suspect(); suspect == nil || suspect.Name != "db-2" {
		t.Errorf("the suspect is %v, want db-2", suspect)
	}
}

func TestCutBesideANewImageIsWatched(t *testing.T) {
	facts := given.Facts("a b c", all(given.InPlaceImages, sized("2", "1Gi")),
		all(given.Image("db:2"), sized("20m", "1Gi")))
	steps(observed, written)(&facts)
	if m := member.Take(facts).Members[2]; len(m.InPlace.Replace) == 0 || !m.InPlace.Watched() {
		t.Errorf("%s has yet to do %+v", m.Name, m.InPlace)
	}
}

func TestMemberThatFailsAProbeWaitsForTheWatch(t *testing.T) {
	run(t, []scenario{{name: "of a change in place", members: "a b c", before: given.Label("1"), after: given.Label("2"),
		and: steps(written, later(time.Second), fallsIll(1)), want: "wait RollingOut"}})
}

func TestMemberThatIsWatchedSpendsTheBudget(t *testing.T) {
	facts := given.Facts("a b c", given.Label("1"), given.Label("2"))
	written(&facts)
	if p := passing(facts); p.Budget.Allowed(p.Snapshot) != 0 {
		t.Errorf("the budget is %+v", p.Budget)
	}
}
