package gate

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// NotTogether begins the message of a set whose members have been asked to restart together, and may not.
const NotTogether = "the members are not restarted together: "

// togetherChecks are made of each member that is to go with all the others.
// The user has accepted the outage, so they only ask that it ends, and with all the data.
// None depends on the others' health, so a restart that a crash of the controller has cut short goes on.
var togetherChecks = []check{systemAtRest, systemReturns, dataIntact, dataOnClaims, createdUnaided, takesUpdate}

// CheckTogether says why the members that are to restart together may not, as far as that shows with no dry run.
// Otherwise it returns nil.
func CheckTogether(s *state.State, proposals []operation.Proposal) *member.Wait {
	for _, check := range togetherChecks {
		for _, p := range proposals {
			if refusal := check(Round{State: s}, p); refusal != nil {
				return refusal.Prefixed(NotTogether)
			}
		}
	}
	return nil
}

// awaitTogether also tries every member's next pod, before any goes.
func (g *gate) awaitTogether(all []operation.Proposal) *member.Wait {
	var proposals []operation.Proposal
	for _, p := range all {
		if p.Together {
			proposals = append(proposals, p)
		}
	}
	if refusal := CheckTogether(g.State, proposals); refusal != nil {
		return refusal
	}
	var wait *member.Wait
	for _, p := range proposals {
		p.Act = operation.RestartPod
		wait = cmp.Or(wait, g.ConfigMissing(), g.trySuccessor(p))
	}
	return wait.Prefixed(NotTogether)
}

func systemAtRest(r Round, _ operation.Proposal) *member.Wait {
	if wait := cmp.Or(r.Suspended(), r.Unreliable); wait != nil {
		return wait
	}
	if m := r.First(func(m *member.Member) bool { return m.Changing() || m.ScaledAway || r.Leaves(m) }); m != nil {
		return member.StallOn(v1alpha1.ReasonScaling, "%s is joining or leaving; let that end first, or undo it", m.Name)
	}
	return nil
}

func systemReturns(r Round, _ operation.Proposal) *member.Wait {
	why := profiles.Of(r.Set.Spec.Profile).NotTogether
	if why == "" {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonMemberCritical, "%s", why)
}

// dataOnClaims relies on no copy, since every other member stops too.
// For the same reason, an emptyDir counts even with no profile.
func dataOnClaims(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	where := localData(r.Snapshot, m)
	if where == "" && m.Scheduled() && !r.NeverRan(m) && !m.Finished() {
		where = r.LocalDataOf(m, &r.RevisionOf(m).Template).GoesWithPod()
	}
	if where == "" {
		return m.DataUnknown
	}
	return member.StallOn(v1alpha1.ReasonDataNotKept,
		"%s keeps its data in %s, and no member would be left to copy it from; keep the data on a claim, or %s",
		m.Name, where, acceptLoss)
}

// createdUnaided is for a StatefulSet that creates its second pod only once the first is Ready. Nothing
// shows that a probe passes while the others are away, unless all that it does is open a port.
func createdUnaided(r Round, p operation.Proposal) *member.Wait {
	m := p.Member
	if !m.Ordered || p.To == nil || !r.Any(m.Below) {
		return nil
	}
	asksServer := func(probe *corev1.Probe) bool { return probe != nil && probe.TCPSocket == nil }
	spec := &p.To.Template.Spec
	for _, c := range slices.Concat(spec.Containers, spec.InitContainers) {
		if asksServer(c.ReadinessProbe) || asksServer(c.StartupProbe) {
			return member.StallOn(v1alpha1.ReasonOrderedReady,
				"under OrderedReady the others get no pod until %s is Ready, and the probe of its container %s may need them; "+
					"create StatefulSet %s anew with podManagementPolicy: Parallel, after a delete with --cascade=orphan", m.Name,
				c.Name, m.Group)
		}
	}
	return nil
}

// takesUpdate keeps a partition from bringing members back on two revisions, which is what the outage is to avoid.
func takesUpdate(r Round, p operation.Proposal) *member.Wait {
	// One that is out of order gets the update, since those above it have gone by then.
	staysBehind := func(m *member.Member) bool { return m.Outdated() && !r.Advances(m) && !m.OutOfOrder }
	m := p.Member
	updated := func(other *member.Member) bool { return other.Group == m.Group && !staysBehind(other) }
	if !staysBehind(m) || !r.Any(updated) {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonRestartNeeded,
		"%s would come back on an older revision than others; set the update strategy's partition to 0", m.Name)
}
