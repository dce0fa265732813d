package placement

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"quorate.dev/quorate/pkg/controller/core/member"
)

// zoneLabels are how volumes were tied to zones before node affinity.
var zoneLabels = []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone}

// Tied reports whether a member's volumes limit where it can run.
func Tied(m *member.Member) bool {
	return slices.ContainsFunc(m.Volumes, func(pv *corev1.PersistentVolume) bool {
		return len(terms(pv)) > 0 || labelledZones(pv) != nil
	})
}

func terms(pv *corev1.PersistentVolume) []corev1.NodeSelectorTerm {
	if pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
		return nil
	}
	return pv.Spec.NodeAffinity.Required.NodeSelectorTerms
}

func labelledZones(pv *corev1.PersistentVolume) []string {
	for _, key := range zoneLabels {
		if zones := pv.Labels[key]; zones != "" {
			return strings.Split(zones, "__")
		}
	}
	return nil
}

// Reaches reports whether all the volumes can be mounted on the node.
func Reaches(node *corev1.Node, volumes []*corev1.PersistentVolume) bool {
	for _, pv := range volumes {
		if volume.CheckNodeAffinity(pv, node.Labels) != nil {
			return false
		}
		zone := cmp.Or(node.Labels[zoneLabels[0]], node.Labels[zoneLabels[1]])
		if zones := labelledZones(pv); zones != nil && zone != "" && !slices.Contains(zones, zone) {
			return false
		}
	}
	return true
}

// volumeDomains lists the domains from which all of a member's volumes can be reached,
// and reports whether any node reaches them.
func (l Layout) volumeDomains(m *member.Member, nodes member.Nodes) (domains []string, reached bool) {
	for _, node := range nodes {
		if Reaches(node, m.Volumes) {
			domains = append(domains, l.domainsOf(node)...)
			reached = true
		}
	}
	slices.Sort(domains)
	return slices.Compact(domains), reached
}

// AnnotationSafeToEvict lets cluster-autoscaler remove a pod's node, which it
// otherwise never does for a pod of a controller that it does not know.
const AnnotationSafeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// KeepsDataOnNode reports whether a member would lose data along with its node.
func KeepsDataOnNode(spec *corev1.PodSpec, m *member.Member) bool {
	return slices.ContainsFunc(m.Volumes, onOneNode) || slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
		return v.HostPath != nil || (v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory)
	})
}

// onOneNode knows drivers' own topology keys by their last word,
// as in topology.topolvm.io/node and openebs.io/nodename.
func onOneNode(pv *corev1.PersistentVolume) bool {
	if len(terms(pv)) == 0 {
		return pv.Spec.HostPath != nil
	}
	return slices.ContainsFunc(terms(pv), func(term corev1.NodeSelectorTerm) bool {
		return len(term.MatchFields) > 0 ||
			slices.ContainsFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
				word := r.Key[strings.LastIndexByte(r.Key, '/')+1:]
				return strings.Contains(word, "host") || strings.Contains(word, "node")
			})
	})
}
