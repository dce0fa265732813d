package rotation

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/internal/gate"
	"quorate.dev/quorate/pkg/controller/member"
)

// MayRestart says what in the set's health keeps a member that is not down from
// restarting now, or returns nil. A plan asks more than this before it acts.
func MayRestart(s *member.Snapshot, next *member.Member) *member.Wait {
	return gate.HealthRefusal(s, next, gate.RestartPod)
}

// MayRemove is MayRestart for a member that will not come back.
func MayRemove(s *member.Snapshot, next *member.Member) *member.Wait {
	return gate.HealthRefusal(s, next, gate.Stop)
}

// Held is the driver's objection to any disruption, or nil.
func Held(s *member.Snapshot) *member.Wait { return gate.Hold(s) }

// Suspect says why the update revision may not go to a member that is down, or
// returns nil. It keeps a bad template from spreading through drains and crashes.
func Suspect(s *member.Snapshot) *member.Wait {
	if s.Roster.Rollout.To != s.Update.Name {
		return nil
	}
	for _, m := range s.Members {
		// A pod that is not created until another is Ready says nothing of its revision.
		if m.Unhealthy() && s.Updated(m) && s.CreatedAfter(m) == nil && slices.Contains(s.Roster.Rollout.Restarted, m.Ordinal) {
			return s.Await(m, "no other member is updated until "+m.Name+" is healthy")
		}
	}
	return nil
}
