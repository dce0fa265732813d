package plan_test

import (
	"cmp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/test/given"
)

func auto(set *v1alpha1.QuorumSet) { set.Spec.Placement.Rebalance = v1alpha1.RebalanceAuto }

var replace = all(given.Class("fast"), given.Rotation(func(r *rotationSpec) { r.Storage = v1alpha1.StorageReplace }))

// moveTo asks that of db-2.
func moveTo(domain string) func(*member.Facts) {
	return func(f *member.Facts) { f.Pods["db-2"].Annotations[v1alpha1.AnnotationMoveTo] = domain }
}

func TestMovesAndStorage(t *testing.T) {
	class := func(fast storagev1.StorageClass) func(*member.Facts) {
		return func(f *member.Facts) { fast.Name = "fast"; f.AddClasses([]*storagev1.StorageClass{&fast}) }
	}
	onlyInA := storagev1.StorageClass{AllowedTopologies: []corev1.TopologySelectorTerm{{
		MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{
			{Key: corev1.LabelTopologyZone, Values: []string{"a"}},
		},
	}}}
	cordonB := func(f *member.Facts) {
		for _, name := range []string{"b1", "b2", "b3"} {
			f.Nodes[name].Spec.Unschedulable = true
		}
	}
	run(t, with(given.Managed, []scenario{
		{name: "a move begins with a leave", members: "a,leader b c", and: steps(moveTo("b"), observed),
			want: "close budget; Leave db-2; wait ChangingMembership"},
		{name: "once the cache shows the volume that the member runs on", members: "a,leader b c,unbound",
			and: steps(moveTo("b"), observed), want: "settled"},
		{name: "once its new domain takes pods", members: "a,leader b c", and: steps(moveTo("b"), cordonB),
			want: "wait NoNode"},
		{name: "and the window is open", members: "a,leader b c", after: closed, and: moveTo("b"),
			want: "wait OutsideWindow"},
		{name: "an uneven set stays so", members: "a,leader a a b c", want: "settled"},
		{name: "nor at once if it asks", members: "a a a,leader b c", after: auto, want: "wait RollingOut"},
		{name: "but once that has lasted", members: "a a a,leader b c", after: auto,
			and: steps(pass(member.Lasting), observed), want: "close budget; Leave db-1; wait ChangingMembership"},
		{name: "and is whole", members: "a a a,leader b c,lagging", after: auto, want: "wait MemberUnhealthy"},
		{name: "an even one has nothing to do", members: "a a,leader b b c", after: auto, want: "settled"},
		{name: "a new class replaces a follower", members: "a b c,leader", after: replace, and: observed,
			want: "close budget; Leave db-1; wait ChangingMembership"},
		{name: "once the set is whole", members: "a,lagging b c,leader", after: replace, want: "wait MemberUnhealthy"},
		{name: "the class exists", members: "a b c,leader", after: replace, and: func(f *member.Facts) { f.AddClasses(nil) },
			want: "stall ReferenceMissing"},
		{name: "and binds no volume at once", members: "a b c,leader", after: replace, want: "settled",
			and: class(storagev1.StorageClass{VolumeBindingMode: new(storagev1.VolumeBindingImmediate)})},
		{name: "a label does not wait for it", members: "a b c,leader", after: all(replace, closed, given.Label("1")),
			want: "patch db-0; patch db-1; patch db-2; wait OutsideWindow"},
		{name: "the default class has to serve the new domain", members: "a,leader b c",
			and: steps(moveTo("b"), class(onlyInA), func(f *member.Facts) {
				f.StorageClasses["fast"].Annotations = map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}
			}), want: "stall NoNode"},
		{name: "a restart comes before a move that nobody asked for", members: "a a a,leader b c",
			want:  "evict db-4; wait RollingOut",
			after: all(auto, given.Rotation(func(r *rotationSpec) { r.RestartOn.Secrets = []string{"tls"} })),
			and:   secretWas(map[time.Duration]string{30 * time.Second: "second"})},
		{name: "and serves its zone", members: "a b c,leader", after: replace, and: class(onlyInA), want: "stall NoNode"},
	}))
}

func TestMoveThatCannotBeMadeIsDeclined(t *testing.T) {
	for to, edit := range map[string]given.Edit{"b": given.Static, "mars": given.Managed} {
		facts := given.Facts("a,leader b c", edit, nil)
		moveTo(to)(&facts)
		p := passing(facts)
		if transcript(p) != "settled" || p.Degraded == nil || p.Degraded.Reason != v1alpha1.ReasonCannotMove {
			t.Errorf("to %s: %s, and degraded by %v", to, transcript(p), p.Degraded)
		}
	}
}

// play carries out plans until nothing happens, and counts the claims that are deleted. Provision sees
// each new claim, and returns the zone of its volume, or "" for that of its pod.
func play(
	cluster *preview.Cluster, provision func(*corev1.PersistentVolumeClaim) string,
) (last *plan.Plan, deleted int) {
	for range 300 {
		last = cluster.Plan()
		deleted += len(deletedClaims(last))
		if !cluster.Apply(last) {
			if last.Resumes.IsZero() {
				break
			}
			cluster.Now = last.Resumes
		}
		for _, creation := range last.Creations {
			for _, claim := range creation.Claims {
				zone := creation.Pod.Labels[v1alpha1.LabelDomain]
				if provision != nil {
					zone = cmp.Or(provision(claim), zone)
				}
				claim.Spec.VolumeName = "pv-" + claim.Name
				creation.Pod.Spec.NodeName = zone + "3"
				cluster.Volumes[claim.Spec.VolumeName] = given.Volume(claim.Spec.VolumeName, corev1.LabelTopologyZone, zone)
			}
		}
	}
	return last, deleted
}

func enlarge(claim *corev1.PersistentVolumeClaim) string {
	claim.Spec.Resources.Requests = corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("20Gi")}
	return ""
}

func TestNoMemberIsReplacedWithoutEnd(t *testing.T) {
	newZone := all(auto, env, given.Domains("a", "b", "c"))
	for name, test := range map[string]struct {
		members       string
		before, after given.Edit
		provision     func(*corev1.PersistentVolumeClaim) string
		deleted       int
	}{
		"a new class":                         {"a b c", all(), replace, nil, 3},
		"with a webhook that enlarges claims": {"a b c", all(), replace, enlarge, 3},
		"volumes that land elsewhere": {"a a a b c", all(), auto, func(*corev1.PersistentVolumeClaim) string {
			return "a"
		}, 2},
		"a zone that a partition keeps out": {"a a b b", given.Domains("a", "b"), all(newZone, partition(4)), nil, 0},
		"or a canary": {"a a a b b b", given.Domains("a", "b"),
			all(newZone, given.Rotation(func(r *rotationSpec) { r.PauseAfter = 1 })), nil, 0},
	} {
		cluster := preview.New(given.Facts(test.members, all(given.Managed, test.before), test.after))
		if p, deleted := play(cluster, test.provision); deleted != test.deleted {
			t.Errorf("%s: %d claims are deleted, and it ends with %s", name, deleted, transcript(p))
		}
	}
}

func TestClaimThatSomeoneExpandsIsKept(t *testing.T) {
	cluster := preview.New(given.Facts("a b c", all(given.Managed, replace), nil))
	play(cluster, nil)
	enlarge(cluster.Claims["db-1"][0])
	if p, deleted := play(cluster, nil); deleted > 0 || p.Wait != nil {
		t.Errorf("%d claims are deleted, and it ends with %s", deleted, transcript(p))
	}
	given.Storage("500Mi")(cluster.Set)
	if _, deleted := play(cluster, nil); deleted != 3 {
		t.Errorf("a smaller template has %d claims deleted", deleted)
	}
}

func TestRebalanceOutOfAZoneWhoseNodesAreGone(t *testing.T) {
	listed := all(given.Managed, given.Domains("a", "b", "c"))
	for _, test := range []struct {
		members       string
		before, after given.Edit
		says          string
	}{
		{"a,leader b c,unschedulable", listed, given.Domains("a", "b"), ""},
		{"a,leader b c,terminating", listed, given.Domains("a", "b"), "delete the Node"},
		{"a,leader b c,unschedulable", given.Managed, nil, "list them in placement.domains"},
	} {
		facts := given.Facts(test.members, test.before, test.after)
		facts.Nodes = given.Nodes(3, "a", "b")
		facts.StoredRoster.Members["db-2"].Domain = ""
		delete(facts.Pods["db-2"].Labels, v1alpha1.LabelDomain)
		moves, err := setowner.Rebalance(preview.New(facts))
		if (test.says == "" && moves["db-2"] == "") ||
			(test.says != "" && (err == nil || !strings.Contains(err.Error(), test.says))) {
			t.Errorf("%s: got %v, %v", test.members, moves, err)
		}
	}
}
