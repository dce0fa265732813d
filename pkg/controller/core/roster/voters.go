package roster

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Voters counts the voters that are not members.
type Voters struct {
	// Absent names those that the system may still count.
	Absent []string `json:"absent,omitempty"`
	// ClaimsCounted is set once those who left claims behind have been added to them.
	ClaimsCounted bool `json:"claimsCounted,omitempty"`
	// SpentForgets has, by member, the value of a forget annotation that was there while the member was wanted.
	SpentForgets map[string]string `json:"spentForgets,omitempty"`
}

// The absent voters are bounded in number and length, since a driver may list anything.
const mostAbsent, longestName = 100, 253

// CountAbsent records the voters that are not members.
func (r *Roster) CountAbsent(voters []string, claimsCounted bool) {
	voters = without(voters, func(name string) bool { return r.Has(name) || len(name) > longestName })
	slices.Sort(voters)
	voters = slices.Compact(voters)
	r.Voters.Absent = voters[:min(len(voters), mostAbsent)]
	r.Voters.ClaimsCounted = claimsCounted
}

// SpendForgets notes the forget annotations that are there while their members are wanted.
// What was said of such a member does not count for its next removal.
func (r *Roster) SpendForgets(annotations map[string]string, wanted func(name string) bool) {
	earlier := r.Voters.SpentForgets
	r.Voters.SpentForgets = nil
	for key, token := range annotations {
		name, forgets := strings.CutPrefix(key, v1alpha1.AnnotationForgetPrefix)
		if forgets && token != "" && (earlier[name] == token || wanted(name)) {
			r.Voters.SpentForgets = labels.Merge(r.Voters.SpentForgets, labels.Set{name: token})
		}
	}
}
