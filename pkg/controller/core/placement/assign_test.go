package placement_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/test/given"
)

func survey(facts member.Facts) (placement.Layout, *member.Snapshot) {
	return placement.Survey(&facts.Update.Inputs, facts.Nodes), member.Take(facts)
}

// members are given by their domains, with "-" for none.
func members(domains string) []*member.Member {
	var all []*member.Member
	for i, domain := range strings.Fields(domains) {
		all = append(all, &member.Member{Ordinal: i, Domain: strings.Trim(domain, "-")})
	}
	return all
}

func TestANewMemberGoesWhereThereAreFewest(t *testing.T) {
	layout, _ := survey(given.Facts("", nil, nil))
	for name, test := range map[string]struct{ members, want string }{
		"the lowest count":                  {"a a b c c", "b"},
		"an empty domain competes":          {"a b", "c"},
		"an unassigned member is uncounted": {"a b c c - - a", "b"},
		"an unknown domain is never chosen": {"a a b b c c c x a", "b"},
	} {
		if _, got := layout.Next("seed", &member.Member{}, members(test.members), nil); got != test.want {
			t.Errorf("%s: %q, want %q", name, got, test.want)
		}
	}
	unpinned := placement.Survey(&given.Facts("", nil, nil).Update.Inputs, nil)
	if _, got := unpinned.Next("seed", &member.Member{}, nil, nil); got != "" {
		t.Errorf("with no domains: %q", got)
	}
}

func TestTiesDifferFromSetToSet(t *testing.T) {
	layout, _ := survey(given.Facts("", nil, nil))
	first := map[string]int{}
	for i := range 300 {
		_, domain := layout.Next(fmt.Sprint("ns/set-", i), &member.Member{}, nil, nil)
		first[domain]++
	}
	if first["a"] < 70 || first["b"] < 70 || first["c"] < 70 {
		t.Errorf("300 sets start in %v", first)
	}
}

func TestFullest(t *testing.T) {
	layout, _ := survey(given.Facts("", nil, nil))
	for name, test := range map[string]struct {
		members    string
		candidates []int
		want       int
	}{
		"domains rank by all members, not by candidates": {"a a a b b", []int{0, 3, 4}, 0},
		"the fullest that holds a candidate":             {"a a a b b c", []int{3, 5}, 3},
		"the highest ordinal in it":                      {"a a a b", []int{0, 1, 3}, 1},
		"an unassigned member goes first":                {"- a a b", []int{0, 1, 2, 3}, 0},
		"as does one in an unknown domain":               {"x a a b", []int{0, 1, 2, 3}, 0},
	} {
		all := members(test.members)
		chosen := sets.New(test.candidates...)
		candidates := member.Where(all, func(m *member.Member) bool { return chosen.Has(m.Ordinal) })
		if got := layout.Fullest("seed", all, candidates).Ordinal; got != test.want {
			t.Errorf("%s: member %d, want %d", name, got, test.want)
		}
	}
	if got := layout.Fullest("seed", members("a b"), nil); got != nil {
		t.Errorf("with no candidate: %v", got)
	}
}

func TestSurvey(t *testing.T) {
	taint := func(key string) func(member.Nodes) {
		return func(nodes member.Nodes) {
			nodes["c1"].Spec.Taints = []corev1.Taint{{Key: key, Effect: corev1.TaintEffectNoSchedule}}
		}
	}
	for name, test := range map[string]struct {
		edit  given.Edit
		nodes func(member.Nodes)
		want  string
	}{
		"three zones":            {want: "[a b c] true"},
		"a cordoned node counts": {nodes: taint(corev1.TaintNodeUnschedulable), want: "[a b c] true"},
		"an unready node counts": {nodes: taint(corev1.TaintNodeUnreachable), want: "[a b c] true"},
		"a foreign node doesn't": {nodes: taint("gpu"), want: "[a b] false"},
		"unless it is dedicated": {nodes: taint("gpu"), want: "[a b c] true", edit: func(set *v1alpha1.QuorumSet) {
			set.Spec.Placement.DedicatedNodes.Tolerations = []corev1.Toleration{
				{Key: "gpu", Operator: corev1.TolerationOpExists},
			}
		}},
		"hosts are never pinned": {want: "[a1 b1 c1] false", edit: func(set *v1alpha1.QuorumSet) {
			set.Spec.Placement.TopologyKey = corev1.LabelHostname
		}},
		"listed domains always": {edit: given.Domains("z", "a"), want: "[a z] true"},
	} {
		set := given.Set("db", 3)
		nodes := given.Nodes(1, "a", "b", "c")
		if test.edit != nil {
			test.edit(set)
		}
		if test.nodes != nil {
			test.nodes(nodes)
		}
		layout := placement.Survey(&given.Revision(set).Inputs, nodes)
		if fmt.Sprint(layout.Domains, layout.Pinned) != test.want {
			t.Errorf("%s: %v %t, want %s", name, layout.Domains, layout.Pinned, test.want)
		}
	}
}

func TestTolerance(t *testing.T) {
	without := func(zones ...string) func(*member.Facts) {
		return func(f *member.Facts) {
			for name := range given.Nodes(3, zones...) {
				delete(f.Nodes, name)
			}
		}
	}
	for _, test := range []struct {
		members string
		edit    given.Edit
		and     func(*member.Facts)
		want    string
	}{
		{members: "a b c", want: "true Spread: losing a would leave 2 of 3 members, with 2 needed"},
		{members: "a a b", want: "false Skewed: losing a would leave 1 of 3 members, with 2 needed; move a member out of it"},
		{members: "a b a", and: without("c"),
			want: "false TooFewDomains: the set has only a and b to run in, " +
				"so losing a would leave 1 of 3 members, with 2 needed; it takes three domains"},
		{members: "a b c a", want: "false TooFewSpare: losing a would leave 2 of 4 members, with 3 needed; " +
			"no spread over 3 domains does better at this size and policy"},
		{members: "a b c a b", and: func(f *member.Facts) { f.Pods["db-3"].Spec.NodeName = "a1" },
			want: "true Spread: losing a would leave 3 of 5 members, with 3 needed; db-0 and db-3 share node a1"},
		{members: "a b c", edit: given.Domains("a", "b", "c"),
			and: func(f *member.Facts) { f.Pods["db-1"].Spec.NodeName = "a1" },
			want: "false SharedHost: db-0 and db-1 are in different domains but share node a1; " +
				"give the domains node selectors that do not overlap"},
		{members: "a b c", and: without("a", "b", "c"),
			want: "false NoDomains: no node that suits the set has the label topology.kubernetes.io/zone; " +
				"label the nodes, or set placement.topologyKey"},
		{members: "a b c,gone", and: without("c"),
			want: "false DomainDown: no node is ready in c, so losing a would leave 1 of 3 members, with 2 needed"},
	} {
		facts := given.Facts(test.members, test.edit, nil)
		if test.and != nil {
			test.and(&facts)
		}
		layout, s := survey(facts)
		verdict := layout.Tolerance(s, len(s.Members)/2+1)
		if got := fmt.Sprintf("%t %s: %s", verdict.Tolerant, verdict.Reason, verdict.Message); got != test.want {
			t.Errorf("%s\n got: %s\nwant: %s", test.members, got, test.want)
		}
	}
}
