package guardowner

import (
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// Operations leaves creating pods and adding members to the StatefulSets.
func (o *Owner) Operations(repairOnly bool) []operation.Operation {
	if repairOnly {
		return nil
	}
	return []operation.Operation{
		operation.Forcing, operation.RestartTogether, operation.Requests, o.shrink,
		operation.RestartDown, operation.Restart, operation.PatchNext, operation.UpdateQuietly, operation.FinishInPlace,
		clearCordoned, operation.FollowUp, o.reportStatefulSets, reportEarlierEdit, reportOrder, o.reportHolds,
	}
}

// clearCordoned also reports a member that is in a drain's way.
// It may not be the guard's to delete, and then the drain waits for the user.
func clearCordoned(s *state.State) operation.Work {
	work := operation.ClearCordoned(s)
	if last := len(work.Proposals) - 1; last >= 0 && work.Proposals[last].Act == operation.Recreate {
		work.Wait = s.Await(work.Proposals[last].Member, "it makes way for a drain")
	}
	return work
}

func (o *Owner) reportStatefulSets(s *state.State) operation.Work {
	return operation.Work{Wait: o.awaitStatefulSets(s)}
}

// reportOrder keeps a rollout from counting as ended while only members that are out of order lack the update.
func reportOrder(s *state.State) operation.Work {
	waiting := s.Where(func(m *member.Member) bool { return s.Restarts(m) && !s.RestartsNow(m) })
	if len(waiting) == 0 || !s.AllHealthy() {
		return operation.Work{}
	}
	return operation.Work{
		Wait: member.RollingOut("Kubernetes would give %s the update only after the members above", member.Names(waiting)),
	}
}
