package rotation

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/member"
)

type gate func(s *member.Snapshot, next *member.Member) *member.Wait

// gates are asked in order; the first objection is what the set waits for.
var gates = []gate{knownOrSpare, othersHealthy}

// MayTake says why a member that is not down may not be taken away now, or
// returns nil. The budget is asked afterwards.
func MayTake(s *member.Snapshot, next *member.Member) *member.Wait {
	for _, gate := range gates {
		if wait := gate(s, next); wait != nil {
			return wait
		}
	}
	return nil
}

func knownOrSpare(s *member.Snapshot, next *member.Member) *member.Wait {
	if next.Healthy() {
		return nil
	}
	return s.Await(next, "it goes once it is healthy")
}

func othersHealthy(s *member.Snapshot, next *member.Member) *member.Wait {
	for _, m := range s.Members {
		if m != next && !m.Healthy() {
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
