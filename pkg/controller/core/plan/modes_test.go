package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/test/given"
)

const allPatched = "patch db-0; patch db-1; patch db-2; wait RollingOut"

func grace(set *v1alpha1.QuorumSet) {
	set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(5))
}

func TestSchedulingChange(t *testing.T) {
	fast := func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.NodeSelector = map[string]string{"disk": "fast"} }
	label := func(nodes ...string) func(*member.Facts) {
		return func(f *member.Facts) {
			for _, name := range nodes {
				f.Nodes[name].Labels["disk"] = "fast"
			}
		}
	}
	apart := func(set *v1alpha1.QuorumSet) { set.Spec.Placement.Hosts = v1alpha1.HostsRequired }
	run(t, []scenario{
		{name: "pods on nodes that still suit stay", members: "a b c", after: fast, and: label("a1", "b1", "c1"),
			want: allPatched},
		{name: "one whose node does not is moved", members: "a b c", after: fast, and: label("a2", "b1", "c1"),
			want: "patch db-1; patch db-2; evict db-0; wait RollingOut"},
		{name: "unless it has nowhere to go", members: "a b c", after: fast, and: label("b1", "c1"),
			want: "patch db-1; patch db-2; stall NoNode"},
		{name: "an unscheduled pod is recreated at once", members: "a,unschedulable b c", after: grace,
			want: "patch db-1; patch db-2; delete db-0; wait RollingOut"},
		{name: "but not for a label", members: "a,unschedulable b c", after: given.Label("x"), want: allPatched},
		{name: "of two that may no longer share a node, one moves", members: "a a b", after: apart,
			and:  func(f *member.Facts) { f.Pods["db-1"].Spec.NodeName = "a1" },
			want: "patch db-0; patch db-2; evict db-1; wait RollingOut"},
	})
}

func TestResize(t *testing.T) {
	small := given.Memory("1Gi")
	large := given.Memory("2Gi")
	kubelet := func(reason string) func(*member.Facts) {
		return func(f *member.Facts) {
			for _, pod := range f.Pods {
				preview.Run(pod, f.Now.Add(-time.Minute))
			}
			if reason != "" {
				f.Pods["db-2"].Status.ContainerStatuses[0].Resources = nil
				f.Pods["db-2"].Status.Conditions = append(f.Pods["db-2"].Status.Conditions,
					corev1.PodCondition{Type: corev1.PodResizePending, Status: corev1.ConditionTrue, Reason: reason})
			}
		}
	}
	refusedByServer := func(f *member.Facts) {
		f.Refusals = map[member.Attempt]string{{Member: "db-2", Revision: f.Update.Name}: "no such subresource"}
	}
	for _, s := range []scenario{
		{name: "the intent is written first", want: allPatched},
		{name: "then the resize", and: written, want: "resize db-0; resize db-1; resize db-2; wait RollingOut"},
		{name: "which waits for the kubelet", and: steps(written, written), want: "wait RollingOut"},
		{name: "and is then finished", and: steps(written, written, kubelet(""), written, written), want: "settled"},
		{name: "a server that refuses", and: steps(written, refusedByServer),
			want: "resize db-0; resize db-1; evict db-2; wait RollingOut"},
		{name: "a kubelet that refuses", and: steps(written, written, kubelet("Infeasible")),
			want: "patch db-0; patch db-1; evict db-2; wait RollingOut"},
		{name: "a kubelet that defers", and: steps(written, written, kubelet("Deferred"), written), want: "wait RollingOut"},
		{name: "for too long", and: steps(written, written, kubelet("Deferred"), written, later(time.Minute)),
			want: "evict db-2; wait RollingOut"},
		{name: "more than any node has is not begun", after: given.Memory("1Ti"), want: "stall NoNode"},
	} {
		s.members = "a b c"
		s.before = small
		if s.after == nil {
			s.after = large
		}
		run(t, []scenario{s})
	}
}

func TestImageInPlace(t *testing.T) {
	newContainer := func(f *member.Facts) { preview.Run(f.Pods["db-4"], f.Now) }
	crashed := func(f *member.Facts) {
		newContainer(f)
		f.Pods["db-4"].Status.ContainerStatuses[0].Image = "quorate.local/busybox:1"
	}
	relabelled := func(f *member.Facts) {
		f.Revisions[f.Update.Name] = f.Update
		given.Label("later")(f.Set)
		f.Update, _, _ = revision.For(f.Set.Name, revision.InputsOf(f.Set), nil)
	}
	for _, s := range []scenario{
		{name: "the budget closes first", want: "close budget; wait BudgetUnobserved"},
		{name: "then one member is patched", and: written, want: "close budget; patch db-4; wait RollingOut"},
		{name: "unless a drain came first", and: steps(written, func(f *member.Facts) { delete(f.Pods, "db-0") }),
			want: "close budget; create db-0 in a (new); wait RollingOut"},
		{name: "Ready on the old container is not done", and: steps(written, written),
			want: "close budget; wait MemberUnhealthy"},
		{name: "nor is a crash", and: steps(written, written, crashed), want: "close budget; wait MemberUnhealthy"},
		{name: "a change after that needs no new pod", and: steps(written, written, newContainer, relabelled),
			want: "close budget; patch db-4; patch db-3; wait RollingOut"},
		{name: "a new container on the new image is", and: steps(written, written, newContainer),
			want: "close budget; patch db-4; patch db-3; wait RollingOut"},
	} {
		s.members = "a b c a b"
		s.after = given.All(given.InPlaceImages, given.Image("quorate.local/busybox:2"))
		run(t, []scenario{s})
	}
}

func TestNothingGoesThatCannotComeBack(t *testing.T) {
	objection := func(f *member.Facts) {
		f.Verdicts = map[member.Attempt]member.Verdict{}
		for ordinal := range 3 {
			f.Verdicts[member.Attempt{Member: given.Name(ordinal), Revision: f.Update.Name}] = member.Verdict{
				Objection: member.ForTemplate.Stall(v1alpha1.ReasonTemplateRefused, "no"), Until: f.Now.Add(time.Second),
			}
		}
	}
	cordon := func(f *member.Facts) {
		for name := range given.Nodes(3, "c") {
			f.Nodes[name].Spec.Unschedulable = true
		}
	}
	autoscaled := func(set *v1alpha1.QuorumSet) { set.Spec.Rotation.AwaitNode = new(false) }
	run(t, []scenario{
		{name: "a refused template", members: "a b c", after: env, and: objection, want: "stall TemplateRefused"},
		{name: "is not even recorded", members: "a b c", after: grace, and: objection, want: "stall TemplateRefused"},
		{name: "nor given to a drained member", members: "a,gone b c", after: env, and: objection,
			want: "create db-0 in a (old); stall TemplateRefused"},
		{name: "a zone that is cordoned", members: "a b c", after: env, and: cordon, want: "wait NoNode"},
		{name: "unless an autoscaler makes nodes", members: "a b c", after: all(env, autoscaled), and: cordon,
			want: "evict db-2; wait RollingOut"},
	})
}

func TestDomainAtATime(t *testing.T) {
	for _, s := range []scenario{
		{name: "one eviction opens the domain", members: "a b c a b c a b c", want: "evict db-8; wait RollingOut"},
		{name: "the first tries the revision alone", members: "a b c a b c a b c,new,gone", and: observed,
			want: "create db-8 in c (new); wait MemberUnhealthy"},
		{name: "then the rest of it goes", members: "a b c a b c a b c,new,terminating c,new", and: observed,
			want: "evict db-5; evict db-2; wait RollingOut"},
		{name: "unless the first has failed", members: "a b c a b c a b c,new,down", and: observed,
			want: "wait MemberUnhealthy"},
		{name: "a domain that is half done comes first", members: "a,new b c a b c", want: "evict db-3; wait RollingOut"},
		{name: "the next waits for all of the last", members: "a b c,new a b c,new,unready", and: observed,
			want: "wait MemberUnhealthy"},
	} {
		s.before = given.Policy(v1alpha1.PolicyDomain)
		s.after = env
		run(t, []scenario{s})
	}
}

func TestSetIsNotSettledWhileADomainIsOpen(t *testing.T) {
	run(t, []scenario{{
		name: "Kubernetes still counts an eviction", members: "a b c a b c", before: given.Policy(v1alpha1.PolicyDomain),
		want: "wait BudgetSpent",
		and: func(f *member.Facts) {
			given.Observe(f, pdb.Budget{
				MinAvailable: 4,
				Except:       "a",
				Selector:     f.Owner.Select(&member.Snapshot{Facts: *f}, nil, "a"),
			})
			f.Budget.Status.DisruptedPods = map[string]metav1.Time{"db-0": {}}
		},
	}})
}

func TestHolds(t *testing.T) {
	paused := given.Annotate(v1alpha1.AnnotationPaused, "true")
	halts := func(set *v1alpha1.QuorumSet) { set.Spec.Rotation.OnFailure = v1alpha1.OnFailurePause }
	recovered := func(f *member.Facts) { preview.Run(f.Pods["db-2"], f.Now) }
	resumed := func(f *member.Facts) { given.Annotate(v1alpha1.AnnotationResume, "1")(f.Set) }
	failed := steps(later(time.Hour), written, recovered, observed)
	run(t, []scenario{
		{name: "a pause holds a rollout", members: "a b c", after: all(env, paused), want: "wait Paused"},
		{name: "and scaling", members: "a b c,gone", after: all(given.Replicas(2), paused),
			want: "create db-2 in c (new); wait Paused"},
		{name: "a drained member returns as it was", members: "a,gone b c,new", after: all(env, paused),
			want: "create db-0 in a (old); wait Paused"},
		{name: "a member past the deadline stalls the set", members: "a b c,new,down", after: env, and: later(time.Hour),
			want: "stall ProgressDeadlineExceeded"},
		{name: "Retry carries on once it is healthy", members: "a b c,new,down", after: env, and: failed,
			want: "evict db-1; wait RollingOut"},
		{name: "Pause does not", members: "a b c,new,down", after: all(env, halts), and: failed, want: "stall RolloutHalted"},
		{name: "until it is resumed", members: "a b c,new,down", after: all(env, halts), and: steps(failed, resumed),
			want: "evict db-1; wait RollingOut"},
		{name: "a restart of the set", members: "a b c", after: given.Annotate(v1alpha1.AnnotationRestart, "1"),
			want: "evict db-2; wait RollingOut"},
		{name: "whose removal restarts nothing", members: "a b c", before: given.Annotate(v1alpha1.AnnotationRestart, "1"),
			after: func(set *v1alpha1.QuorumSet) { set.Annotations = nil }, want: allPatched},
		{name: "a restart of one member", members: "a,restart b c", want: "evict db-0; wait RollingOut"},
		{name: "keeps to the gates", members: "a,restart b,down c", want: "wait MemberUnhealthy"},
		{name: "which force does not", members: "a,force b,down c", after: paused, want: "force db-0; wait RollingOut"},
	})
}

func TestClaimsGrow(t *testing.T) {
	expandable := func(f *member.Facts) { f.AddClasses([]*storagev1.StorageClass{{AllowVolumeExpansion: new(true)}}) }
	run(t, []scenario{
		{name: "where the class allows", members: "a b", after: given.Storage("2Gi"), and: expandable,
			want: "patch data-db-0; patch data-db-1; wait ClaimGrowing"},
		{name: "and the set settles where it does not", members: "a b", after: given.Storage("2Gi"), want: "settled"},
		{name: "never shrinking", members: "a b", after: given.Storage("1Mi"), and: expandable, want: "settled"},
	})
}

func TestPatchLeavesOthersKeysAlone(t *testing.T) {
	annotate := func(pairs map[string]string) given.Edit {
		return func(set *v1alpha1.QuorumSet) { set.Spec.Template.Annotations = pairs }
	}
	facts := given.Facts("a", annotate(map[string]string{
		"prometheus.io/a": "1",
		"prometheus.io/b": "1",
		"prometheus.io/c": "1",
	}),
		annotate(map[string]string{"prometheus.io/b": "2", "prometheus.io/c": "1", "prometheus.io/d": "1"}))
	metav1.SetMetaDataAnnotation(&facts.Pods["db-0"].ObjectMeta, "prometheus.io/c", "theirs")
	metav1.SetMetaDataAnnotation(&facts.Pods["db-0"].ObjectMeta, "prometheus.io/e", "theirs")
	got := passing(facts).PodEdits[0].New.Annotations
	for key, want := range map[string]string{"a": "", "b": "2", "c": "theirs", "d": "1", "e": "theirs"} {
		if got["prometheus.io/"+key] != want {
			t.Errorf("%s is %q, want %q", key, got["prometheus.io/"+key], want)
		}
	}
}
