package member

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// sighting is what the view has on one member.
type sighting struct {
	driver.Report
	// asked is set if the report is of the container that runs now.
	asked   bool
	listing driver.ListEntry
	// awaitsVote is set for a listed member that should vote, and does not.
	awaitsVote bool
}

func (s *Snapshot) sight(m *Member, entry roster.Entry) sighting {
	var seen sighting
	if i := slices.IndexFunc(s.View.List, func(listed driver.ListEntry) bool { return listed.Name == m.Name }); i >= 0 {
		seen.listing = s.View.List[i]
		m.Listed = true
	}
	m.Voter = seen.listing.Voter
	m.NonVoter = s.View.List != nil && !seen.listing.Voter
	if report, has := s.View.Reports[m.Name]; has && s.Observation.Runs[m.Name] == s.Peer(m).Run {
		seen.Report = report
		seen.asked = true
		m.Role = report.Role
		m.Answered = !report.Silent
		m.Unanswered = report.Silent && !report.Refused
		m.Critical = report.Critical
		m.Unelectable = report.Unelectable
		m.Refused = report.Refused
		m.Order = report.Order
		m.Shard = report.Shard
	}
	m.Volatile = entry.Volatile || seen.Volatile
	if m.Answered {
		m.Volatile = seen.Volatile
	}
	managed := s.Set.Spec.Managed()
	m.Observer = s.View.StaysObserver(seen.listing, managed)
	// Where joining is the user's job, so is keeping a learner that never votes.
	kept := !managed && m.Role == v1alpha1.RoleLearner && !entry.Voted
	seen.awaitsVote = m.Listed && m.NonVoter && !m.Observer && !kept
	m.Demoted = seen.awaitsVote && entry.Voted
	return seen
}

// consult judges a member whose main container is running by what the driver sees.
func (s *Snapshot) consult(m *Member, seen sighting, byPod Condition) Condition {
	c := Condition{Health: v1alpha1.Unknown, Since: s.RunningSince(m)}
	if seen.asked {
		c.Since = cmp.Or(s.Observation.Since[m.Name], c.Since)
	}
	// Silence alone may be the driver's fault.
	showsFault := false
	switch {
	case !seen.asked:
		return Condition{Health: v1alpha1.Unknown, Why: "has yet to be seen by the driver", Since: byPod.Since}
	case seen.listing.Down && !seen.Healthy:
		c.Health = v1alpha1.Down
		c.Why = "is out of touch with the quorum"
	case m.NonVoter && m.Phase == phase.Joining:
		c.Why = "is joining"
	case seen.awaitsVote:
		c.Why = "has no vote yet"
	case s.listIgnored || m.OffList():
		c.Why = "is not in the system's own list of members"
	case seen.Refused:
		return byPod
	case seen.Silent:
		c.Why = "does not answer the driver: " + seen.Message
		showsFault = !m.Ready() && !byPod.ServerReady
		if showsFault && byPod.Since.After(c.Since) {
			c.Since = byPod.Since // The fault is only as old as the failed probe.
		}
	case !seen.Healthy:
		c.Why = "is not serving: " + cmp.Or(seen.Message, "its report says so")
		showsFault = true
		if s.Roster.Founding {
			c.Health = v1alpha1.Down // There has never been a quorum for it to be part of.
		}
	case !m.Ready():
		byPod.Health = v1alpha1.Unknown
		byPod.Impaired = true
		byPod.ServerReady = true
		return byPod
	default:
		return byPod
	}
	c.Until = c.Since.Add(Lasting)
	c.Failing = !c.Until.After(s.Now) && m.Phase == phase.Full
	c.Impaired = showsFault && c.Failing && c.Health == v1alpha1.Unknown
	return c
}
