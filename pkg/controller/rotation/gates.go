package rotation

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
)

// departure is a member that is to be taken away.
type departure struct {
	*member.Member
	// withDomain is set if the rest of its domain may be restarting too.
	withDomain bool
}

type gate func(s *member.Snapshot, next departure) *member.Wait

// gates are asked in order; the first objection is what the set waits for.
var gates = []gate{known, othersHealthy, systemHealthy, quorumHolds}

// MayRestart says why a member that is not down may not restart now, or returns
// nil. The budget is asked afterwards.
func MayRestart(s *member.Snapshot, next *member.Member) *member.Wait {
	return ask(s, departure{next, pdb.ByDomain(s)})
}

// MayRemove is MayRestart for a member that will not come back.
func MayRemove(s *member.Snapshot, next *member.Member) *member.Wait {
	return ask(s, departure{Member: next})
}

func ask(s *member.Snapshot, next departure) *member.Wait {
	for _, gate := range gates {
		if wait := gate(s, next); wait != nil {
			return wait
		}
	}
	return nil
}

func known(s *member.Snapshot, next departure) *member.Wait {
	if next.Healthy() {
		return nil
	}
	return s.Await(next.Member, "it goes once it is healthy, or if you force it")
}

func othersHealthy(s *member.Snapshot, next departure) *member.Wait {
	for _, m := range s.Members {
		alongside := next.withDomain && m.Domain == next.Domain && m.Down() && !m.Failing
		left := m.Phase == member.Leaving && m.NonVoter
		if m != next.Member && (m.Unhealthy() || m.Phase != "") && !alongside && !left {
			return s.Await(m, next.Name+" goes once it is healthy")
		}
	}
	return nil
}

func systemHealthy(s *member.Snapshot, _ departure) *member.Wait { return Held(s) }

// Held is the driver's objection to any disruption, or nil.
func Held(s *member.Snapshot) *member.Wait {
	if s.View.Hold == "" {
		return nil
	}
	return member.WaitFor(v1alpha1.ReasonClusterUnhealthy, "no healthy member is disrupted while the driver reports: %s", s.View.Hold)
}

// quorumHolds matters where the system has voters that are not members, on
// whom nothing can be counted.
func quorumHolds(s *member.Snapshot, next departure) *member.Wait {
	strangers, others := s.Strangers(), s.Where(func(m *member.Member) bool { return m != next.Member && m.Voter })
	if len(strangers) == 0 || !next.Voter || len(others)+1 == s.Voters() || len(others) >= pdb.Quorum(s) {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonStranger,
		"without %s there would be no quorum, because the system also counts %s; remove from its list what is not in the set", next.Name, member.List(strangers))
}

// Suspect says why the update revision may not go to a member that is down, or
// returns nil. It keeps a bad template from spreading through drains and crashes.
func Suspect(s *member.Snapshot) *member.Wait {
	if s.Roster.Rollout.To != s.Update.Name {
		return nil
	}
	for _, m := range s.Members {
		if m.Unhealthy() && m.Revision == s.Update.Name && slices.Contains(s.Roster.Rollout.Restarted, m.Ordinal) {
			return s.Await(m, "no other member is updated until it is healthy")
		}
	}
	return nil
}
