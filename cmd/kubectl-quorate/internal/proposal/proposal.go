// Package proposal works out the guard that a system's StatefulSets call for, and what is to be said
// about it. The guard command makes that guard, and the audit's fixes describe it. It does no I/O of its own.
package proposal

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Proposal is all that the StatefulSets of one system show of how to guard it.
type Proposal struct {
	// Workloads are in the order of spec.statefulSets, in which the last is rolled out first.
	Workloads []systems.Workload
	// Profile is "" if none fits.
	Profile string
	// Connection has no driver if the profile has none.
	Connection system.Connection
}

// ProfileOf is the profile that fits a system, or "".
func ProfileOf(workloads []systems.Workload) string {
	return principal(workloads).Identity.Profile
}

// principal is the StatefulSet that speaks for the system: the first that votes and keeps data, or else the first.
func principal(workloads []systems.Workload) systems.Workload {
	i := slices.IndexFunc(workloads, func(w systems.Workload) bool { return votes(w) && !w.Identity.Arbiter })
	return workloads[max(i, 0)]
}

func votes(w systems.Workload) bool { return w.Identity.Replication == system.Majority }

// For is the proposal for one or more StatefulSets under a profile, which may be "".
func For(workloads []systems.Workload, profile, clusterDomain string) *Proposal {
	p := &Proposal{Workloads: slices.Clone(workloads), Profile: profile}
	if ProfileOf(workloads) != profile {
		for i, w := range p.Workloads {
			p.Workloads[i] = w.Under(profile)
		}
	}
	slices.SortStableFunc(p.Workloads, func(a, b systems.Workload) int {
		return cmp.Compare(a.Identity.Order, b.Identity.Order)
	})
	p.connect(clusterDomain)
	return p
}

// System is what the StatefulSets run. It is zero if that is not known.
func (p *Proposal) System() system.Identity { return principal(p.Workloads).Identity }

// Namespace is the StatefulSets'.
func (p *Proposal) Namespace() string { return p.Workloads[0].Set.Namespace }

// StatefulSets are their names.
func (p *Proposal) StatefulSets() (names []string) {
	for _, w := range p.Workloads {
		names = append(names, w.Set.Name)
	}
	return names
}

// Size is how many members there are.
func (p *Proposal) Size() int { return p.count(func(systems.Workload) bool { return true }) }

func (p *Proposal) count(counts func(systems.Workload) bool) (members int) {
	for _, w := range p.Workloads {
		if counts(w) {
			members += w.Size()
		}
	}
	return members
}

// Guard is the guard with one of Drivers, or for nil the one that goes by readiness. A name of "" is the default.
func (p *Proposal) Guard(name string, driver *v1alpha1.MembershipSpec) *v1alpha1.QuorumGuard {
	names := p.StatefulSets()
	guard := &v1alpha1.QuorumGuard{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace(), Name: cmp.Or(name, systems.GuardName(names))},
		Spec:       v1alpha1.QuorumGuardSpec{Profile: p.Profile, WithoutData: p.withoutData()},
	}
	if !slices.Equal(names, guard.StatefulSetNames()) {
		guard.Spec.StatefulSets = names
	}
	profile := profiles.Of(p.Profile)
	switch {
	case driver == nil && profile.Driver.HasDriver():
		guard.Spec.Membership.Mode = v1alpha1.MembershipReadiness
	case driver != nil && !SameDriver(profile.Membership(*driver), profile.Membership(v1alpha1.MembershipSpec{})):
		guard.Spec.Membership = *driver.DeepCopy()
	}
	guard.Spec.Disruption, _ = p.disruption(p.Profile, driver != nil)
	return guard
}
