package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Constrain adds to a pod what keeps it in its domain. What the user wrote is
// never overridden.
func (l Layout) Constrain(spec *corev1.PodSpec, set, domain string) {
	switch {
	case l.Pinned && l.Has(domain):
		require(spec, corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{in(l.Key, domain)}})
	case !l.Pinned && len(spec.TopologySpreadConstraints) == 0:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			softSpread(l.Key, &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelSet: set}}),
		}
	}
}

func in(key, value string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
}

func softSpread(key string, peers *metav1.LabelSelector) corev1.TopologySpreadConstraint {
	return corev1.TopologySpreadConstraint{MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.ScheduleAnyway, LabelSelector: peers}
}

// require makes the pod need one of the given terms as well as what it needs
// already. Terms are alternatives, so each new one is joined to each old one.
func require(spec *corev1.PodSpec, terms ...corev1.NodeSelectorTerm) {
	if len(terms) == 0 {
		return
	}
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	if spec.Affinity.NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	own := []corev1.NodeSelectorTerm{{}}
	if required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		own = required.NodeSelectorTerms
	}
	var joined []corev1.NodeSelectorTerm
	for _, a := range own {
		for _, b := range terms {
			joined = append(joined, corev1.NodeSelectorTerm{
				MatchExpressions: slices.Concat(a.MatchExpressions, b.MatchExpressions),
				MatchFields:      slices.Concat(a.MatchFields, b.MatchFields),
			})
		}
	}
	spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: joined}
}
