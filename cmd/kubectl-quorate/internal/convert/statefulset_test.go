package convert

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/diff"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/test/given"
)

func TestSetSurvivesTheWayOutAndBackIn(t *testing.T) {
	for _, edit := range []given.Edit{
		given.Profile("etcd"),
		given.Policy(v1alpha1.PolicyQuorum),
		given.All(given.Policy(v1alpha1.PolicyDomain), given.Domains("a", "b", "c")),
	} {
		facts := given.Facts("a b c", edit, nil)
		out, err := StatefulSet(facts)
		if err != nil {
			t.Fatal(err)
		}
		if back, err := QuorumSet(out, ""); err != nil {
			t.Error(err)
		} else if !equality.Semantic.DeepEqual(back.Spec, facts.Set.Spec) {
			t.Error(diff.Diff(back.Spec, facts.Set.Spec))
		}
	}
}

func TestStatefulSetKeepsWhatPodsNeed(t *testing.T) {
	got, err := StatefulSet(given.Facts("- a b c", func(set *v1alpha1.QuorumSet) {
		set.Spec.Profile = "scylla"
		set.Spec.Settings = map[string]string{"datacenter": "x"}
		set.Spec.Placement.Hosts = v1alpha1.HostsRequired
		set.Spec.Placement.Domains = []v1alpha1.Domain{{Name: "a", Tolerations: []corev1.Toleration{{Key: "rack"}}}}
	}, nil))
	if err != nil {
		t.Fatal(err)
	}
	pod := got.Spec.Template.Spec
	peers := pod.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector
	if got.Spec.Ordinals.Start != 1 || pod.Containers[0].Args[0] != "--dc=x" || len(pod.Tolerations) != 1 ||
		peers.MatchLabels["app"] != "db" || pod.Affinity.NodeAffinity != nil {
		t.Errorf("got %v", got.Spec)
	}
}

func TestStatefulSetSaysWhatItCannotExpress(t *testing.T) {
	for want, facts := range map[string]member.Facts{
		"there is no db-1":           given.Facts("a - b c", nil, nil),
		"reads QUORATE_ZOOKEEPER_ID": given.Facts("a b c", given.All(given.Env("$(QUORATE_ZOOKEEPER_ID)"), zooKeeper), nil),
		"domain b has other resources": given.Facts("a b c",
			given.All(given.Domains("a", "b", "c"), func(set *v1alpha1.QuorumSet) {
				set.Spec.Placement.Domains[1].Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2")}
			}), nil),
	} {
		if _, err := StatefulSet(facts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func zooKeeper(set *v1alpha1.QuorumSet) { set.Spec.Membership.ZooKeeper = &v1alpha1.ZooKeeperDriver{} }
