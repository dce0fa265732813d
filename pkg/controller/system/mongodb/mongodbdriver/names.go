package mongodbdriver

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

type answer = driver.Answer[hello]

// host is what a member calls itself, or "" if it has not said.
func (h hello) host() string {
	if h.Me == "" && h.Primary {
		return h.Follows
	}
	return h.Me
}

// names tells which member a host in the configuration is. A replica set may list names from outside the cluster.
type names struct {
	members []driver.Peer
	byHost  map[string]string
	// outside is set if a member calls itself by a name that is not its pod's.
	outside bool
}

func namesOf(members []driver.Peer, answers []*answer) names {
	n := names{members: members, byHost: map[string]string{}}
	for _, a := range answers {
		// A name that is some pod's own stays that pod's, whoever claims it.
		if host := a.Value.host(); host != "" && driver.NameOf(host, members) == host {
			n.byHost[host] = a.Name
			n.outside = true
		}
	}
	return n
}

// name is the member's, or else the host itself.
func (n names) name(host string) string {
	if name, known := n.byHost[host]; known {
		return name
	}
	return driver.NameOf(host, n.members)
}

// locate finds a member's place in a configuration, or -1.
func (n names) locate(r summary, peer driver.Peer) int {
	return slices.IndexFunc(r.Config.Members, func(m configured) bool { return n.name(m.Host) == peer.Name })
}

// unmatched lists the entries of a configuration that have no member's name.
func (n names) unmatched(r summary) []configured {
	return slices.DeleteFunc(slices.Clone(r.Config.Members), func(m configured) bool { return n.name(m.Host) != m.Host })
}

// eliminate matches the members that have given no name, such as one that is down, with the entries that are left.
// Those must be as many, and so alike that the view is the same whichever is whose.
// No entry is changed on this evidence.
func (n names) eliminate(r summary, answers []*answer) {
	nameless := slices.DeleteFunc(slices.Clone(n.members), func(peer driver.Peer) bool {
		listed := n.locate(r, peer) >= 0
		elsewhere := slices.ContainsFunc(answers, func(a *answer) bool {
			return a.Name == peer.Name && a.Err == nil && (a.Value.SetName == "" || a.Value.host() != "")
		})
		return listed || elsewhere || peer.Phase.Inbound()
	})
	left := n.unmatched(r)
	differ := slices.ContainsFunc(left, func(m configured) bool { return !r.alike(m, left[0]) })
	if !n.outside || len(left) != len(nameless) || differ {
		return
	}
	for i, m := range left {
		n.byHost[m.Host] = nameless[i].Name
	}
}

func (r summary) alike(a, b configured) bool {
	return a.Votes == b.Votes && (a.Priority == 0) == (b.Priority == 0) && r.behind(a) == r.behind(b)
}
