package setowner

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// record brings the roster into line with the pods and the driver's view.
func (s set) record() {
	mayServe := func(m *member.Member) bool { return (m.Ready() || m.ServerReady) && !m.Answered }
	s.Roster.FollowFounding(s.works(), s.Any(mayServe))
	for _, m := range s.Members {
		s.Record(m)
		s.recordHost(m)
		m.Phase = s.Roster.Follow(m.Name, s.eventOf(m))
	}
}

// works reports whether the system has been seen to work.
func (s set) works() bool {
	allHealthy := len(s.Members) > 0 && s.AllHealthy()
	if !s.Set.Spec.Driven() {
		return allHealthy && !s.HasDriver()
	}
	serves := s.Any(func(m *member.Member) bool { return m.Healthy() && !m.Refused })
	return serves || allHealthy || s.View.List != nil || s.IgnoredList() != nil
}

// eventOf is what the facts show to have happened to a member.
// Only this ends a join or a leave: a call that succeeded does not.
func (s set) eventOf(m *member.Member) roster.Event {
	if m.Phase == phase.Leaving {
		return s.eventOfLeaver(m)
	}
	if !s.Set.Spec.Managed() {
		return roster.Kept
	}
	if s.View.List == nil || !s.Observation.Current {
		return roster.Nothing
	}
	announced := s.LastCall(driver.Join, m.Name)
	switch {
	case m.Phase.Inbound() && (m.Voter || m.Observer):
		return roster.GotVote
	case m.Phase == phase.Adding && (m.Listed || (announced.Verb != "" && announced.Err == "")):
		return roster.Announced
	case m.Phase == phase.Full && m.NonVoter && !m.Observer && (m.Listed || m.Role == v1alpha1.RoleLearner):
		return roster.FoundJoining
	case m.Phase == phase.Removing && !m.Listed, s.removed(m) && slices.ContainsFunc(m.Claims, member.Left):
		return roster.Unlisted
	}
	return roster.Nothing
}

func (s set) eventOfLeaver(m *member.Member) roster.Event {
	managed := s.Set.Spec.Managed()
	switch {
	case s.Roster.Entry(m.Name).Stopped && (managed || m.Live()):
		return roster.Kept // It has to leave its system first, or its pod never went.
	case managed && m.Voter && s.Observation.Current && !slices.ContainsFunc(m.Claims, member.Terminating):
		return roster.StillListed
	case !s.HasDriver() && m.Live():
		return roster.Kept // Its pod never went.
	}
	return roster.Nothing
}

// finishLeaving forgets members whose removal is complete. One that the spec
// wants back before then stays, with its data, unless Quorate had it leave its system.
func (s set) finishLeaving() {
	for _, m := range s.Where(func(m *member.Member) bool { return m.Phase == phase.Leaving }) {
		entry := s.Roster.Entry(m.Name)
		if !s.Set.Spec.Managed() && !entry.Replace && s.inRange(m.Name) && s.shortfall() > s.returnBefore(m) {
			m.Phase = s.Roster.Follow(m.Name, roster.Kept)
		} else if m.Pod == nil && s.claimsReleased(m) {
			// Any other member that is stopped is found again by its claims.
			unstarted := s.Roster.Founding || (entry.Stopped && entry.NewClaim && len(m.Claims) == 0)
			s.Drop(m, roster.Departure{
				Listed:    s.MayBeListed(m),
				Left:      s.hasLeft(m) && s.Set.Spec.Managed(),
				Unstarted: unstarted && s.HasDriver(),
			})
		}
	}
}

// returnBefore counts the former members that growth takes before a leaver,
// which must not leave a gap only because it was slow to stop.
func (s set) returnBefore(m *member.Member) int {
	if m.Voter || s.Set.Spec.Placement.ScaleIn == v1alpha1.ScaleInFullestDomain {
		return 0
	}
	return len(slices.DeleteFunc(s.former(), func(name string) bool {
		return v1alpha1.Ordinal(name) > m.Ordinal || !s.inRange(name)
	}))
}

// losesData reports whether the user has asked for a leaving member's claims to
// be deleted. A system that is only stopped counts on its members' data still.
func (s set) losesData(m *member.Member) bool {
	// Claims that were kept once are the user's to delete.
	scaledAway := s.Set.Spec.Retention().WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType &&
		!slices.ContainsFunc(m.Claims, member.Left)
	entry := s.Roster.Entry(m.Name)
	return (entry.Replace || (scaledAway && !entry.KeepClaims)) && (s.Set.Spec.Driven() || !s.HasDriver())
}

func (s set) claimsReleased(m *member.Member) bool {
	if !s.losesData(m) {
		return !s.hasLeft(m) || !slices.ContainsFunc(m.Claims, func(claim *corev1.PersistentVolumeClaim) bool {
			return !member.Left(claim)
		})
	}
	// Managed growth can use the ordinal again only once its claims are gone.
	return len(m.Claims) == 0 || (!s.Set.Spec.Managed() && !slices.ContainsFunc(m.Claims, lasting))
}

func lasting(claim *corev1.PersistentVolumeClaim) bool { return !member.Terminating(claim) }

// hasLeft reports whether a member has been seen to be off its system's list for good.
func (s set) hasLeft(m *member.Member) bool {
	return m.Phase == phase.Leaving && s.HasDriver() && !s.Roster.Entry(m.Name).Stopped
}

// former names those that are not members, but whose data is there, and is not known to have left the system.
func (s set) former() []string {
	names := sets.KeySet(s.Claims).Union(sets.KeySet(s.Roster.Hosts))
	return slices.DeleteFunc(byOrdinal(maps.Keys(names)), func(name string) bool {
		return s.Roster.Has(name) || slices.ContainsFunc(s.Claims[name], member.Left) ||
			slices.ContainsFunc(s.Claims[name], member.Terminating)
	})
}

// recall brings back the former members that the system still counts, as after a stop.
func (s set) recall() {
	if !s.Set.Spec.Driven() {
		return
	}
	admit := func(name string, in phase.Phase) {
		if !s.Roster.Has(name) {
			s.Admit(name, "", s.returnRevision(name).Name, in)
		}
	}
	for _, name := range s.Roster.StoppedFounders {
		admit(name, phase.Full)
	}
	s.Roster.RecalledFounders()
	if s.Roster.Founding {
		return
	}
	managed := s.Set.Spec.Managed()
	former := s.former()
	for _, listed := range s.View.List {
		if !s.names(listed.Name) {
			continue
		}
		claims := s.Claims[listed.Name]
		hasData := len(claims) > 0 && !slices.ContainsFunc(claims, member.Terminating)
		if managed && !listed.Voter && !s.View.StaysObserver(listed, managed) {
			admit(listed.Name, phase.Joining) // The roster was lost in the middle of its join.
		} else if (listed.Voter && slices.Contains(former, listed.Name)) || (managed && hasData) {
			admit(listed.Name, phase.Full)
		}
	}
	// With no list, they may be the quorum without which nobody can join, or give one.
	leaderless := !s.Any(func(m *member.Member) bool { return !m.Failing || (m.Unanswered && m.Ready()) })
	for _, name := range former {
		if managed && s.View.List == nil && (leaderless || len(s.Members) < s.Set.Spec.Size()) {
			admit(name, phase.Full)
		}
	}
}

// names reports whether a member of the set could have such a name.
func (s set) names(member string) bool {
	prefix, _, numbered := v1alpha1.SplitOrdinal(member)
	return numbered && prefix == s.Set.Name
}

// removed reports whether a member of a Managed set has turned out to be off the system's list, as
// one can that was recalled with no list to go by. Only a system that is whole without it is believed.
func (s set) removed(m *member.Member) bool {
	unlisted := s.Set.Spec.Managed() && m.Phase == phase.Full && m.OffList()
	ailing := func(other *member.Member) bool { return other.Unhealthy() && (other.Listed || other.Ready()) }
	return unlisted && m.Failing && !m.Ready() && len(m.Claims) > 0 && s.Observation.Current && len(s.NonMembers()) == 0 &&
		!s.Any(ailing)
}

// returnRevision is the revision that a former member comes back on. An update that has failed must not spread to it.
func (s set) returnRevision(name string) *revision.Revision {
	halted := s.Roster.Rollout.Halt != nil && s.Roster.Rollout.To == s.Update.Name
	if halted || s.Suspect() != nil {
		return s.current()
	}
	return s.firstRevision(name)
}
