package placement

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/core/member"
)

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

// Needs is what a member in the given domain, or in none, requires of a node.
func (l Layout) Needs(domain string) Needs {
	own := *l.template
	own.Affinity = own.Affinity.DeepCopy()
	l.constrainNodes(&own, domain)
	return NeedsOf(&own)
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
	_, untolerated := corev1helpers.FindMatchingUntoleratedTaint(klog.Logger{}, node.Spec.Taints, n.tolerations, repels,
		true)
	return !untolerated
}

// Usable reports whether a node takes new pods now.
func Usable(node *corev1.Node) bool { return member.NodeReady(node) && !member.NodeCordoned(node) }

// passingTaints are the prefixes of taints that tell of a node's state rather than of its purpose.
var passingTaints = []string{
	"node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "node.cluster.x-k8s.io/", "karpenter.sh/",
}

// repels leaves out the taints that only express a preference, and those that pass.
func repels(taint *corev1.Taint) bool {
	passing := slices.ContainsFunc(passingTaints, func(prefix string) bool { return strings.HasPrefix(taint.Key, prefix) })
	return taint.Effect != corev1.TaintEffectPreferNoSchedule && !passing && !member.DrainTaint(*taint)
}
