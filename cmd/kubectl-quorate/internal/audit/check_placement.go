package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
)

func nodeLoss(g *group) *Finding {
	itself := func(node string) string { return node }
	node, lost := g.crowded(itself)
	if lost == nil {
		return nil
	}
	f := &Finding{Severity: High, Fix: g.spread(corev1.LabelHostname), Message: g.crowding("Node "+node, lost)}
	nodes := g.places(itself)
	switch {
	case g.canSpreadOver(nodes):
	case g.unseen.Nodes != "":
		f.Severity = Medium
		f.Message += " The nodes could not be read, so the cluster may have too few to do better."
	default:
		g.lowerUnavoidable(f, nodes, "node")
	}
	return f
}

func zoneLoss(g *group) *Finding {
	scheduled := slices.ContainsFunc(g.members, func(p *pod) bool { return p.node() != "" })
	if g.unseen.Nodes != "" || !g.replicated() || !scheduled {
		return nil
	}
	if g.zones.Len() == 0 {
		return &Finding{
			Severity: Low,
			Message: "No node has a zone label, so all members may share one zone, and go down with it. " +
				"This is low because the cluster shows no zones to spread over.",
			Fix: script(
				comment("If the nodes are in several zones, give each the label "+corev1.LabelTopologyZone+", and then:"),
				g.spread(corev1.LabelTopologyZone)),
		}
	}
	zone, lost := g.crowded(g.zoneOf)
	if lost == nil {
		return nil
	}
	f := &Finding{Severity: High, Fix: g.spread(corev1.LabelTopologyZone), Message: g.crowding("Zone "+zone, lost)}
	if zones := g.places(g.zoneOf); !g.canSpreadOver(zones) {
		g.lowerUnavoidable(f, zones, "zone")
	}
	return f
}

// crowded finds the fullest place, if its loss is more than the system survives.
// A place with one member never counts, since no placement lets two voters survive the loss of either.
func (g *group) crowded(placeOf func(node string) string) (fullest string, members []*pod) {
	if !g.replicated() {
		return "", nil
	}
	byPlace := map[string][]*pod{}
	for _, p := range g.members {
		byPlace[placeOf(p.node())] = append(byPlace[placeOf(p.node())], p)
	}
	delete(byPlace, "")
	for _, place := range slices.Sorted(maps.Keys(byPlace)) {
		if len(byPlace[place]) > max(len(members), g.tolerated(), 1) {
			fullest, members = place, byPlace[place]
		}
	}
	return fullest, members
}

func (g *group) crowding(place string, lost []*pod) string {
	return fmt.Sprintf("%s has %d of the %d members (%s), and its loss takes them down together. %s",
		place, len(lost), len(g.members), podNames(lost), g.stakes())
}

func (g *group) canSpreadOver(places int) bool { return places*g.tolerated() >= len(g.members) }

// lowerUnavoidable lowers a finding that no placement in this cluster could avoid.
func (g *group) lowerUnavoidable(f *Finding, places int, unit string) {
	if places == 1 {
		f.Severity = Low
		f.Message += fmt.Sprintf(" This is low because the cluster has only one %s for these pods.", unit)
	} else {
		f.Severity = Medium
		f.Message += fmt.Sprintf(" This is medium because no way to spread %d members over %d %ss does better.",
			len(g.members), places, unit)
	}
	first := fmt.Sprintf("First give the cluster three %ss or more.", unit)
	if places >= 3 || g.tolerated() == 0 {
		first = "First give the system an odd number of members."
	}
	f.Fix = script(comment(first), f.Fix)
}

// zoneOf is "" for a node that has no zone, or is not known.
func (c *cluster) zoneOf(name string) string {
	if node := c.nodes[name]; node != nil {
		return cmp.Or(node.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelFailureDomainBetaZone])
	}
	return ""
}

// admits ignores the taints that come and go with a node's condition or a cordon.
func admits(node *corev1.Node, spec *corev1.PodSpec) bool {
	return placement.NeedsOf(spec).Tolerates(node)
}

// places counts, up to one for each member, the nodes or zones that a system could use.
func (g *group) places(placeOf func(node string) string) int {
	places := sets.New[string]()
	add := func(node string) (enough bool) {
		if place := placeOf(node); place != "" {
			places.Insert(place)
		}
		return places.Len() >= len(g.members)
	}
	for _, p := range g.members {
		add(p.node())
	}
	for name, node := range g.nodes {
		if admits(node, &g.sets[0].Spec.Template.Spec) && add(name) {
			break
		}
	}
	if g.unseen.Nodes != "" {
		for name := range g.inUse {
			if add(name) {
				break
			}
		}
	}
	return min(places.Len(), len(g.members))
}

// canMove reports whether another node could take a member. It takes a claim to be bound to its zone.
func (c *cluster) canMove(p *pod) bool {
	affinity := nodeaffinity.GetRequiredNodeAffinity(p.live)
	for name, node := range c.nodes {
		down := slices.ContainsFunc(node.Status.Conditions, func(condition corev1.NodeCondition) bool {
			return condition.Type == corev1.NodeReady && condition.Status != corev1.ConditionTrue
		})
		leavesClaims := len(p.set.Spec.VolumeClaimTemplates) > 0 && c.zoneOf(name) != c.zoneOf(p.node())
		if name == p.node() || down || member.NodeCordoned(node) || leavesClaims {
			continue
		}
		if fits, _ := affinity.Match(node); fits && admits(node, &p.live.Spec) {
			return true
		}
	}
	return false
}
