package audit

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
)

func nodeLoss(g *group) *Finding {
	itself := func(node string) string { return node }
	node, lost := g.crowded(itself)
	if lost == nil {
		return nil
	}
	f := &Finding{Code: NodeLossBreaksQuorum, Severity: High, Fix: g.spread(corev1.LabelHostname), Message: g.crowding("Node "+node, lost)}
	switch nodes := g.places(itself); {
	case g.canSpreadOver(nodes):
	case g.unseen.Nodes != "":
		f.Severity, f.Message = Medium, f.Message+" The nodes could not be read, so the cluster may have too few to do better."
	default:
		g.lowerUnavoidable(f, nodes, "node")
	}
	return f
}

func zoneLoss(g *group) *Finding {
	if g.unseen.Nodes != "" || !g.replicated() || !slices.ContainsFunc(g.members, func(p *pod) bool { return p.node() != "" }) {
		return nil
	}
	if g.topology.zones.Len() == 0 {
		return &Finding{
			Code: ZoneLossBreaksQuorum, Severity: Low,
			Message: "No node has a zone label, so all members may share one zone, and go down with it. This is low because the cluster shows no zones to spread over.",
			Fix:     script(comment("If the nodes are in several zones, give each the label "+corev1.LabelTopologyZone+", and then:"), g.spread(corev1.LabelTopologyZone)),
		}
	}
	zone, lost := g.crowded(g.topology.zoneOf)
	if lost == nil {
		return nil
	}
	f := &Finding{Code: ZoneLossBreaksQuorum, Severity: High, Fix: g.spread(corev1.LabelTopologyZone), Message: g.crowding("Zone "+zone, lost)}
	if zones := g.places(g.topology.zoneOf); !g.canSpreadOver(zones) {
		g.lowerUnavoidable(f, zones, "zone")
	}
	return f
}

// crowded finds the fullest place, if its loss is more than the system survives.
// One member alone is never a crowd: no placement helps two voters.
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
	return fmt.Sprintf("%s has %d of the %d members (%s), and its loss takes them down together. %s", place, len(lost), len(g.members), podNames(lost), g.stakes())
}

func (g *group) canSpreadOver(places int) bool { return places*g.tolerated() >= len(g.members) }

// lowerUnavoidable lowers a finding that no placement in this cluster could avoid.
func (g *group) lowerUnavoidable(f *Finding, places int, unit string) {
	if places == 1 {
		f.Severity, f.Message = Low, fmt.Sprintf("%s This is low because the cluster has only one %s for these pods.", f.Message, unit)
	} else {
		f.Severity, f.Message = Medium, fmt.Sprintf("%s This is medium because no way to spread %d members over %d %ss does better.", f.Message, len(g.members), places, unit)
	}
	first := fmt.Sprintf("First give the cluster three %ss or more.", unit)
	if places >= 3 || g.tolerated() == 0 {
		first = "First give the system an odd number of members."
	}
	f.Fix = script(comment(first), f.Fix)
}
