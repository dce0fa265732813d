package proposal

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// disruption has the fields in which a guard must differ from its profile. Where it lets a member
// go that the system cannot spare, the cost is a clause on what happens meanwhile.
// A system that is not known gets no field, so that its guard means the same as one from YAML.
func (p *Proposal) disruption(profile string, driven bool) (spec v1alpha1.DisruptionSpec, cost string) {
	if p.System().Replication == system.Unknown {
		return spec, ""
	}
	byDefault := profiles.Of(profile)
	if byDefault.Policy == v1alpha1.PolicyQuorum && !p.sparesAnyMinority(driven) {
		spec.Policy = v1alpha1.PolicyOneAtATime
	}
	cost = p.costOfOneMember()
	if cost != "" && byDefault.WhenNoneSpare == v1alpha1.NoneSpareBlock {
		spec.WhenNoneSpare = v1alpha1.NoneSpareAllow
		return spec, cost
	}
	return spec, ""
}

// withoutData names the StatefulSets whose members keep no data, such as an arbiter,
// and whose scratch space a guard would take for some.
func (p *Proposal) withoutData() (names []string) {
	if data := profiles.Of(p.Profile).Data; data == system.DataUnknown || data == system.DataNone {
		return nil
	}
	for _, w := range p.Workloads {
		local := member.LocalData(&w.Set.Spec.Template, len(w.Set.Spec.VolumeClaimTemplates) > 0)
		if w.Identity.Storage == system.DiskUnused && local.GoesWithPod() != "" {
			names = append(names, w.Set.Name)
		}
	}
	return names
}

// sparesAnyMinority reports whether the Quorum policy fits. A driver knows who votes, and how many copies the data has.
// With none, that policy takes every member for a voter that has all the data.
func (p *Proposal) sparesAnyMinority(driven bool) bool {
	if driven {
		return slices.ContainsFunc(p.Workloads, votes)
	}
	return !slices.ContainsFunc(p.Workloads, func(w systems.Workload) bool {
		return !votes(w) || w.Identity.Sharded || w.Identity.Arbiter
	})
}

// costOfOneMember is "" unless the layout is one in which the system can never spare a member.
func (p *Proposal) costOfOneMember() string {
	voters := p.count(votes)
	writers := voters - p.count(func(w systems.Workload) bool { return w.Identity.Arbiter })
	switch {
	case p.Size() == 1:
		return "the system is down while its only member is away"
	case voters == 1 || voters == 2:
		return fmt.Sprintf("with only %d of its members voting, the system has no quorum while a voter is away", voters)
	case voters > 2 && writers <= voters/2+1:
		return "an arbiter acknowledges no write, so writes that ask for a majority wait while a member with data is away"
	}
	return ""
}
