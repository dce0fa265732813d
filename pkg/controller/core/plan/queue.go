package plan

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// mostQueued bounds what status lists, and what working out the order costs.
const mostQueued = 10

// queue lists the members that are to be taken down, in the order of the operations that want that.
func (p *Plan) queue() []*member.Member {
	inOrder := func(wanted func(*member.Member) bool) []*member.Member {
		waiting := func(m *member.Member) bool { return m.Live() && !m.Changing() && !p.TakesPodOf(m) && wanted(m) }
		return rotation.Queue(p.Snapshot, p.Where(waiting), mostQueued)
	}
	replaced := func(m *member.Member) bool { return p.Pending[m.Name] == v1alpha1.ActionReplace }
	later := p.Where(func(m *member.Member) bool { return p.Restarts(m) && !p.RestartsNow(m) })
	slices.Reverse(later)
	queue := slices.Concat(
		inOrder(replaced),
		inOrder(func(m *member.Member) bool { return p.RestartsNow(m) && !replaced(m) }),
		later,
		inOrder(func(m *member.Member) bool { return p.Patches(m) && !replaced(m) }),
		member.Where(p.Leavers, func(m *member.Member) bool { return !p.Member(m.Name).Changing() && !p.Restarts(m) }))
	return queue[:min(len(queue), mostQueued)]
}
