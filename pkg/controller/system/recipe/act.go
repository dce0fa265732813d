package recipe

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Act makes an action's requests in order. It first asks Via how things stand, so that a repeat does
// nothing once the leader has changed, or the member has its vote or has left. It returns nil on success.
func (s *Session) Act(ctx context.Context, c driver.Call, members []driver.Peer) *Failure {
	calls := s.Recipe.Actions[actionOf(c.Verb)]
	if len(calls) == 0 {
		return nil
	}
	report := s.Ask(ctx, c.Via)
	s.working.Lock()
	defer s.working.Unlock()
	switch {
	case report.Failure != nil:
		return report.Failure
	case c.Verb == driver.HandOff && report.Role != v1alpha1.RoleLeader:
		return nil
	case !report.Healthy():
		return &Failure{Cause: fmt.Errorf("%s is not healthy: %s", c.Via.Name, report.Unhealthy)}
	}
	in := report.said.scope().with(varSelf, valueOf(fieldsOf(c.Via, report)))
	in = in.with(varMembers, membersOf(members, map[string]Report{c.Via.Name: report}))
	if c.Verb == driver.HandOff {
		in = in.with(varSuccessor, valueOf(fieldsOf(c.About, Report{})))
		c.About = c.Via
	}
	a := acting{scope: in, Call: c, members: members}
	if stage := s.Recipe.Cluster; stage != nil {
		a.list = in.entries(stage.List)
	}
	entry := a.entryOf(c.About)
	done := (c.Verb == driver.Leave && entry == nil) || (c.Verb == driver.Join && entry != nil && entry.Voter)
	if a.list != nil && done {
		return in.failure
	}
	for i := range calls {
		a.make(fmt.Sprint(actionOf(c.Verb), "-", i), &calls[i])
	}
	return in.failure
}

// acting is an action under way.
type acting struct {
	*scope
	driver.Call
	members []driver.Peer
	list    []Entry
}

func (a acting) entryOf(m driver.Peer) *Entry {
	if i := slices.IndexFunc(a.list, func(e Entry) bool { return e.Name == m.Name }); i >= 0 {
		return &a.list[i]
	}
	return nil
}

func (a acting) make(name string, c *call) {
	switch c.To {
	case toMember:
		a.makeFor(name, c, a.About, a.About)
	case toEveryone:
		for _, m := range a.members {
			if m.IP != "" && !m.Phase.Outbound() {
				a.makeFor(name, c, m, m)
			}
		}
	default:
		a.makeFor(name, c, a.Via, a.About)
	}
}

func (a acting) makeFor(name string, c *call, to, about driver.Peer) {
	var source ref.Val = types.NullValue
	if entry := a.entryOf(about); entry != nil {
		source = entry.source
	}
	in := a.with(varMember, valueOf(fieldsOf(about, Report{}))).with(varEntry, source)
	if a.failure != nil || (c.If != nil && !in.isTrue(c.If)) {
		return
	}
	request := in.build(name, c.Method, &c.request)
	if c.Body != nil {
		request.Body, _ = json.Marshal(c.Body.filled(in)) // Scalars and valid JSON always encode.
	}
	if a.failure != nil {
		return
	}
	if to.IP == "" {
		a.failure = &Failure{Request: request.written, Cause: errors.New(to.Name + " is not running")}
	}
	if a.Rehearse == nil {
		a.send(to, request, c.Statuses)
	} else if a.failure == nil {
		a.Rehearse(to, request)
	}
	if c.Optional {
		a.failure = nil
	}
}
