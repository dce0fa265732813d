package gate

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
)

// sparedForGood lets a member that its StatefulSet has scaled away stop before it has left,
// if the rest can do without it.
// It never returns, so this holds even for one that is down.
func (r Round) sparedForGood(m *member.Member) *member.Wait {
	ill := r.First(func(other *member.Member) bool { return !other.ScaledAway && other.Unhealthy() })
	if m.LosesClaims && ill != nil {
		return r.Await(ill, m.Name+" and its claims go once the system is whole")
	}
	if m.LosesClaims && r.OnlyCopy() {
		return member.StallOn(v1alpha1.ReasonDataNotKept,
			"%s is not removed, because its claims would be deleted, and some data may have no other copy; give that data more replicas, or %s",
			m.Name, acceptLoss)
	}
	if m.OffList() || r.Roster.Entry(m.Name).Unplaced {
		return nil
	}
	then := m.Name + " is removed"
	if refusal := r.AwaitAccess(then); refusal != nil {
		return refusal
	}
	out, count := r.out(m)
	// Of two members that are scaled away and down, each would wait for the other to recover.
	awaited := member.First(out, func(other *member.Member) bool {
		return !other.ScaledAway || !other.Expendable() || !m.Expendable()
	})
	if r.Set.Spec.Driven() && r.View.List == nil && awaited != nil {
		return r.Await(awaited, then+" once the driver can tell that the rest do not need it")
	}
	voters := r.Where(func(other *member.Member) bool {
		return other != m && !other.NonVoter && other.Serving() && !r.Goes(other)
	})
	acceptsLoss := r.Set.Spec.Disruption.AcceptDataLoss
	reason, why := v1alpha1.ReasonStillAVoter, ""
	switch {
	case r.View.Spare != nil && count >= *r.View.Spare && !acceptsLoss:
		reason, why = v1alpha1.ReasonDataNotKept, "it may hold data that the rest need"
	case r.Counted(m) && len(voters) < pdb.Quorum(r.Snapshot):
		why = "the rest would have no quorum while the system counts it"
	case r.Counted(m) && m.LosesClaims:
		why = "its claims would be deleted while the system counts it"
	case r.View.Hold != "" && len(r.NonMembers()) > 0 && !m.Expendable():
		why = "the system reports: " + r.View.Hold
	default:
		return nil
	}
	if len(out) > 0 {
		return r.awaitReturn(out[0], m)
	}
	return member.ForVoter.Stall(reason,
		"%s is not removed, because %s; %s, or scale the StatefulSet back up", m.Name, why, r.wayToLeave(m))
}

// wayToLeave tells the user how to have a member leave. Those that have gone before it are to leave first.
func (r Round) wayToLeave(m *member.Member) string {
	names := append(slices.Clone(r.AbsentVoters()), m.Name)
	way := "take " + member.List(names) + " off the system's own list" + r.HowToRemove(names[0])
	if r.View.List == nil {
		way += ", and then run kubectl quorate forget, as in kubectl quorate forget " + names[0]
	}
	return way
}
