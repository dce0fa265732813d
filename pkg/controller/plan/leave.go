package plan

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/placement"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// continueLeaving sees through a removal that the roster has announced. Under
// Managed membership that is never taken back, since a call may be on its way.
func (p *planner) continueLeaving() *member.Wait {
	if !p.Set.Spec.Managed() {
		return nil
	}
	for _, m := range p.Where(func(m *member.Member) bool { return m.Phase == member.Leaving }) {
		p.disrupt(m, Deletion, "because it has left the system")
	}
	removing := p.Where(func(m *member.Member) bool { return m.Phase == member.Removing })
	if len(removing) == 0 {
		return nil
	}
	return p.leave(removing[max(0, slices.IndexFunc(removing, (*member.Member).Expendable))])
}

// leave has the driver take a member off the system's list. Its pod and claims
// are touched only once that has been observed.
func (p *planner) leave(m *member.Member) *member.Wait {
	via := p.spokesman(m)
	if via == nil {
		return p.awaitQuorum(m.Name + " leaves")
	}
	if wait := p.mayLeave(m); wait != nil {
		return wait
	}
	if wait := cmp.Or(p.closeBudget("removing "+m.Name+" from the system"), p.awaitObservation()); wait != nil {
		return wait
	}
	p.setPhase(m, member.Removing)
	return p.call(member.Leave, via, m, "removing "+m.Name+" from the system")
}

func (p *planner) mayLeave(m *member.Member) *member.Wait {
	if m.NonVoter {
		return nil
	}
	staying := p.Where(func(other *member.Member) bool { return other != m && other.Voter && other.Healthy() })
	if len(staying) <= (p.Voters()-1)/2 {
		return p.awaitQuorum(m.Name + " leaves")
	}
	// A member that is being replaced need not be known to be down, if all the others are well.
	if m.Down() || (m.Unhealthy() && p.Roster.Entry(m.Ordinal).Replace && len(staying) == p.Voters()-1) {
		return nil
	}
	if wait := rotation.MayRemove(p.Snapshot, m); wait != nil {
		return wait
	}
	return p.handOff(m)
}

// awaitUnlisted keeps, under Static membership, a pod that may still vote.
func (p *planner) awaitUnlisted(m *member.Member) *member.Wait {
	switch {
	case m.Voter:
		return member.StallOn(v1alpha1.ReasonStillAVoter,
			"%s is still a voter; remove it from the system's own list, or set membership.mode to Managed to have Quorate do that", m.Name)
	case p.View.Seats == nil && len(p.Where((*member.Member).Healthy)) == 0:
		return p.awaitQuorum(m.Name + " leaves")
	}
	return nil
}

// replace starts the replacement of a member: it leaves, its claims are
// deleted, and the set then grows again.
func (p *planner) replace() *member.Wait {
	due := p.Where(func(m *member.Member) bool {
		return p.Pending[m.Ordinal] == v1alpha1.ActionReplace && (m.Phase == "" || m.Phase == member.Joining)
	})
	if len(due) == 0 {
		return nil
	}
	m := rotation.Next(p.Snapshot, due)[0]
	if out := p.Layout.Out(p.Snapshot); len(out) > 0 && p.Layout.Key() != corev1.LabelHostname {
		return member.WaitFor(v1alpha1.ReasonDomainDown,
			"%s is not replaced while no node is ready in %s; if that is for good, shrink the set by the members there and grow it again", m.Name, member.List(out))
	}
	entry := p.Roster.Entry(m.Ordinal)
	entry.Replace = true
	wait := p.leave(m)
	entry.Replace = m.Phase == member.Removing
	return wait
}

// chooseReplacements finds the members that the user, or replaceAfter, wants replaced.
func (p *planner) chooseReplacements() {
	for _, m := range p.Members {
		entry := p.Roster.Entry(m.Ordinal)
		asked := m.Pod != nil && v1alpha1.Asked(&m.Pod.ObjectMeta, v1alpha1.AnnotationReplace)
		switch dead := p.dead(m, entry); {
		case entry.Replace:
			p.Pending[m.Ordinal] = v1alpha1.ActionReplace
		case slices.Contains(p.leavers, m):
		case asked && (!p.Set.Spec.Managed() || len(p.Members) == 1):
			p.declined = member.WaitFor(v1alpha1.ReasonCannotReplace,
				"replacing %s takes Managed membership and another member; remove its %s annotation", m.Name, v1alpha1.AnnotationReplace)
		case asked || dead:
			p.Pending[m.Ordinal] = v1alpha1.ActionReplace
			delete(p.steps, m)
		}
	}
}

// cordonedPatience multiplies replaceAfter for a member whose node is under maintenance.
const cordonedPatience = 3

// dead applies replaceAfter. The time is kept in the roster, because pods come and go.
func (p *planner) dead(m *member.Member, entry *member.Entry) bool {
	patience := p.Set.Spec.Membership.Patience()
	// Time without a quorum does not count, nor does a member that a rollout broke lose its data for it.
	broken := p.Roster.Rollout.To == m.Revision && slices.Contains(p.Roster.Rollout.Restarted, m.Ordinal) && p.CurrentRevision() != m.Revision
	if patience == 0 || !p.Set.Spec.Managed() || m.Healthy() || m.Phase != "" || broken || p.View.Seats == nil {
		entry.DownSince = time.Time{}
		return false
	}
	if entry.DownSince.IsZero() && m.Down() && m.Failing {
		entry.DownSince = p.Now.Truncate(time.Second).UTC()
	}
	if entry.DownSince.IsZero() || !m.Down() || !m.Failing {
		return false
	}
	if p.underMaintenance(m) {
		patience *= cordonedPatience
	}
	due := entry.DownSince.Add(patience)
	p.wakeAt(due)
	return !due.After(p.Now)
}

func (p *planner) underMaintenance(m *member.Member) bool {
	if m.Scheduled() {
		return m.Cordoned()
	}
	nodes, _ := placement.Fit(p.Snapshot, m, rotation.Normalised(p.nextPod(m, p.revisionOf(m))))
	return slices.ContainsFunc(nodes, func(node *corev1.Node) bool { return node.Spec.Unschedulable })
}
