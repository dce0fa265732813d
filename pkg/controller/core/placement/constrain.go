package placement

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Constrain adds to a template what keeps its pod in a domain and apart from its peers.
// A section that the user wrote is never overridden.
func (l Layout) Constrain(template *corev1.PodTemplateSpec, set, domain string) {
	spec := &template.Spec
	l.constrainNodes(spec, domain)
	if listing := l.listing(domain); listing.HasResources() {
		spec.Containers[v1alpha1.MainContainer(template)].Resources = *listing.Resources.DeepCopy()
	}
	own := &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelSet: set}}
	peers := cmp.Or(l.spec.PeerSelector.DeepCopy(), own)
	if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
		l.keepApart(spec, peers)
	}
	if len(spec.TopologySpreadConstraints) == 0 {
		spec.TopologySpreadConstraints = l.spread(own, peers)
	}
}

func (l Layout) constrainNodes(spec *corev1.PodSpec, domain string) {
	require(spec, l.spec.DedicatedNodes.NodeSelectorTerms...)
	if l.Pinned && l.Has(domain) {
		var pin corev1.NodeSelectorTerm
		selector := l.selector(domain)
		for _, key := range slices.Sorted(maps.Keys(selector)) {
			pin.MatchExpressions = append(pin.MatchExpressions, in(key, selector[key]))
		}
		require(spec, pin)
	}
	spec.Tolerations = Unite(spec.Tolerations,
		slices.Concat(l.spec.DedicatedNodes.Tolerations, l.listing(domain).Tolerations))
}

// PinToNode has a pod run on one node only.
func PinToNode(spec *corev1.PodSpec, node string) {
	require(spec, corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{in(metav1.ObjectNameField, node)}})
}

// Unite adds to a list of tolerations those that it lacks.
func Unite(own, more []corev1.Toleration) []corev1.Toleration {
	own = slices.Clip(own)
	for _, toleration := range more {
		if !slices.ContainsFunc(own, func(t corev1.Toleration) bool { return t.MatchToleration(&toleration) }) {
			own = append(own, toleration)
		}
	}
	return own
}

func (l Layout) keepApart(spec *corev1.PodSpec, peers *metav1.LabelSelector) {
	term := corev1.PodAffinityTerm{LabelSelector: peers, TopologyKey: corev1.LabelHostname}
	switch l.spec.Hosts {
	case v1alpha1.HostsRequired:
		affinity(spec).PodAntiAffinity = &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{term},
		}
	case v1alpha1.HostsPreferred:
		affinity(spec).PodAntiAffinity = &corev1.PodAntiAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100,
				PodAffinityTerm: term}},
		}
	}
}

// spread is soft, so it can never conflict with the zone of a member's volume.
func (l Layout) spread(own, peers *metav1.LabelSelector) []corev1.TopologySpreadConstraint {
	var constraints []corev1.TopologySpreadConstraint
	overHosts := l.spec.Hosts == v1alpha1.HostsSpread
	if overHosts {
		constraints = append(constraints, softSpread(corev1.LabelHostname, peers))
	}
	// A pod may have only one soft constraint a key,
	// and the scheduler leaves a node out of all of them if it lacks one of their keys.
	if !l.Pinned && (!overHosts || (l.Key() != corev1.LabelHostname && len(l.Domains) > 0)) {
		constraints = append(constraints, softSpread(l.Key(), own))
	}
	return constraints
}

func affinity(spec *corev1.PodSpec) *corev1.Affinity {
	spec.Affinity = cmp.Or(spec.Affinity, &corev1.Affinity{})
	return spec.Affinity
}

func in(key, value string) corev1.NodeSelectorRequirement {
	return corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}
}

func softSpread(key string, peers *metav1.LabelSelector) corev1.TopologySpreadConstraint {
	return corev1.TopologySpreadConstraint{
		MaxSkew:           1,
		TopologyKey:       key,
		WhenUnsatisfiable: corev1.ScheduleAnyway,
		LabelSelector:     peers,
	}
}

// require makes the pod need one of the given terms as well as what it needs
// already. Terms are alternatives, so each new one is joined to each old one.
func require(spec *corev1.PodSpec, terms ...corev1.NodeSelectorTerm) {
	if len(terms) == 0 {
		return
	}
	if affinity(spec).NodeAffinity == nil {
		spec.Affinity.NodeAffinity = &corev1.NodeAffinity{}
	}
	own := []corev1.NodeSelectorTerm{{}}
	if required := spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		// An empty term matches no node, and joining would make it match some.
		own = slices.DeleteFunc(required.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool {
			return len(t.MatchExpressions)+len(t.MatchFields) == 0
		})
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
