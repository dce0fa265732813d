package placement

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"slices"

	"quorate.dev/quorate/pkg/controller/core/member"
)

// fewest is the domain to grow into. The seed breaks ties: the same way every time, and differently from set to set.
func fewest(seed string, domains []string, members []*member.Member) string {
	counts := member.CountByDomain(members)
	return slices.MinFunc(domains, func(a, b string) int {
		return cmp.Or(cmp.Compare(counts[a], counts[b]), tieBreak(seed, a, b))
	})
}

func tieBreak(seed, a, b string) int {
	rankA := sha256.Sum256([]byte(seed + "/" + a))
	rankB := sha256.Sum256([]byte(seed + "/" + b))
	return bytes.Compare(rankA[:], rankB[:])
}

// Locate is the domain that a member is in now. Its node says so best, then its volumes, and only then its assignment.
func (l Layout) Locate(m *member.Member, nodes member.Nodes) string {
	var possible []string
	switch {
	case m.Node != nil:
		// A listed domain whose selector has changed keeps its members, who then move.
		possible = l.domainsOf(m.Node)
		if len(possible) == 0 && l.isListed() && l.Has(m.Domain) {
			return m.Domain
		}
	case Tied(m):
		var reached bool
		possible, reached = l.volumeDomains(m, nodes)
		if !reached {
			return m.Domain
		}
	default:
		return m.Domain
	}
	if slices.Contains(possible, m.Domain) {
		return m.Domain
	} else if len(possible) == 0 {
		return ""
	}
	return possible[0]
}

// Next is the domain for a member's next pod: its own, unless that is no longer in the
// layout and no volume ties it there. The layout is the one to render that pod with.
func (l Layout) Next(seed string, m *member.Member, staying []*member.Member, nodes member.Nodes) (Layout, string) {
	if m.Host != "" {
		l.Pinned = false // Its node is pin enough, in whatever domain that is now.
		return l, m.Domain
	}
	if Tied(m) {
		if possible, _ := l.volumeDomains(m, nodes); !slices.Contains(possible, m.Domain) {
			l.Pinned = false // No node shows where the volumes are, so a pin might exclude them.
		}
		return l, m.Domain
	}
	if !l.Pinned {
		return l, ""
	}
	if l.Has(m.Domain) {
		return l, m.Domain
	}
	return l, fewest(seed, l.Domains, staying)
}

// Elsewhere is the domain to try for a member that cannot be scheduled in its own, or "" if it has to stay.
func (l Layout) Elsewhere(seed string, m *member.Member, s *member.Snapshot) string {
	if Tied(m) || m.Host != "" || !l.Pinned {
		return ""
	}
	usable := l.usable(s.Nodes)
	own := slices.Index(usable, m.Domain)
	switch {
	case own < 0 && len(usable) > 0:
		return fewest(seed, usable, s.Members)
	case len(usable) > 1:
		// Its own has nodes but no room, and so may the emptiest other: try each in turn.
		return usable[(own+1)%len(usable)]
	}
	return ""
}
