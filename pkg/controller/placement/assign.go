package placement

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/storage/volume"

	"quorate.dev/quorate/pkg/controller/member"
)

// Fewest is the domain to grow into, or "" if the layout pins nothing. The
// seed breaks ties: the same way every time, and differently from set to set.
func (l Layout) Fewest(seed string, members []*member.Member) string {
	if !l.Pinned {
		return ""
	}
	counts := Count(members)
	return slices.MinFunc(l.Domains, func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[a], counts[b]), tieBreak(seed, a, b))
	})
}

// Count is the number of members in each domain.
func Count(members []*member.Member) map[string]int {
	counts := map[string]int{}
	for _, m := range members {
		counts[m.Domain]++
	}
	return counts
}

func tieBreak(seed, a, b string) int {
	rank := func(domain string) uint64 {
		hash := fnv.New64a()
		hash.Write([]byte(domain + "/" + seed))
		return hash.Sum64() >> 8
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// Locate is the domain that a member is in now. Its node says so best, then
// its volumes, and only then its assignment.
func (l Layout) Locate(m *member.Member, nodes member.Nodes) string {
	if m.Node != nil {
		return l.DomainOf(m.Node)
	}
	if allowed, tied := l.volumeDomains(m, nodes); tied && !slices.Contains(allowed, m.Domain) {
		if len(allowed) == 0 {
			return ""
		}
		return allowed[0]
	}
	return m.Domain
}

// Next is the domain for a member's next pod: its own, unless that is no
// longer in the layout and no volume ties it there.
func (l Layout) Next(seed string, m *member.Member, s *member.Snapshot) string {
	if _, tied := l.volumeDomains(m, s.Nodes); tied || (l.Pinned && l.Has(m.Domain)) {
		return m.Domain
	}
	return l.Fewest(seed, s.Members)
}

// volumeDomains lists the domains from which all of a member's volumes can be
// reached, if its volumes limit it at all.
func (l Layout) volumeDomains(m *member.Member, nodes member.Nodes) (domains []string, tied bool) {
	if !slices.ContainsFunc(m.Volumes, limitsNodes) {
		return nil, false
	}
	for _, node := range nodes {
		if domain := l.DomainOf(node); domain != "" && !slices.Contains(domains, domain) && Reaches(node, m.Volumes) {
			domains = append(domains, domain)
		}
	}
	slices.Sort(domains)
	if len(domains) == 0 && m.Domain != "" && !l.Has(m.Domain) {
		// The domain has no nodes at present, so nothing says that the volumes are elsewhere.
		return []string{m.Domain}, true
	}
	return domains, true
}

// zoneLabels are how volumes were tied to zones before node affinity.
var zoneLabels = []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone}

func limitsNodes(pv *corev1.PersistentVolume) bool {
	return (pv.Spec.NodeAffinity != nil && pv.Spec.NodeAffinity.Required != nil) || labelledZones(pv) != nil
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
