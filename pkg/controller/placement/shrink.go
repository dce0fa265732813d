package placement

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/member"
)

// Leavers chooses count members to remove, in the order in which they go.
func Leavers(members []*member.Member, count int) []*member.Member {
	leavers := slices.Clone(members[len(members)-count:])
	slices.Reverse(leavers)
	return leavers
}
