package operation

import (
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// Forcing takes down the members whose pods ask for that.
func Forcing(s *state.State) (work Work) {
	for _, m := range s.Where(func(m *member.Member) bool { return m.Asked(v1alpha1.AnnotationForce) }) {
		why := "past the budget and every check, as its " + v1alpha1.AnnotationForce + " annotation asked"
		work.Proposals = append(work.Proposals, Proposal{Member: m, Act: Force, Why: why, Advances: s.Advances(m)})
		work.Wait = member.RollingOut("forcing %s", m.Name)
	}
	return work
}

// RestartTogether forces all the members that a user has asked to restart at once. The highest goes
// first, since a StatefulSet with no rollingUpdate block gives the update only from the top down.
func RestartTogether(s *state.State) (work Work) {
	for _, m := range slices.Backward(s.Where(s.GoesTogether)) {
		// A member that is forced by name goes whatever holds the rest.
		if m.Asked(v1alpha1.AnnotationForce) {
			continue
		}
		work.Proposals = append(work.Proposals, Proposal{
			Member: m, Act: Force, Together: true, To: s.Needs[m.Name].To, Advances: s.Advances(m),
			Why: "together with the other members, as the annotation " + v1alpha1.AnnotationRestartTogether + " asked",
		})
		work.Wait = member.RollingOut("restarting all members together")
	}
	return work
}

// RestartDown proposes all the members that are down at once, because none of them may be
// able to become ready without the others. Those whose faults have lasted come first.
func RestartDown(s *state.State) Work {
	down := member.Where(s.Where(s.RestartsNow), (*member.Member).Expendable)
	if len(down) == 0 {
		return Work{Wait: s.Halted} // A halt says more than any later wait.
	}
	work := Work{Wait: member.RollingOut("updating %s, already down", member.Names(down))}
	for _, lasted := range []bool{true, false} {
		for _, m := range slices.Backward(down) {
			if s.Lasted(m) == lasted {
				work.Proposals = append(work.Proposals, restart(s, m, nil))
			}
		}
	}
	return work
}

// Restart restarts the next member that is not down, or the next domain.
func Restart(s *state.State) Work {
	awaiting := aheadOfRemovals(s, s.Where(s.RestartsNow))
	// Those that are down go before any healthy member. Their own restarts may have to wait for an impaired one.
	if slices.ContainsFunc(awaiting, (*member.Member).Expendable) {
		awaiting = member.Where(awaiting, func(m *member.Member) bool { return m.Impaired && !m.Expendable() })
	}
	if len(awaiting) == 0 {
		return Work{}
	}
	next := rotation.Next(s.Snapshot, awaiting)
	// The leader's hand-off may wait for those of its domain that are ill, so they do not wait for it.
	ill := member.Where(next, func(m *member.Member) bool { return m.Impaired && !m.Leads() })
	if len(ill) > 0 && slices.ContainsFunc(next, (*member.Member).Leads) {
		next = ill
	}
	for _, leader := range member.Where(next, (*member.Member).Leads) {
		// The rest of its domain waits for its hand-off.
		if nextLeader := NextLeader(s, leader, next...); nextLeader != nil {
			return Proposing(member.RollingOut("restarting %s", leader.Name), restart(s, leader, nextLeader))
		}
	}
	work := Work{Wait: member.RollingOut("restarting %s", member.Names(next))}
	for _, m := range next {
		work.Proposals = append(work.Proposals, restart(s, m, nil))
	}
	return work
}

// aheadOfRemovals keeps, while a member is being removed or replaced, only those that are ill. The
// removal waits for them to be healthy, and their updates may be what mends them.
func aheadOfRemovals(s *state.State, awaiting []*member.Member) []*member.Member {
	if !s.ChangingMembers() {
		return awaiting
	}
	return member.Where(awaiting, func(m *member.Member) bool { return m.Expendable() || m.Impaired })
}

func restart(s *state.State, m, nextLeader *member.Member) Proposal {
	need := s.Needs[m.Name]
	proposal := Proposal{
		Member:     m,
		Act:        RestartPod,
		Why:        need.Why,
		To:         need.To,
		Advances:   s.Advances(m),
		NextLeader: nextLeader,
	}
	if need.Mode == v1alpha1.ActionInPlace {
		proposal.Act = RestartContainer
	}
	if to := s.Moves[m.Name]; to != "" && s.Layout.ClaimsFollow(s.Snapshot, m, to) {
		proposal.MoveTo = to
	}
	return proposal
}

// PatchNext takes the next member through a change in place that can harm it.
func PatchNext(s *state.State) Work {
	awaiting := aheadOfRemovals(s, s.Where(s.Patches))
	if len(awaiting) == 0 {
		return Work{}
	}
	m := rotation.NextInPlace(s.Snapshot, awaiting)
	need := s.Needs[m.Name]
	patch := Proposal{Member: m, Act: Patch, Why: need.Why, To: need.To, Advances: true}
	return Proposing(member.RollingOut("updating %s with no restart", m.Name), patch)
}

// UpdateQuietly makes, on all members at once, the changes that stop nothing and can do no harm.
func UpdateQuietly(s *state.State) (work Work) {
	quiet := s.Where(func(m *member.Member) bool { return s.Needs[m.Name].To != nil && !s.Restarts(m) && !s.Patches(m) })
	if len(quiet) == 0 {
		return work
	}
	for _, m := range quiet {
		update := Proposal{Member: m, Act: Update}
		// A template that cannot start must not be waiting for the next drain.
		if need := s.Needs[m.Name]; need.Mode != v1alpha1.ActionNone {
			update.To = need.To
		}
		work.Proposals = append(work.Proposals, update)
	}
	work.Wait = member.RollingOut("updating %s with no restart", member.Names(quiet))
	return work
}

// FinishInPlace waits for the kubelets of pods that have been patched.
func FinishInPlace(s *state.State) (work Work) {
	for _, m := range s.Where(func(m *member.Member) bool { return m.InPlace.Pending() }) {
		work.Wait = member.RollingOut("waiting for the kubelet to finish changing %s in place", m.Name)
		if len(m.InPlace.Replace) > 0 && m.Unhealthy() {
			return Work{Wait: s.Await(m, "the rollout goes on once "+m.Name+" is healthy")}
		}
		if m.InPlace.Watched() && len(m.InPlace.Resize) == 0 {
			return Work{Wait: s.Watching(m)}
		}
	}
	return work
}
