package rotation

import (
	"slices"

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
var gates = []gate{known, othersHealthy}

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
		if m != next.Member && !m.Healthy() && !alongside {
			return s.Await(m, next.Name+" goes once it is healthy")
		}
	}
	return nil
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
