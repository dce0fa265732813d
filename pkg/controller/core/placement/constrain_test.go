package placement_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/test/given"
)

// constrained is the spec of a pod in domain a, among the listed a, b and c.
func constrained(edits ...given.Edit) *corev1.PodSpec {
	set := given.Set("db", 3)
	given.All(given.Domains("a", "b", "c"), given.All(edits...))(set)
	template := set.Spec.Template.DeepCopy()
	placement.Survey(&given.Revision(set).Inputs, nil).Constrain(template, set.Name, "a")
	return &template.Spec
}

func exists(key string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpExists}},
	}
}

// required writes a pod's node terms as "x & y | z".
func required(spec *corev1.PodSpec) string {
	var terms []string
	for _, term := range spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
		var parts []string
		for _, r := range term.MatchExpressions {
			name := r.Key[strings.LastIndex(r.Key, "/")+1:]
			parts = append(parts, strings.Join(append([]string{name}, r.Values...), "="))
		}
		terms = append(terms, strings.Join(parts, " & "))
	}
	return strings.Join(terms, " | ")
}

// apart describes what keeps a pod from its peers.
func apart(spec *corev1.PodSpec) string {
	var rules []string
	if anti := spec.Affinity.PodAntiAffinity; anti != nil {
		for _, term := range anti.RequiredDuringSchedulingIgnoredDuringExecution {
			rules = append(rules, fmt.Sprint("required ", term.TopologyKey, " ", metav1.FormatLabelSelector(term.LabelSelector)))
		}
		for _, w := range anti.PreferredDuringSchedulingIgnoredDuringExecution {
			rules = append(rules, fmt.Sprint("preferred ", w.Weight, " ", w.PodAffinityTerm.TopologyKey, " ",
				metav1.FormatLabelSelector(w.PodAffinityTerm.LabelSelector)))
		}
	}
	for _, c := range spec.TopologySpreadConstraints {
		peers := metav1.FormatLabelSelector(c.LabelSelector)
		rules = append(rules, fmt.Sprint("skew ", c.MaxSkew, " ", c.WhenUnsatisfiable, " ", c.TopologyKey, " ", peers))
	}
	return strings.ReplaceAll(strings.Join(rules, "; "), corev1.LabelHostname, "host")
}

func TestOpenShiftStoragePlacement(t *testing.T) {
	storage := corev1.Toleration{
		Key:      "node.ocs.openshift.io/storage",
		Operator: corev1.TolerationOpEqual,
		Value:    "true",
		Effect:   corev1.TaintEffectNoSchedule,
	}
	const spread = "skew 1 ScheduleAnyway host ceph.rook.io/pvc"
	for _, row := range []struct {
		daemon, profile string
		hosts           v1alpha1.Hosts
		peers, want     string
	}{
		{daemon: "all", hosts: v1alpha1.HostsNone},
		{daemon: "noobaa-core", profile: "noobaa"},
		{daemon: "noobaa-standalone", profile: "noobaa"},
		{daemon: "rbd-mirror", profile: "ceph-rbd-mirror"},
		{daemon: "mon", profile: "ceph-mon", peers: "app=rook-ceph-mon", want: "required host app=rook-ceph-mon"},
		{daemon: "osd", profile: "ceph-osd", peers: "app=rook-ceph-osd", want: "preferred 100 host app=rook-ceph-osd"},
		{daemon: "osd-prepare", profile: "ceph-osd-prepare", peers: "app=rook-ceph-osd-prepare",
			want: "preferred 100 host app=rook-ceph-osd-prepare"},
		{daemon: "osd-tsc", profile: "ceph-osd", hosts: v1alpha1.HostsSpread, peers: "ceph.rook.io/pvc", want: spread},
		{daemon: "osd-prepare-tsc", profile: "ceph-osd-prepare", hosts: v1alpha1.HostsSpread, peers: "ceph.rook.io/pvc",
			want: spread},
		// OpenShift also prefers for rgw the very term that it requires, which changes no placement.
		{daemon: "rgw", profile: "ceph-rgw", peers: "app=rook-ceph-rgw", want: "required host app=rook-ceph-rgw"},
		{daemon: "mds", profile: "ceph-mds", peers: "app=rook-ceph-mds", want: "required host app=rook-ceph-mds"},
		{daemon: "nfs", profile: "ceph-nfs", peers: "app=rook-ceph-nfs", want: "required host app=rook-ceph-nfs"},
	} {
		t.Run(row.daemon, func(t *testing.T) {
			peers, err := metav1.ParseToLabelSelector(row.peers)
			if err != nil {
				t.Fatal(err)
			}
			spec := constrained(given.Profile(row.profile), func(set *v1alpha1.QuorumSet) {
				set.Spec.Placement.Hosts = row.hosts
				set.Spec.Placement.PeerSelector = peers
				set.Spec.Placement.DedicatedNodes = v1alpha1.DedicatedNodes{
					NodeSelectorTerms: []corev1.NodeSelectorTerm{exists("cluster.ocs.openshift.io/openshift-storage")},
					Tolerations:       []corev1.Toleration{storage},
				}
			})
			if got := apart(spec); got != row.want {
				t.Errorf("kept apart by %q, want %q", got, row.want)
			}
			if required(spec) != "openshift-storage & zone=a" || len(spec.Tolerations) != 1 || spec.Tolerations[0] != storage {
				t.Errorf("requires %q and tolerates %v", required(spec), spec.Tolerations)
			}
		})
	}
}

func TestRequiredTermsJoinEveryOneOfTheUsers(t *testing.T) {
	spec := constrained(func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{exists("x"), {}, exists("y")},
			},
		}}
		set.Spec.Placement.DedicatedNodes.NodeSelectorTerms = []corev1.NodeSelectorTerm{exists("p"), exists("q")}
		set.Spec.Placement.Domains[0].NodeSelector = map[string]string{"rack": "1"}
	})
	got := required(spec)
	want := "x & p & rack=1 | x & q & rack=1 | y & p & rack=1 | y & q & rack=1"
	if got != want {
		t.Errorf("requires %s, want %s", got, want)
	}
}

func TestUsersSectionsReplaceTheDefaults(t *testing.T) {
	if got, want := apart(constrained()), "preferred 100 host quorate.dev/set=db"; got != want {
		t.Errorf("by default: %q, want %q", got, want)
	}
	emptyAntiAffinity := func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{}}
	}
	if got := apart(constrained(given.Profile("ceph-mon"), emptyAntiAffinity)); got != "" {
		t.Errorf("with an empty anti-affinity: %q", got)
	}
	ownSpread := func(set *v1alpha1.QuorumSet) {
		set.Spec.Placement.Hosts = v1alpha1.HostsSpread
		set.Spec.Template.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 2, TopologyKey: "rack", WhenUnsatisfiable: corev1.DoNotSchedule},
		}
	}
	if got, want := apart(constrained(ownSpread)), "skew 2 DoNotSchedule rack <none>"; got != want {
		t.Errorf("with a spread constraint: %q, want %q", got, want)
	}
}

func TestDomainBringsItsTolerationsAndResources(t *testing.T) {
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}
	spec := constrained(func(set *v1alpha1.QuorumSet) {
		template := &set.Spec.Template
		template.Annotations = map[string]string{v1alpha1.AnnotationDefaultContainer: "main"}
		template.Spec.Containers = append([]corev1.Container{{Name: "sidecar"}}, template.Spec.Containers...)
		template.Spec.Tolerations = []corev1.Toleration{{Key: "own"}, {Key: "both"}}
		set.Spec.Placement.Domains[0].Tolerations = []corev1.Toleration{{Key: "both"}, {Key: "rack"}}
		set.Spec.Placement.Domains[0].Resources.Limits = limits
		set.Spec.Placement.Domains[1].Tolerations = []corev1.Toleration{{Key: "other"}}
	})
	want := []corev1.Toleration{{Key: "own"}, {Key: "both"}, {Key: "rack"}}
	if !equality.Semantic.DeepEqual(spec.Tolerations, want) {
		t.Errorf("tolerates %v", spec.Tolerations)
	}
	if spec.Containers[0].Resources.Limits != nil ||
		!equality.Semantic.DeepEqual(spec.Containers[1].Resources.Limits, limits) {
		t.Errorf("containers are %v", spec.Containers)
	}
}
