package plan_test

import (
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/test/given"
)

func together(f *member.Facts) {
	metav1.SetMetaDataAnnotation(&f.Set.ObjectMeta, v1alpha1.AnnotationRestartTogether, member.Take(*f).TogetherRequest())
}

const allForced = "force db-2; force db-1; force db-0; wait RollingOut"

func TestSetRestartsTogether(t *testing.T) {
	renewed := func(ordinals ...int) func(*member.Facts) {
		return func(f *member.Facts) {
			for _, ordinal := range ordinals {
				f.Pods[given.Name(ordinal)].UID += "-next"
			}
		}
	}
	claimGoes := func(f *member.Facts) { f.Claims["db-0"][0].DeletionTimestamp = new(metav1.NewTime(given.Now)) }
	paused := given.Annotate(v1alpha1.AnnotationPaused, "true")
	run(t, []scenario{
		{"all go at once", "a b c", nil, nil, together, allForced},
		{"whatever their health", "a,down b,unready c", nil, env, together, allForced},
		{"and in a pause", "a b c", nil, all(env, paused), together, allForced},
		{"but not in a suspension", "a b c", nil, nil, steps(suspended, together), "wait Suspended"},
		{"after a crash the rest go", "a b c", nil, nil, steps(together, renewed(2)),
			"force db-1; force db-0; wait RollingOut"},
		{"and nobody goes twice", "a b c", nil, nil, steps(together, renewed(0, 1, 2)), "settled"},
		{"an emptyDir keeps all, even with no profile", "a b c", emptyDir, env, steps(unannotated, together),
			"stall DataNotKept"},
		{"and where the others would copy it", "a,leader b c", all(emptyDir, given.Profile("mongodb")), nil,
			steps(unannotated, together), "stall DataNotKept"},
		{"so does one member's memory", "a,leader b c,volatile", given.Profile("valkey"), nil, together, "stall DataNotKept"},
		{"unless the loss is accepted", "a b c", all(emptyDir, acceptLoss), nil, together, allForced},
		{"so does a claim that is being deleted", "a b c", nil, nil, steps(claimGoes, together),
			"close budget; stall ClaimTerminating"},
		{"and a partition that would part them", "a b c", partitioned(1), env, together, "stall RestartNeeded"},
		{"one above them all does not", "a b c", partitioned(3), env, together, allForced},
		{"Valkey Cluster's nodes would not find each other", "a,leader b c", given.Profile("valkey-cluster"), nil, together,
			"stall MemberCritical"},
		{"Galera would not start again", "a b c", given.Profile("galera"), nil, together, "stall MemberCritical"},
		{"nor would a MySQL group", "a,leader b c", given.Profile("mysql-group"), nil, together, "stall MemberCritical"},
	})
}

func TestMembersThatRestartTogetherAllTakeTheUpdate(t *testing.T) {
	for _, strategy := range []given.Edit{all(), given.Strategy(appsv1.OnDeleteStatefulSetStrategyType)} {
		facts := given.Facts("a b c", strategy, env)
		together(&facts)
		p := passing(facts)
		for name, entry := range p.Roster.Members {
			if entry.Revision != p.Update.Name {
				t.Errorf("%s returns on %s, after: %s", name, entry.Revision, transcript(p))
			}
		}
	}
}

func TestNobodyRestartsTogetherIfOneCouldNotStartAgain(t *testing.T) {
	facts := given.Facts("a b c", nil, env)
	together(&facts)
	trials := plan.For(facts).Trials
	facts.Verdicts = map[member.Attempt]member.Verdict{trials[len(trials)-1].Attempt: {
		Until: facts.Now.Add(time.Minute), Objection: member.StallOn(v1alpha1.ReasonReferenceMissing,
			"there is no Secret ca"),
	}}
	if p := passing(facts); len(takenPods(p)) > 0 || !strings.Contains(p.Wait.Message, "together: there is no Secret ca") {
		t.Errorf("%s: %+v", transcript(p), p.Wait)
	}
}

func TestGuardRestartsTogether(t *testing.T) {
	ordered := func(probe corev1.ProbeHandler) given.Edit {
		return func(set *v1alpha1.QuorumSet) {
			set.Spec.PodManagementPolicy = appsv1.OrderedReadyPodManagement
			set.Spec.Template.Spec.Containers[0].ReadinessProbe = &corev1.Probe{ProbeHandler: probe}
		}
	}
	opensPort := ordered(corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{}})
	asksServer := ordered(corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/health"}})
	for name, c := range map[string]struct {
		before, after given.Edit
		want          string
	}{
		"OnDelete":                         {all(), env, allForced},
		"RollingUpdate":                    {partitioned(0), env, allForced},
		"only the type":                    {given.Strategy(appsv1.RollingUpdateStatefulSetStrategyType), env, allForced},
		"a partition":                      {partitioned(2), env, "stall RestartNeeded"},
		"OrderedReady":                     {opensPort, env, allForced},
		"with a probe that may need peers": {asksServer, env, "stall OrderedReady"},
		"an emptyDir":                      {emptyDir, env, "stall DataNotKept"},
	} {
		facts := guardedFacts(t, given.Guard("db"), c.after, given.StatefulSet("db", 3, c.before))
		together(&facts)
		if got := transcript(passing(facts)); got != c.want {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, c.want)
		}
	}
}
