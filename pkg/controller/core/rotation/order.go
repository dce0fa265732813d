package rotation

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
)

// Next picks, from the members that await a restart, those that go now: one, or under the Domain policy one domain's.
func Next(s *member.Snapshot, waiting []*member.Member) []*member.Member {
	if first := s.Obstructing(); slices.Contains(waiting, first) {
		return []*member.Member{first}
	}
	// Under OrderedReady, a StatefulSet creates no pod above one that is not Ready.
	if lowest := lowestUnready(waiting); len(lowest) > 0 {
		return byCost(lowest)[:1]
	}
	return cheapest(s, waiting)
}

// lowestUnready has, of each StatefulSet under OrderedReady, the lowest member that is ill and not Ready.
func lowestUnready(waiting []*member.Member) (lowest []*member.Member) {
	for _, m := range waiting {
		sameGroup := func(other *member.Member) bool { return other.Group == m.Group }
		if m.Ordered && m.Impaired && !m.Ready() && !slices.ContainsFunc(lowest, sameGroup) {
			lowest = append(lowest, m)
		}
	}
	return lowest
}

// byCost puts first the member whose restart costs least, and of equals the highest.
func byCost(members []*member.Member) []*member.Member {
	return slices.SortedFunc(slices.Values(members), func(a, b *member.Member) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), member.Compare(b, a))
	})
}

// NextInPlace is Next for a change that needs no new pod, so the order in which pods are created is of no concern.
func NextInPlace(s *member.Snapshot, waiting []*member.Member) *member.Member {
	// A member that the last change in place has made ill has the least to lose, and shows whether this one mends it.
	harmed := func(m *member.Member) bool { return m.Impaired && !m.WasReady && m.InPlace.Watched() }
	return cmp.Or(member.First(waiting, harmed), cheapest(s, waiting)[0])
}

func cheapest(s *member.Snapshot, waiting []*member.Member) []*member.Member {
	due := byCost(firstInOrder(waiting))
	if !pdb.ByDomain(s) {
		return due[:1]
	}
	// A domain that is disrupted already, or half done, is finished first, and the leader's comes last.
	ranks := map[string]int{}
	for _, m := range s.Members {
		switch {
		case m.Unhealthy():
			ranks[m.Domain] -= 1 << 20
		case m.Leads():
			ranks[m.Domain] += 1 << 10
		case !slices.Contains(waiting, m):
			ranks[m.Domain]--
		}
	}
	// No healthy member goes while one in another domain is ill, so that one has its turn first.
	candidates := member.Where(due, func(m *member.Member) bool { return m.Impaired })
	if len(candidates) == 0 {
		candidates = due
	}
	domain := slices.MinFunc(candidates, func(a, b *member.Member) int {
		return cmp.Compare(ranks[a.Domain], ranks[b.Domain])
	}).Domain
	return member.Where(due, func(m *member.Member) bool { return m.Domain == domain })
}

// firstInOrder leaves out the healthy members that the driver puts after others.
// The leader goes last, so none waits for that.
func firstInOrder(waiting []*member.Member) []*member.Member {
	followers := member.Where(waiting, func(m *member.Member) bool { return m.Healthy() && !m.Leads() })
	if len(followers) == 0 {
		return waiting
	}
	first := slices.MinFunc(followers, func(a, b *member.Member) int { return cmp.Compare(a.Order, b.Order) })
	return member.Where(waiting, func(m *member.Member) bool { return m.Unhealthy() || m.Order <= first.Order })
}

// rank puts first the members whose restart costs least. Nobody healthy goes while another is not.
func rank(m *member.Member) int {
	unready := !m.Serving() && !m.Ready()
	places := []bool{
		m.Down(), unready && !m.WasReady, unready, !m.Serving(), m.Unhealthy() && !m.Leads(), m.Unhealthy(), !m.Leads(), true,
	}
	return slices.Index(places, true)
}

// Queue lists the first of the members that await a restart, in the order in which they would go.
func Queue(s *member.Snapshot, waiting []*member.Member, most int) (queue []*member.Member) {
	for len(waiting) > 0 && len(queue) < most {
		next := Next(s, waiting)
		queue = append(queue, next...)
		waiting = member.Where(waiting, func(m *member.Member) bool { return !slices.Contains(next, m) })
	}
	return queue[:min(len(queue), most)]
}
