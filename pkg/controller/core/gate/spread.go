package gate

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
)

// untried reports whether an act gives a member a revision, or data under restartOn, that no healthy member has.
func (r Round) untried(p operation.Proposal) bool {
	m := p.Member
	return (p.Advances && !r.Proven(m.Update.Name)) || (m.Behind != "" && !r.ConfigProven())
}

// spreadsNoFault has anything new reach one member before the next, and no other once that one is ill.
func spreadsNoFault(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	// No member of a system that has never served can be healthy by itself.
	founding := r.Roster.Founding && r.Set.Spec.Driven()
	if founding || !p.Act.Changes() {
		return nil
	}
	if r.pioneer != nil && r.untried(p) && !r.goesTogether(m, nil) {
		return member.RollingOut("%s goes once the change has worked on %s", m.Name, r.pioneer.Name)
	}
	if shut := r.shutOutBy(p); shut != nil {
		return member.StallOn(v1alpha1.ReasonDriverRefused,
			"%s has not let the driver in since it took the change, while others do, so no other member takes it; "+
				"correct the driver's credentials or certificates, or revert the change", shut.Name)
	}
	ill := r.illFrom(p)
	if ill == nil || ill == m || r.goesTogether(m, ill) {
		return nil
	}
	if m.Healthy() && r.alongside(p, ill) && !r.untried(p) {
		return nil
	}
	return r.Await(ill, "no other member is updated until "+ill.Name+" is healthy")
}

// illFrom is a member that has what an act brings, and is not healthy. Otherwise it is nil.
func (r Round) illFrom(p operation.Proposal) *member.Member {
	// Under OnDelete it is for the user to say which members take an update.
	if suspect := r.Suspect(); suspect != nil && p.Advances && !r.OnDelete() {
		return suspect
	}
	if silent := r.silencedBy(p); silent != nil {
		return silent
	}
	// A container that has stopped reads the new data when it starts, whatever Quorate does.
	if p.Member.Behind != "" && r.Running(p.Member) {
		return r.ConfigSuspect()
	}
	return nil
}

// silencedBy is for a member that answers the driver, and lacks only the votes of others. It is a member that has the
// update, if none that has it answers. The update may be why, however that one came by it. Otherwise it is nil.
func (r Round) silencedBy(p operation.Proposal) *member.Member {
	if !p.Advances || r.OnDelete() || !p.Member.Answered || p.Member.Healthy() || !r.lacksQuorum() {
		return nil
	}
	updated := r.Where(func(m *member.Member) bool { return m.Updated() && !r.AwaitsOthers(m) })
	if slices.ContainsFunc(updated, func(m *member.Member) bool { return m.Answered }) {
		return nil
	}
	return member.First(updated, func(m *member.Member) bool { return m.Unanswered })
}

// shutOutBy is a member that has what an act brings and refuses the driver, while one that lacks it lets the
// driver in. The change may then be a bad certificate, which its peers refuse too. Otherwise it is nil.
func (r Round) shutOutBy(p operation.Proposal) *member.Member {
	if (!p.Advances && p.Member.Behind == "") || p.Member.Expendable() {
		return nil
	}
	lacks := func(m *member.Member) bool {
		return (p.Advances && m.Outdated()) || (p.Member.Behind != "" && m.Behind != "")
	}
	if !r.Any(func(m *member.Member) bool { return lacks(m) && m.Answered }) {
		return nil
	}
	return r.First(func(m *member.Member) bool { return !lacks(m) && m.Refused })
}

// goesTogether is true of a member that has failed in a set with no quorum, where the first
// to take a change may be ill only for want of this member's vote. That first one may be nil.
func (r Round) goesTogether(m, first *member.Member) bool {
	if !r.lacksQuorum() || !r.HasFailed(m) || m.WasReady {
		return false
	}
	if first == nil || (m.Expendable() && r.Roster.Entry(m.Name).Restarted) {
		return true
	}
	// If only one of the two answers the driver, the change may be the difference between them.
	// A silent member has nothing to lose by following one that answers, and the reverse may silence it too.
	if first.Answered != m.Answered {
		return first.Answered
	}
	// Nobody else follows a server that the change has stopped, or for a fault that it may have caused.
	return r.Running(first) && !crashedSinceChange(r.Snapshot, first) && !illSince(m).After(changedAt(first))
}

// illSince is the earlier of what the driver and the pod say. The driver's time starts anew with each container.
func illSince(m *member.Member) time.Time {
	if !m.Live() || m.Ready() {
		return m.Since
	}
	unready := member.PodCondition(m.Pod, corev1.PodReady).LastTransitionTime.Time
	if !unready.IsZero() && unready.Before(m.Since) {
		return unready
	}
	return m.Since
}

// changedAt is when a member got its pod, or the change that is still being made to that pod.
func changedAt(m *member.Member) time.Time {
	if m.InPlace.Pending() {
		return m.InPlace.Since
	}
	return m.Pod.CreationTimestamp.Time
}

// crashedSinceChange leaves out the restart that a new image in place takes.
func crashedSinceChange(s *member.Snapshot, m *member.Member) bool {
	restarted := member.ContainerStatus(m.Pod, s.MainContainer(m)).RestartCount > 0
	return restarted && len(m.InPlace.Replace) == 0 && !s.RunningSince(m).Before(changedAt(m).Truncate(time.Second))
}

// HasFailed reports whether a member's server has been out of service for long enough not to
// be about to recover, or cannot even start. One that is only between two pods has not.
func (r Round) HasFailed(m *member.Member) bool {
	switch {
	case m.Pod == nil:
		return r.failed(m)
	case !m.Live():
		return m.Failing
	case m.Expendable():
		return r.Lasted(m) || (m.Failing && r.NeverRan(m))
	}
	return m.Impaired && !m.ServerReady && r.Lasted(m)
}

// lastWatched lets no member that may be working go while another has a change whose harm may have yet to show.
func lastWatched(r Round, p operation.Proposal) *member.Wait {
	for _, m := range r.Members {
		// A watch of a member that is ill has no end, and must not keep a fix from the others that are.
		mayWork := p.Member.Healthy() || (m.Healthy() && !p.Member.Expendable())
		if m != p.Member && m.InPlace.Watched() && mayWork {
			return r.Watching(m)
		}
	}
	return nil
}
