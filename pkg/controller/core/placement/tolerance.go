package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Tolerance is whether a set, as it is placed now, survives losing any one domain.
type Tolerance struct {
	Tolerant bool
	Reason   v1alpha1.Reason
	Message  string
}

// Tolerance judges a set that serves while it has the needed number of members.
func (l Layout) Tolerance(s *member.Snapshot, needed int) Tolerance {
	verdict := l.domainTolerance(s, needed)
	node, sharers := sharedHost(s)
	if len(sharers) == 0 {
		return verdict
	}
	verdict.Message += fmt.Sprintf("; %s share node %s", member.Names(sharers), node)
	if verdict.Tolerant && len(member.CountByDomain(sharers)) > 1 {
		message := fmt.Sprintf(
			"%s are in different domains but share node %s; give the domains node selectors that do not overlap",
			member.Names(sharers), node)
		return Tolerance{Reason: v1alpha1.ReasonSharedHost, Message: message}
	}
	return verdict
}

func (l Layout) domainTolerance(s *member.Snapshot, needed int) Tolerance {
	intolerant := func(reason v1alpha1.Reason, format string, args ...any) Tolerance {
		return Tolerance{Reason: reason, Message: fmt.Sprintf(format, args...)}
	}
	counts := member.CountByDomain(s.Members)
	total := len(s.Members)
	switch {
	case total == 0:
		return Tolerance{true, v1alpha1.ReasonAsExpected, "the set has no members"}
	case len(l.Domains) == 0:
		return intolerant(v1alpha1.ReasonNoDomains,
			"no node that suits the set has the label %s; label the nodes, or set placement.topologyKey", l.Key())
	case counts[""] > 0:
		unplaced := s.Where(func(m *member.Member) bool { return m.Domain == "" })
		return intolerant(v1alpha1.ReasonMemberUnplaced, "no domain is known for %s", member.Names(unplaced))
	}
	out := l.Out(s)
	left := total
	for _, domain := range out {
		left -= counts[domain]
		delete(counts, domain)
	}
	largest := ""
	for _, domain := range slices.Sorted(maps.Keys(counts)) {
		if counts[domain] > counts[largest] {
			largest = domain
		}
	}
	left -= counts[largest]
	loss := fmt.Sprintf("losing %s would leave %d of %d members, with %d needed",
		cmp.Or(largest, "a domain"), left, total, needed)
	switch {
	case left >= needed:
		return Tolerance{true, v1alpha1.ReasonSpread, loss}
	case len(out) > 0:
		return intolerant(v1alpha1.ReasonDomainDown, "no node is ready in %s, so %s", member.List(out), loss)
	case len(l.Domains) < member.EnoughDomains:
		return intolerant(v1alpha1.ReasonTooFewDomains,
			"the set has only %s to run in, so %s; it takes three domains", member.List(l.Domains), loss)
	case total-(total+len(l.Domains)-1)/len(l.Domains) < needed:
		return intolerant(v1alpha1.ReasonTooFewSpare,
			"%s; no spread over %d domains does better at this size and policy", loss, len(l.Domains))
	}
	return intolerant(v1alpha1.ReasonSkewed, "%s; %s", loss, cmp.Or(l.Respread, "move a member out of it"))
}

// sharedHost finds the node with the most members,
// where it matters that they share one: among voters, or across domains.
func sharedHost(s *member.Snapshot) (node string, sharers []*member.Member) {
	hosts := map[string][]*member.Member{}
	for _, m := range s.Where((*member.Member).Scheduled) {
		hosts[m.Pod.Spec.NodeName] = append(hosts[m.Pod.Spec.NodeName], m)
	}
	voting := s.Set.Spec.Disruption.Policy == v1alpha1.PolicyQuorum
	for _, name := range slices.Sorted(maps.Keys(hosts)) {
		if on := hosts[name]; len(on) > max(1, len(sharers)) && (voting || len(member.CountByDomain(on)) > 1) {
			node, sharers = name, on
		}
	}
	return node, sharers
}
