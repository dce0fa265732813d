package rotation

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
)

// Order sorts members into the order in which they restart: those that are not
// healthy first, then from the highest ordinal down.
func Order(members []*member.Member) []*member.Member {
	return slices.SortedFunc(slices.Values(members), func(a, b *member.Member) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Ordinal, a.Ordinal))
	})
}

func rank(m *member.Member) int {
	return slices.Index([]v1alpha1.Health{v1alpha1.Down, v1alpha1.Unknown, v1alpha1.Healthy}, m.Health)
}
