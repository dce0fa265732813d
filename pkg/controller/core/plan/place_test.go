package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/test/given"
)

func bindTo(ordinal int, key, value string) func(*member.Facts) {
	return func(f *member.Facts) {
		name := f.Claims[given.Name(ordinal)][0].Spec.VolumeName
		f.Volumes[name] = given.Volume(name, key, value)
	}
}

func TestWhoLeaves(t *testing.T) {
	even := func(n int32) given.Edit { return all(given.FullestDomain, given.Replicas(n)) }
	run(t, []scenario{
		{name: "the fullest domain", members: "a a b c", after: even(3), want: "evict db-1; wait Scaling"},
		{name: "a marked member first", members: "a a b,marked c,down", after: even(3), want: "wait MemberUnhealthy"},
		{name: "under HighestOrdinal too", members: "a b,marked c a", after: given.Replicas(3),
			want: "evict db-1; wait Scaling"},
		{name: "a mark alone removes nobody", members: "a b,marked c", want: "settled"},
		{name: "then one that is down", members: "a a b,down c", after: even(3), want: "delete db-2; wait Scaling"},
		{name: "but not one that is only restarting", members: "a a b,gone c", after: even(3),
			want: "create db-2 in b (new); wait MemberUnhealthy"},
		{name: "nor one that a rollout broke", members: "a a b c,new,down", after: all(env, even(3)),
			want: "wait MemberUnhealthy"},
		{name: "then an outdated one", members: "a,new a,new b c,new", after: all(env, even(3)),
			want: "evict db-2; wait Scaling"},
		{name: "former members return to the emptiest domain", members: "a,former b,former c a", after: even(3),
			want: "create db-1 in b (new); wait Scaling"},
	})
}

func TestWhereMembersLive(t *testing.T) {
	const zone = corev1.LabelTopologyZone
	run(t, []scenario{
		{name: "an assignment outlives the pod", members: "a a,gone,unbound b",
			want: "create db-1 in a (new); wait MemberUnhealthy"},
		{name: "a volume overrules it", members: "a b c,gone", and: bindTo(2, zone, "a"),
			want: "create db-2 in a (new); wait MemberUnhealthy"},
		{name: "by any key", members: "a b c,gone", and: bindTo(2, corev1.LabelHostname, "b2"),
			want: "create db-2 in b (new); wait MemberUnhealthy"},
		{name: "even once the pod is pinned", members: "a b c,unschedulable", and: bindTo(2, zone, "a"),
			want: "delete db-2; wait MemberUnhealthy"},
		{name: "a tied member waits where it is", members: "a b c,unschedulable", want: "wait MemberUnhealthy"},
		{name: "an untied one moves", members: "a b c,unschedulable,unbound", want: "delete db-2; wait MemberUnhealthy"},
		{name: "but not at once", members: "a b c,unschedulable,unbound", and: func(f *member.Facts) {
			f.Now = f.Now.Add(-time.Second)
		},
			want: "wait MemberUnhealthy"},
	})
}

func TestStrandedMemberTriesEveryDomain(t *testing.T) {
	for from, want := range map[string]string{"a": "b", "b": "c", "c": "a"} {
		if got := plan.For(given.Facts(from+",unschedulable,unbound", nil, nil)).Roster.Members["db-0"].Domain; got != want {
			t.Errorf("from %s it moves to %s, want %s", from, got, want)
		}
	}
}

func TestMarkOutlivesThePod(t *testing.T) {
	facts := given.Facts("a,marked b c", nil, nil)
	facts.StoredRoster = plan.For(facts).Roster
	delete(facts.Pods, "db-0")
	if pod := plan.For(facts).Creations[0].Pod; !v1alpha1.Asked(&pod.ObjectMeta, v1alpha1.AnnotationRemove) {
		t.Errorf("the new pod has annotations %v", pod.Annotations)
	}
}

func TestAutoscalerMayTakeOnlyNodesThatHoldNoDataAndCanBeSpared(t *testing.T) {
	for name, test := range map[string]struct {
		edit given.Edit
		and  func(*member.Facts)
		want string
	}{
		"a zonal volume":  {want: "true"},
		"nobody to spare": {edit: given.Replicas(2)},
		"nor in its data": {edit: given.Static, and: func(f *member.Facts) { f.Observation.Spare = new(0) }},
		"a local volume":  {and: bindTo(0, corev1.LabelHostname, "a1")},
		"a host path": {edit: func(set *v1alpha1.QuorumSet) {
			set.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "disk",
				VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{}}}}
		}},
		"the user's word": {want: "false", edit: func(set *v1alpha1.QuorumSet) {
			set.Spec.Template.Annotations = map[string]string{placement.AnnotationSafeToEvict: "false"}
		}},
	} {
		facts := given.Facts("a,gone b c", test.edit, nil)
		if test.and != nil {
			test.and(&facts)
		}
		if got := plan.For(facts).Creations[0].Pod.Annotations[placement.AnnotationSafeToEvict]; got != test.want {
			t.Errorf("%s: safe-to-evict is %q, want %q", name, got, test.want)
		}
	}
}
