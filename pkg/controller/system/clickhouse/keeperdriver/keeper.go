// Package keeperdriver drives ClickHouse Keeper through its client port: four-letter words tell
// each server's state and move leadership, and the node /keeper/config has the list of servers.
// It is written from Keeper's source, and has not been run against a real server.
package keeperdriver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/zookeeper/zookeeperdriver"
)

// mostBehind is the default of Keeper's stale_log_gap.
const mostBehind = 10_000

type keeper struct{ zookeeperdriver.Client }

// Kind makes the driver.
var Kind = driver.Kind{New: func(c driver.Config) (driver.Driver, error) {
	return keeper{zookeeperdriver.Client{Port: c.Spec.ClickHouseKeeper.Port, Access: c.Access}}, nil
}}

type answer = driver.Answer[state]

// Observe asks every server for its own place in the log, since the leader counts even a stopped follower as in sync.
// For the same reason it calls no member down.
func (k keeper) Observe(ctx context.Context, members []driver.Peer) driver.View {
	answers := driver.AskEach(ctx, members, driver.Timeout, k.state)
	view := driver.View{Reports: map[string]driver.Report{}}
	var leaders []string
	var head *answer
	for _, a := range answers {
		view.Reports[a.Name] = report(a, len(members))
		if view.Reports[a.Name].Role == v1alpha1.RoleLeader {
			leaders = append(leaders, a.Name)
			head = a
		}
	}
	if len(leaders) > 1 {
		view.Hold = driver.Rivals(leaders)
		return view
	}
	if head == nil {
		if driver.FirstRefused(view.Reports) == "" {
			view.Hold = "no member leads"
		}
		return view
	}
	servers, err := k.servers(ctx, head.Peer)
	switch {
	case driver.IsRefusal(err):
		view.Refusal = err.Error()
	case err != nil:
		view.Reports[head.Name] = driver.Report{Role: v1alpha1.RoleLeader, Message: err.Error()}
	default:
		list(&view, servers, members, answers)
	}
	for _, a := range answers {
		if r := view.Reports[a.Name]; r.Healthy && head.Value.committed-a.Value.committed > mostBehind {
			r.Healthy = false
			r.Message = fmt.Sprintf("is more than %d entries behind the leader", mostBehind)
			view.Reports[a.Name] = r
		}
	}
	return view
}

// Inspect gives the last committed entry. A server with no quorum gives none.
func (k keeper) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	said, err := k.state(ctx, peer)
	if err != nil || said.role == notServing {
		return driver.Position{}, err
	}
	return driver.Position{KnowsLeader: true, Index: &said.committed}, nil
}

func report(a *answer, members int) driver.Report {
	said := a.Value.role
	switch {
	case a.Err != nil:
		return driver.Silent(a.Err)
	case said == leader, said == standalone && members == 1:
		return driver.Report{Role: v1alpha1.RoleLeader, Healthy: true}
	case said == follower:
		return driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
	case said == observer:
		return learner
	case said == standalone:
		return driver.Report{Message: "runs standalone, apart from the other members; list them all in raft_configuration"}
	}
	return driver.Report{Message: "is not serving: it is starting, or knows of no leader"}
}

var learner = driver.Report{Role: v1alpha1.RoleLearner, Healthy: true, Unelectable: true}

// list adds the servers to a view, and corrects their members' reports by them.
func list(view *driver.View, servers []server, members []driver.Peer, answers []*answer) {
	for _, s := range servers {
		name := driver.NameOf(s.address, members)
		view.List = append(view.List, driver.ListEntry{Name: name, Voter: !s.learner, Observer: s.learner})
		i := slices.IndexFunc(answers, func(a *answer) bool { return a.Name == name })
		if i < 0 {
			continue
		}
		r := view.Reports[name]
		// Any server that neither follows nor has followers calls itself standalone, and so a learner may.
		if s.learner && answers[i].Value.role == standalone {
			r = learner
		}
		r.Unelectable = r.Unelectable || s.priority == 0
		view.Reports[name] = r
	}
}

func (k keeper) Do(ctx context.Context, call driver.Call, _ []driver.Peer) error {
	if call.Verb != driver.HandOff {
		return nil // Managed membership is refused for this driver.
	}
	now, err := k.state(ctx, call.Via)
	if err != nil || now.role != leader {
		return err
	}
	reply, err := k.Say(ctx, call.About, "rqld")
	if err == nil && !strings.HasPrefix(reply, "Sent leadership request") {
		return errors.New(call.About.Name + " did not ask to lead; check that four_letter_word_white_list has rqld")
	}
	return err
}
