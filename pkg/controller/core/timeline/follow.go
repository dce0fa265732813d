package timeline

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
)

// ByQuorate is who asked for what Quorate did of its own accord, or for an annotation.
const ByQuorate = "Quorate"

// permitLife is how long a pod that is still running is taken to be about to go, after a permit for it.
const permitLife = 2 * time.Minute

// seen is stored with the entries.
// So a controller that starts finds what it has missed, and what its predecessor had not written.
type seen struct {
	Members map[string]sighting `json:"members,omitempty"`
	Outage  outage              `json:"outage,omitempty"`
	Hold    v1alpha1.Reason     `json:"hold,omitempty"`
}

// outage says why there is no quorum. It is empty while there is one.
type outage string

const (
	planned   outage = "Planned"
	unplanned outage = "Unplanned"
)

// sighting is a member as it was last seen.
type sighting struct {
	// Pod is empty while it has none, or one that is being deleted.
	Pod      types.UID `json:"pod,omitempty"`
	Restarts int32     `json:"restarts,omitempty"`
	// Out is set from an entry that takes the member out until it is healthy.
	Out   bool `json:"out,omitempty"`
	Leads bool `json:"leads,omitempty"`
	// Permit says who is about to stop the pod. The entry is made only once that has happened, since the act may yet fail.
	Permit permit `json:"permit,omitzero"`
}

type permit struct {
	At   time.Time `json:"at"`
	By   string    `json:"by"`
	Verb string    `json:"verb,omitempty"`
	Why  string    `json:"why,omitempty"`
}

// Refusal is a request that was not admitted.
type Refusal struct {
	At      time.Time
	Request member.Request
	Cause   *member.Wait
}

// follower adds the entries of one plan.
type follower struct {
	*Timeline
	p     *plan.Plan
	added []Entry
}

// Follow records what a plan shows to have happened, and its refusals, after those that no plan gave.
// It returns the new entries.
func (t *Timeline) Follow(p *plan.Plan, refusals ...Refusal) []Entry {
	f := &follower{Timeline: t, p: p}
	f.followMembers()
	f.followPermits()
	f.followQuorum()
	f.followHold()
	for _, answer := range p.Answers {
		if answer.Cause != nil {
			refusals = append(refusals, Refusal{At: p.Now, Request: *answer.Request, Cause: answer.Cause})
		}
	}
	for _, r := range refusals {
		if !r.Request.DryRun {
			f.urgently(Entry{
				At: r.At, Kind: Refused, Member: r.Request.Pod, By: r.Request.User, Verb: r.Request.Verb(),
				Reason: r.Cause.Reason, Message: r.Cause.Message,
			})
		}
	}
	// While a set is at work, the roster's writes carry the entries, and only the last of them need a write.
	atRest := p.Wait == nil || p.Wait.Stalled || p.Wait.For.Asked()
	if t.unwritten && atRest {
		t.dueBy(p.Now)
	}
	return f.added
}

func (f *follower) note(e Entry) (isNew bool) {
	e.At = cmp.Or(e.At, f.p.Now)
	isNew = f.add(e)
	if isNew {
		f.added = append(f.added, e)
	}
	return isNew
}

// urgently is for an entry that somebody may look for at once, or that no later controller could find again.
func (f *follower) urgently(e Entry) {
	if f.note(e) {
		f.dueBy(f.p.Now)
	}
}

func (f *follower) see(name string, now sighting) {
	if was, known := f.Seen.Members[name]; known && was == now {
		return
	}
	if f.Seen.Members == nil {
		f.Seen.Members = map[string]sighting{}
	}
	f.Seen.Members[name] = now
	f.changed = true
}

func (f *follower) followMembers() {
	for _, m := range f.p.Members {
		f.see(m.Name, f.followRole(m, f.followHealth(m, f.followPod(m))))
	}
	for _, name := range slices.Sorted(maps.Keys(f.Seen.Members)) {
		if f.p.Roster.Has(name) {
			continue
		}
		if was := f.Seen.Members[name]; was.Pod != "" {
			f.note(stopOf(name, was, nil))
		}
		delete(f.Seen.Members, name)
		f.changed = true
	}
}

func (f *follower) followPod(m *member.Member) sighting {
	was := f.Seen.Members[m.Name]
	now := sighting{Out: was.Out}
	var main corev1.ContainerStatus
	if m.Live() {
		main = member.ContainerStatus(m.Pod, f.p.MainContainer(m))
		now.Pod = m.Pod.UID
		now.Restarts = main.RestartCount
	}
	switch {
	case was.Pod == "":
	case was.Pod != now.Pod:
		f.note(stopOf(m.Name, was, m.Pod))
		now.Out = true
	case now.Restarts > was.Restarts:
		// A crash loop is one entry, and not one for each start.
		if !was.Out {
			f.note(restartOf(m.Name, was, main))
		}
		now.Out = true
	default:
		now.Leads = was.Leads
		if f.p.Now.Sub(was.Permit.At) < permitLife {
			now.Permit = was.Permit
		}
	}
	return now
}

// stopOf takes the pod that has the member's name now, which may be the one that stops, its successor, or nil.
func stopOf(name string, was sighting, pod *corev1.Pod) Entry {
	asked := was.Permit
	e := Entry{At: asked.At, Kind: Stopped, Member: name, By: asked.By, Verb: asked.Verb, Message: asked.Why}
	switch {
	case pod == nil:
	case pod.UID != was.Pod:
		e.At = cmp.Or(e.At, pod.CreationTimestamp.Time)
	default:
		grace := time.Duration(ptr.Deref(pod.DeletionGracePeriodSeconds, 0)) * time.Second
		e.At = cmp.Or(e.At, pod.DeletionTimestamp.Add(-grace))
		if e.By == "" {
			e.Message = member.PodCondition(pod, corev1.DisruptionTarget).Message
		}
	}
	return e
}

func restartOf(name string, was sighting, main corev1.ContainerStatus) Entry {
	e := Entry{Kind: Restarted, Member: name, By: was.Permit.By, Message: was.Permit.Why}
	if ended := main.LastTerminationState.Terminated; ended != nil {
		e.At = ended.FinishedAt.Time
		e.Message = cmp.Or(e.Message, fmt.Sprintf("it exited with code %d, for the reason %s", ended.ExitCode, ended.Reason))
	}
	return e
}

func (f *follower) followHealth(m *member.Member, now sighting) sighting {
	switch {
	case now.Out && m.Healthy():
		f.note(Entry{Kind: Healthy, Member: m.Name})
		now.Out = false
	case !now.Out && m.Failing:
		f.urgently(Entry{At: m.Since, Kind: Failed, Member: m.Name, Message: m.Why})
		now.Out = true
		now.Leads = false
	}
	return now
}

// followRole keeps a leader while the driver says nothing of its shard.
func (f *follower) followRole(m *member.Member, now sighting) sighting {
	if m.Leads() && !now.Leads && !now.Out {
		f.note(Entry{Kind: Leader, Member: m.Name, Shard: m.Shard})
		now.Leads = true
	}
	if !m.Leads() && (m.Answered || f.p.LeaderOf(m.Shard) != nil) {
		now.Leads = false
	}
	return now
}

func (f *follower) followPermits() {
	for _, granted := range f.p.Permits {
		proposal := granted.Proposal()
		asked := permit{At: f.p.Now.UTC().Truncate(time.Second), By: ByQuorate, Why: shorten(granted.Why())}
		act := granted.Act()
		switch {
		case act.Requested() && !proposal.Request.DryRun:
			asked.By = shorten(proposal.Request.User)
			asked.Verb = proposal.Request.Verb()
			asked.Why = ""
		case act == operation.Force:
			f.dueBy(f.p.Now) // The roster need not change for that.
		case granted.Pod() == nil && act != operation.RestartContainer:
			continue
		}
		now := f.Seen.Members[granted.Member().Name]
		now.Permit = asked
		f.see(granted.Member().Name, now)
	}
}

func (f *follower) followQuorum() {
	p, was := f.p, f.Seen.Outage
	switch {
	case p.Availability.NoQuorum && p.Worst != nil && was != unplanned:
		f.urgently(Entry{Kind: QuorumLost, Message: p.Worst.Message})
		f.Seen.Outage = unplanned
	case p.Availability.NoQuorum && was == "":
		f.note(Entry{Kind: QuorumLost, By: ByQuorate, Message: "the members restart"})
		f.Seen.Outage = planned
	// A controller that has just started may know of neither an outage nor a quorum.
	case !p.Availability.NoQuorum && was != "" &&
		(p.View.List != nil || len(p.Where((*member.Member).Serving)) >= pdb.Quorum(p.Snapshot)):
		f.note(Entry{Kind: QuorumBack})
		f.Seen.Outage = ""
	}
}

func (f *follower) followHold() {
	var reason v1alpha1.Reason
	wait := f.p.Wait
	if wait != nil && (wait.Stalled || wait.For.Asked() || wait.Reason == v1alpha1.ReasonClusterUnhealthy) {
		reason = wait.Reason
	}
	if reason == f.Seen.Hold {
		return
	}
	f.Seen.Hold = reason
	f.changed = true
	if reason != "" && reason != v1alpha1.ReasonQuorumLost {
		f.note(Entry{Kind: Held, Reason: reason, Message: wait.Message})
	}
}
