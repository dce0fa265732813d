package recipe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Session is a recipe at work on one set.
type Session struct {
	Recipe *Recipe
	Send   Sender
	// Authenticated is set if requests carry credentials.
	Authenticated bool
	// Resolve names the member that a name or an address in the system's list stands for.
	Resolve func(string) string
	// Screen, if it is set, gives what may be shown of a value in a reason.
	Screen func(string) string
	// Reserve, if it is set, is asked for the memory that the session takes beyond its replies' bodies.
	Reserve func(ctx context.Context, bytes int) error
	// Rehearse, if it is set, is given each request of an action in place of its member.
	Rehearse func(driver.Peer, Request)

	// working is held except while a request is awaited,
	// so that a set takes one core at most, and the memory of one expression.
	working sync.Mutex
}

func fieldsOf(m driver.Peer, r Report) map[string]ref.Val {
	return map[string]ref.Val{
		"name": types.String(m.Name), "host": types.String(m.Host), "ip": types.String(m.IP), "ordinal": types.Int(m.Ordinal),
		"joining": types.Bool(m.Phase.Inbound()), "leaving": types.Bool(m.Phase.Outbound()),
		"healthy": types.Bool(r.Healthy()), "leader": types.Bool(r.Role == v1alpha1.RoleLeader), "facts": valueOf(r.facts),
	}
}

// Report is what a recipe makes of one member's replies. The zero value is that of a member which was not asked.
type Report struct {
	// Failure is set if nothing could be made of them.
	Failure *Failure
	// Unhealthy says why the member is not healthy. The rest is then not looked at.
	Unhealthy string
	// Role is empty in a system that has no leader.
	Role        v1alpha1.Role
	Unelectable bool
	// Critical says why the member may not stop now.
	Critical string
	// Order puts the member's restart after those of members that have a lower one.
	Order int

	facts map[string]ref.Val
	said  *conversation
}

// Healthy reports whether the member has answered, and is well.
func (r Report) Healthy() bool { return r.said != nil && r.Failure == nil && r.Unhealthy == "" }

// Refused reports whether the member did not let a request in.
func (r Report) Refused() bool { return r.Failure != nil && r.Failure.Refused }

// Ask works out the report on one running member.
func (s *Session) Ask(ctx context.Context, m driver.Peer) Report {
	s.working.Lock()
	defer s.working.Unlock()
	stage := &s.Recipe.Member
	said := s.converse(ctx, m)
	in := said.scope()
	r := Report{said: said, Unhealthy: in.reason(stage.Unhealthy)}
	if len(said.replies) == 0 {
		said.fail(stage.Unhealthy[0].If, errors.New("no rule looked at a reply, so nothing is known of the member"))
	}
	if r.Unhealthy == "" && said.failure == nil {
		if in.isTrue(stage.Leader) {
			r.Role = v1alpha1.RoleLeader
		} else if stage.Leader != nil {
			r.Role = v1alpha1.RoleFollower
		}
		r.Critical = in.reason(stage.Critical)
		r.facts = map[string]ref.Val{}
		r.Unelectable = stage.Electable != nil && !in.isTrue(stage.Electable)
		r.Order = int(as[types.Int](in, stage.Order))
		for _, name := range sortedKeys(stage.Facts) {
			r.facts[name] = in.evalToKeep(stage.Facts[name])
		}
	}
	if said.failure != nil {
		return Report{said: said, Failure: said.failure}
	}
	return r
}

// Entry is one in the system's own list.
type Entry struct {
	Name                  string
	Voter, Observer, Down bool
	// Behind says why the system does not count the member as healthy.
	Behind string

	source ref.Val
}

// Finding is what the cluster part finds of a member that is healthy by its own replies. Each field is a reason, or "".
type Finding struct{ Unhealthy, Critical string }

// Cluster is what a recipe makes of the system as a whole.
type Cluster struct {
	// From names the member whose word this is, and Failure is set if nothing could be made of its replies.
	From    string
	Failure *Failure
	// Findings are by the member's name. They are kept if a later part of the cluster fails.
	Findings map[string]Finding
	// List is nil if the system gives none.
	List        []Entry
	Hold, Alarm string
	// Spare is nil if the recipe puts no cap on the budget.
	Spare *int
}

func membersOf(members []driver.Peer, reports map[string]Report) ref.Val {
	values := make([]map[string]ref.Val, len(members))
	for i, m := range members {
		values[i] = fieldsOf(m, reports[m.Name])
	}
	return valueOf(values)
}

// Survey works out the cluster from the members' reports. It may ask one of them for more.
func (s *Session) Survey(ctx context.Context, members []driver.Peer, reports map[string]Report) Cluster {
	s.working.Lock()
	defer s.working.Unlock()
	stage := s.Recipe.Cluster
	everyone := membersOf(members, reports)
	var leaders, others []string
	for _, m := range members {
		if r := reports[m.Name]; r.Role == v1alpha1.RoleLeader {
			leaders = append(leaders, m.Name)
		} else if r.Healthy() {
			others = append(others, m.Name)
		}
	}
	if len(leaders) > 1 {
		return Cluster{Hold: strings.Join(leaders, " and ") + " each claim to lead"}
	}
	if stage == nil || len(leaders)+len(others) == 0 {
		return Cluster{}
	}
	admitting := slices.DeleteFunc(slices.Clone(members), func(m driver.Peer) bool { return reports[m.Name].Refused() })
	someRefuse := len(admitting) < len(members)
	for _, name := range slices.Concat(leaders, others) {
		r := reports[name]
		r.said.ctx = ctx
		in := r.said.scope().with(varSelf, valueOf(fieldsOf(r.said.member, r))).with(varMembers, everyone)
		speaksForAll := (stage.From == nil && r.Role != v1alpha1.RoleFollower) || in.isTrue(stage.From)
		if speaksForAll || in.failure != nil {
			findings := in.compare(stage.Members, members, reports)
			c := in.survey(stage)
			c.Findings = findings
			if c.Hold != "" && someRefuse {
				// A recipe counts a member that refuses the driver as unhealthy, though a refusal says
				// nothing of its health. So the holds are worked out again without those members.
				hold := in.with(varMembers, membersOf(admitting, reports)).reason(stage.Holds)
				if in.failure == nil {
					c.Hold = hold
				}
			}
			return c
		}
	}
	if someRefuse {
		return Cluster{} // The leader may be among them.
	}
	return Cluster{Hold: "no healthy member leads"}
}

// compare is nil after a failure.
func (s *scope) compare(stage comparedStage, members []driver.Peer, reports map[string]Report) map[string]Finding {
	findings := map[string]Finding{}
	for _, m := range members {
		if r := reports[m.Name]; r.Healthy() {
			in := s.with(varMember, valueOf(fieldsOf(m, r)))
			findings[m.Name] = Finding{Unhealthy: in.reason(stage.Unhealthy), Critical: in.reason(stage.Critical)}
		}
	}
	if s.failure != nil {
		return nil
	}
	return findings
}

func (s *scope) survey(stage *clusterStage) Cluster {
	c := Cluster{
		From:  s.member.Name,
		List:  s.entries(stage.List),
		Hold:  s.reason(stage.Holds),
		Alarm: s.reason(stage.Alarms),
	}
	if stage.Spare != nil {
		c.Spare = new(int(as[types.Int](s, stage.Spare)))
	}
	if s.failure != nil {
		return Cluster{From: c.From, Failure: s.failure}
	}
	return c
}

// entries is nil for an empty list too.
// No system with a healthy member is empty, and to believe so would confirm every leave.
func (s *scope) entries(l *list) (entries []Entry) {
	if l == nil || s.failure != nil {
		return nil
	}
	for _, source := range s.items(l.Of) {
		in := s.with(varEntry, source)
		name := s.Resolve(string(as[types.String](in, l.Name)))
		e := Entry{
			Name:   name,
			Voter:  in.isTrue(l.Voter),
			Down:   in.isTrue(l.Down),
			Behind: in.reason(l.Behind),
			source: source,
		}
		e.Observer = !e.Voter && in.isTrue(l.Observer)
		if e.Name == "" || slices.ContainsFunc(entries, func(other Entry) bool { return other.Name == e.Name }) {
			s.fail(l.Name, errors.New("each entry needs a name of its own"))
		}
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	return entries
}

// items are those of a list, or the values of a map.
func (s *scope) items(e *expression) (items []ref.Val) {
	value := s.eval(e)
	iterable, fits := value.(traits.Iterable)
	if !fits {
		s.fail(e, fmt.Errorf("it gave %s, and has to give a list or a map", value.Type().TypeName()))
		return nil
	}
	for each := iterable.Iterator(); each.HasNext() == types.True; {
		item := each.Next()
		if mapping, isMap := value.(traits.Mapper); isMap {
			item = mapping.Get(item)
		}
		items = append(items, item)
		if len(items) > maxEntries {
			s.fail(e, fmt.Errorf("it gave more than %d entries", maxEntries))
			return nil
		}
	}
	return items
}
