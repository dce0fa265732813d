package etcddriver

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// state is what one member says.
type state struct {
	driver.Report
	cluster uint64
	// alarms is the text of those that the member knows of.
	alarms string
	// list is given by a member that is healthy.
	list []*etcdserverpb.Member
}

func (e *cluster) Observe(ctx context.Context, members []driver.Peer) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}}
	var source *driver.Answer[state]
	var leaders []string
	clusters := map[uint64]bool{}
	for _, answer := range driver.AskEach(ctx, members, driver.Timeout, e.ask) {
		if answer.Err != nil {
			view.Reports[answer.Name] = driver.Silent(answer.Err)
			continue
		}
		view.Reports[answer.Name] = answer.Value.Report
		if strings.Contains(answer.Value.alarms, etcdserverpb.AlarmType_CORRUPT.String()) {
			view.Hold = "etcd has raised its CORRUPT alarm"
		}
		if strings.Contains(answer.Value.alarms, etcdserverpb.AlarmType_NOSPACE.String()) {
			view.Alarm = "etcd is out of space, and refuses writes; " +
				"raise --quota-backend-bytes or compact and defragment it, then disarm its NOSPACE alarm"
		}
		if answer.Value.Role == v1alpha1.RoleLeader {
			leaders = append(leaders, answer.Name)
		}
		if answer.Value.list != nil {
			clusters[answer.Value.cluster] = true
			if source == nil || answer.Value.Role == v1alpha1.RoleLeader {
				source = answer
			}
		}
	}
	switch {
	case len(clusters) > 1:
		view.Hold = "the members belong to more than one etcd cluster"
	case len(leaders) > 1:
		view.Hold = driver.Rivals(leaders)
	case source != nil:
		view.List = e.list(ctx, source, members, view)
	}
	return view
}

func (e *cluster) ask(ctx context.Context, peer driver.Peer) (state, error) {
	asking := &session{cluster: e, ctx: ctx, peer: peer}
	defer asking.close()
	status, err := asking.status()
	if err != nil {
		return state{}, err
	}
	s := state{cluster: status.Header.ClusterId, alarms: strings.Join(status.Errors, " ")}
	switch {
	case status.Leader == 0:
		s.Message = "it has no leader"
		return s, nil
	case status.IsLearner:
		s.Role = v1alpha1.RoleLearner
		s.Healthy = true
		return s, nil
	case status.Leader == status.Header.MemberId:
		s.Role = v1alpha1.RoleLeader
	default:
		s.Role = v1alpha1.RoleFollower
	}
	list, err := asking.members(status.Version)
	if driver.IsRefusal(err) {
		return state{}, err
	} else if err != nil {
		s.Role = v1alpha1.RoleFollower
		s.Message = "a linearizable read failed: " + err.Error()
		return s, nil
	}
	s.Healthy = true
	s.list = list
	return s, nil
}

func (e *cluster) list(
	ctx context.Context, source *driver.Answer[state], members []driver.Peer, view driver.View,
) []driver.ListEntry {
	var list []driver.ListEntry
	var metrics []string
	for _, entry := range source.Value.list {
		listed := driver.ListEntry{Name: cmp.Or(strings.Join(entry.PeerURLs, ","), entry.Name), Voter: !entry.IsLearner}
		if i := slices.IndexFunc(members, func(peer driver.Peer) bool { return isEntryOf(entry, peer) }); i >= 0 {
			listed.Name = members[i].Name
		} else if name := nameIn(entry, source.Peer); name != "" {
			listed.Name = name
		}
		if report, asked := view.Reports[listed.Name]; asked && !report.Healthy && source.Value.Role == v1alpha1.RoleLeader {
			if metrics == nil {
				metrics = e.activePeers(ctx, source.Peer)
			}
			inactive := fmt.Sprintf(`Remote="%x"} 0`, entry.ID)
			listed.Down = slices.ContainsFunc(metrics, func(line string) bool { return strings.HasSuffix(line, inactive) })
		}
		list = append(list, listed)
	}
	slices.SortFunc(list, func(a, b driver.ListEntry) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

// nameIn names an entry whose peer URL is under the same Service as a member's.
func nameIn(entry *etcdserverpb.Member, known driver.Peer) string {
	for _, peerURL := range entry.PeerURLs {
		_, address, _ := strings.Cut(peerURL, "//")
		if name, _, found := strings.Cut(address, strings.TrimPrefix(known.Host, known.Name)+":"); found {
			return name
		}
	}
	return ""
}

// activePeers returns the leader's metrics on its connections, which are the
// only place where etcd says that a peer is out of touch. Without them, no peer counts as down.
func (e *cluster) activePeers(ctx context.Context, leader driver.Peer) []string {
	ctx, cancel := context.WithTimeout(ctx, driver.Timeout)
	defer cancel()
	text, _ := wire.Text(ctx, leader, "metrics", func() (kept string, err error) {
		request := wire.HTTP{Method: http.MethodGet, Port: e.spec.ClientPort, Path: "/metrics", Limit: 4 << 20}
		reply, err := request.Send(ctx, driver.Access{TLS: e.access.TLS}, leader)
		for line := range strings.Lines(string(reply.Body)) {
			if strings.HasPrefix(line, "etcd_network_active_peers{") {
				kept += line
			}
		}
		return kept, err
	})
	return strings.Split(text, "\n")
}
