// Package status turns a plan into what a set's status says.
package status

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/plan"
)

const mostChanges = 100

// Of is a set's status after a sync. With no plan, it is the old status and the
// obstacle. With both, the obstacle outranks what the plan waits for.
func Of(set *v1alpha1.QuorumSet, p *plan.Plan, obstacle *member.Wait, now time.Time) *v1alpha1.QuorumSetStatus {
	status := set.Status.DeepCopy()
	status.ObservedGeneration = set.Generation
	c := conditions{Conditions: &status.Conditions, Generation: set.Generation, Now: now}
	if p == nil {
		c.setProgress(obstacle)
		return status
	}
	if set.Spec.Selector != nil {
		status.Selector = metav1.FormatLabelSelector(set.Spec.Selector)
	}
	for _, own := range p.Conditions {
		c.set(own.Type, own.Status == metav1.ConditionTrue, v1alpha1.Reason(own.Reason), own.Message)
	}
	// The changes stay on show after the last member has taken them.
	if status.UpdateRevision != p.Update.Name || len(status.Changes) == 0 {
		status.Changes = p.Changes[:min(len(p.Changes), mostChanges)]
	}
	status.UpdateRevision = p.Update.Name
	status.CurrentRevision = p.CurrentRevision()
	status.Quorum = int32(pdb.Quorum(p.Snapshot))
	status.DisruptionsAllowed = int32(p.Budget.Allowed(p.Snapshot))
	status.AbsentVoters = p.AbsentVoters()
	count(status, p)
	status.Queue = member.NamesOf(p.Queue)
	status.Members = nil
	status.Leader = ""
	if leader := p.LeaderOf(""); leader != nil {
		status.Leader = leader.Name
	}
	for _, m := range p.Members {
		status.Members = append(status.Members, describe(m, p))
	}
	if obstacle == nil {
		obstacle = p.Wait
	}
	c.setProgress(obstacle)
	if obstacle == nil {
		c.setAtRest(p, int(status.UpdatedReplicas))
	}
	c.putWorstFirst(p, obstacle)
	c.setAvailable(p.Snapshot)
	c.setTrouble(v1alpha1.ConditionDegraded, p.Degraded)
	c.setUnless(v1alpha1.ConditionDrainable, pdb.Undrainable(p.Snapshot, p.Budget))
	c.setGuarded(p)
	if p.Undersized != nil || meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionClaimsSized) != nil {
		c.setUnless(v1alpha1.ConditionClaimsSized, p.Undersized)
	}
	tolerance := p.Layout.Tolerance(p.Snapshot, int(status.Quorum))
	c.set(v1alpha1.ConditionDomainFaultTolerant, tolerance.Tolerant, tolerance.Reason, tolerance.Message)
	return status
}

func count(status *v1alpha1.QuorumSetStatus, p *plan.Plan) {
	total := func(keep func(*member.Member) bool) int32 { return int32(len(p.Where(keep))) }
	on := func(revision string) int32 {
		return total(func(m *member.Member) bool {
			return m.Live() && (m.Revision == revision || (revision == p.Update.Name && m.Updated()))
		})
	}
	status.Replicas = total(func(m *member.Member) bool { return m.Pod != nil })
	status.ReadyReplicas = total((*member.Member).Ready)
	status.AvailableReplicas = total((*member.Member).Healthy)
	status.CurrentReplicas, status.UpdatedReplicas = on(status.CurrentRevision), on(status.UpdateRevision)
}

func describe(m *member.Member, p *plan.Plan) v1alpha1.MemberStatus {
	described := v1alpha1.MemberStatus{
		Name: m.Name, Domain: m.Domain, Role: m.Role, Shard: m.Shard, Health: m.Health, Message: m.Why,
		Revision: m.Revision, PendingAction: p.Pending[m.Name],
	}
	if m.Pod != nil {
		described.Node = m.Pod.Spec.NodeName
	}
	return described
}

// ListChanges writes changes for a message.
func ListChanges(changes []v1alpha1.Change) string {
	var words []string
	for _, change := range changes {
		words = append(words, fmt.Sprintf("%s (%s)", change.Path, change.Mode))
	}
	return member.List(words)
}

// Urgent reports whether a status has news that should not wait to be written together with the next.
func Urgent(old, next *v1alpha1.QuorumSetStatus) bool {
	is := func(kind string) bool { return meta.IsStatusConditionTrue(next.Conditions, kind) }
	flips := func(kind string) bool { return meta.IsStatusConditionTrue(old.Conditions, kind) != is(kind) }
	switch {
	case flips(v1alpha1.ConditionStalled) || flips(v1alpha1.ConditionDegraded) || is(v1alpha1.ConditionReady):
		return true
	case lacksQuorum(old) != lacksQuorum(next):
		return true
	case Acknowledges(old, next):
		return !is(v1alpha1.ConditionProgressing)
	}
	return flips(v1alpha1.ConditionReady)
}

// Acknowledges reports whether a status is the first since the user's last change.
func Acknowledges(old, next *v1alpha1.QuorumSetStatus) bool {
	return old.ObservedGeneration != next.ObservedGeneration || old.UpdateRevision != next.UpdateRevision
}
