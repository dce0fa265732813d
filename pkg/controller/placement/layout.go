// Package placement decides which failure domain each member lives in, which
// member leaves next, and the constraints that keep a pod where it belongs.
package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/revision"
)

// EnoughDomains is the least number of domains over which a majority can
// survive the loss of any one.
const EnoughDomains = 3

// Layout is the failure domains that one revision of a set may use.
type Layout struct {
	// Key is the node label that tells domains apart.
	Key string
	// Domains is sorted.
	Domains []string
	// Pinned is whether members are assigned to domains and held there.
	Pinned bool
}

// Survey finds the domains among the nodes that suit a revision. Cordoned and
// unready nodes count, so that a drain changes no assignment.
func Survey(inputs *revision.Inputs, nodes member.Nodes) Layout {
	layout := Layout{Key: corev1.LabelTopologyZone}
	needs := NeedsOf(&inputs.Template.Spec)
	for _, node := range nodes {
		if domain := node.Labels[layout.Key]; domain != "" && !slices.Contains(layout.Domains, domain) && needs.Suits(node) {
			layout.Domains = append(layout.Domains, domain)
		}
	}
	slices.Sort(layout.Domains)
	layout.Pinned = len(layout.Domains) >= EnoughDomains
	return layout
}

// DomainOf is the domain that a node is in, or "".
func (l Layout) DomainOf(node *corev1.Node) string { return node.Labels[l.Key] }

// Has reports whether a domain is one of the layout's.
func (l Layout) Has(domain string) bool { return slices.Contains(l.Domains, domain) }

// Needs is what a pod requires of a node.
type Needs struct {
	affinity    nodeaffinity.RequiredNodeAffinity
	tolerations []corev1.Toleration
	nodeName    string
}

// NeedsOf reads a pod's requirements.
func NeedsOf(spec *corev1.PodSpec) Needs {
	return Needs{nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity), spec.Tolerations, spec.NodeName}
}

// Suits reports whether the pod may run on the node when the node is well.
func (n Needs) Suits(node *corev1.Node) bool { return n.Selects(node) && n.Tolerates(node) }

// Selects reports whether the node meets the pod's required terms.
func (n Needs) Selects(node *corev1.Node) bool {
	matches, _ := n.affinity.Match(node) // A term that does not parse matches nothing, as in the scheduler.
	return matches && (n.nodeName == "" || n.nodeName == node.Name)
}

// Tolerates reports whether the pod tolerates the node's lasting taints.
func (n Needs) Tolerates(node *corev1.Node) bool {
	_, untolerated := corev1helpers.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, n.tolerations,
		func(taint *corev1.Taint) bool { return repels(taint) && !passing(taint) }, true)
	return !untolerated
}

func repels(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }

// passingTaints are the prefixes of taints that tell of a node's state rather
// than of its purpose.
var passingTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/",
	"ToBeDeletedByClusterAutoscaler", "karpenter.sh/",
}

func passing(taint *corev1.Taint) bool {
	return slices.ContainsFunc(passingTaints, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
}
