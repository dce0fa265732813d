package quorumguard

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Covering is the guard that is at work on a StatefulSet, or nil.
func (c *Controller) Covering(namespace, statefulSet string) *v1alpha1.QuorumGuard {
	for _, guard := range c.guardsOf(namespace, statefulSet) {
		// Until the rosters are known, there is no telling which spec is in force. The guard's sync will tell.
		atWork := !c.Rosters.HasSynced() || (slices.Contains(c.inForce(guard), statefulSet) && c.rival(guard) == nil)
		if guard.DeletionTimestamp == nil && atWork {
			return guard
		}
	}
	return nil
}

// rival says what has a better claim than the guard to its name or its pods, or returns nil.
// Two budgets would make the pods unevictable, and two rollouts would each restart a member.
func (c *Controller) rival(guard *v1alpha1.QuorumGuard) *member.Wait {
	namespace, name := guard.Namespace, guard.Name
	// A set that a StatefulSet of its name keeps waiting has nothing yet.
	if c.Roster(namespace, name) == nil && c.Sets.Get(namespace, name) != nil &&
		c.Cluster.StatefulSets.Get(namespace, name) == nil {
		return member.StallOn(v1alpha1.ReasonNameTaken,
			"QuorumSet %s has the same name; delete the guard, or make it under another name", name)
	}
	if other, set := c.outranking(guard, guard.StatefulSetNames(), map[string]bool{}); other != nil {
		return member.StallOn(v1alpha1.ReasonAlreadyGuarded,
			"QuorumGuard %s, which is older, covers StatefulSet %s too, so this guard does nothing; name each StatefulSet in only one",
			other.Name, set)
	}
	return nil
}

// outranking finds an older guard that is at work on one of the given StatefulSets, and
// that StatefulSet. Idle remembers the guards that have turned out to be outranked themselves.
func (c *Controller) outranking(
	guard *v1alpha1.QuorumGuard, statefulSets []string, idle map[string]bool,
) (*v1alpha1.QuorumGuard, string) {
	for _, set := range statefulSets {
		for _, other := range c.guardsOf(guard.Namespace, set) {
			older := cmp.Or(other.CreationTimestamp.Compare(guard.CreationTimestamp.Time),
				cmp.Compare(other.Name, guard.Name)) < 0
			if !older || other.DeletionTimestamp != nil || idle[other.Name] || !slices.Contains(c.inForce(other), set) {
				continue
			}
			if above, _ := c.outranking(other, c.inForce(other), idle); above == nil {
				return other, set
			}
			idle[other.Name] = true
		}
	}
	return nil, ""
}

// inForce lists the StatefulSets of a guard's spec, or of its last accepted one if that is not valid.
func (c *Controller) inForce(guard *v1alpha1.QuorumGuard) []string {
	if faultOf(guard) == nil {
		return guard.StatefulSetNames()
	}
	spec := member.AcceptedSpec[v1alpha1.QuorumGuardSpec](guard.UID, c.Roster(guard.Namespace, guard.Name))
	if spec != nil {
		return (&v1alpha1.QuorumGuard{ObjectMeta: guard.ObjectMeta, Spec: *spec}).StatefulSetNames()
	}
	return nil
}
