package placement

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	resourcehelper "k8s.io/component-helpers/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Fit lists the nodes that could run a member's next pod if they were well and
// empty, its present one first. If there are none, it says what rules out the last.
func Fit(s *member.Snapshot, m *member.Member, pod *corev1.Pod) (nodes []*corev1.Node, why string) {
	needs := NeedsOf(&pod.Spec)
	requests := Requests(pod)
	others := s.Where(func(other *member.Member) bool { return other.Name != m.Name })
	nodes = slices.Collect(maps.Values(s.Nodes))
	for _, filter := range []struct {
		keep func(*corev1.Node) bool
		why  string
	}{
		{needs.Selects, "no node meets its node selector and affinity"},
		{needs.Tolerates, "the nodes that it selects have taints that it does not tolerate"},
		{func(n *corev1.Node) bool { return Reaches(n, m.Volumes) }, "no node that suits it can reach its volumes"},
		{func(n *corev1.Node) bool { return Within(requests, n.Status.Allocatable) },
			"no node that suits it is large enough for " + v1alpha1.DescribeResources(requests)},
		{func(n *corev1.Node) bool { return !Repelled(pod, n, others) },
			"its anti-affinity keeps it off every node that suits it"},
	} {
		nodes = slices.DeleteFunc(nodes, func(n *corev1.Node) bool { return !filter.keep(n) })
		if len(nodes) == 0 {
			return nil, filter.why
		}
	}
	slices.SortFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(a.Name, b.Name) })
	if own := slices.Index(nodes, m.Node); own > 0 {
		nodes[0], nodes[own] = nodes[own], nodes[0]
	}
	return nodes, ""
}

// Requests is what a pod with its defaults applied asks of a node.
func Requests(pod *corev1.Pod) corev1.ResourceList {
	return resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
}

// Within reports whether no request exceeds what is available.
func Within(requests, available corev1.ResourceList) bool {
	for name, quantity := range requests {
		if quantity.Cmp(available[name]) > 0 {
			return false
		}
	}
	return true
}

// Repelled reports whether a pod's required anti-affinity keeps it off a node because of one of the given members.
func Repelled(pod *corev1.Pod, node *corev1.Node, others []*member.Member) bool {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return false
	}
	for _, term := range pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
		selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
		place, labelled := node.Labels[term.TopologyKey]
		elsewhere := len(term.Namespaces) > 0 && term.NamespaceSelector == nil &&
			!slices.Contains(term.Namespaces, pod.Namespace)
		if err != nil || !labelled || elsewhere || len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) > 0 {
			continue
		}
		if slices.ContainsFunc(others, func(m *member.Member) bool {
			return m.Live() && m.Node != nil && m.Node.Labels[term.TopologyKey] == place &&
				selector.Matches(labels.Set(m.Pod.Labels))
		}) {
			return true
		}
	}
	return false
}
