package setowner

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/zookeeper"
)

// grow proposes the members that the set lacks.
func grow(s set) operation.Work {
	switch {
	case s.Shortfall == 0:
		return operation.Work{}
	case s.rebuildsRoster() && len(s.returning()) > 0:
		return bringBack(s)
	case s.admitsFounders():
		return addUnmanaged(s)
	case s.Vacancies == 0 && s.rollingOut():
		return operation.Work{} // New members may need the others to have the update.
	case s.Set.Spec.Managed():
		return addManaged(s)
	case len(s.returning()) > 0:
		return bringBack(s)
	}
	return addUnmanaged(s)
}

// addUnmanaged applies podManagementPolicy.
func addUnmanaged(s set) operation.Work {
	if m := s.First(s.betweenPods); m != nil {
		return operation.Work{Wait: cmp.Or(s.Paused(), s.Await(m, "the set grows once it has its new pod"))}
	}
	work := operation.Work{Wait: s.growing()}
	members := slices.Clone(s.Members)
	parallel := s.Set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement ||
		(s.Set.Spec.Driven() && s.admitsFounders())
	for range s.Shortfall {
		m := s.newMember(s.freeName(members))
		// The others may need the vote of a former member to become ready.
		ill := member.First(members, (*member.Member).Unhealthy)
		if ill != nil && !parallel && !s.wasMember(m) && !s.lacksVotes() {
			work.Wait = cmp.Or(s.Paused(), s.Await(ill, m.Name+" is created once "+ill.Name+" is healthy"))
			break
		}
		work.Proposals = append(work.Proposals, operation.Proposal{Member: m, Act: operation.Grow})
		members = append(members, m)
	}
	return work
}

// bringBack proposes former members, all at once and before any other work, since the system may still
// count them. Under FullestDomain the gaps are in no order, so they return to the emptiest domain first.
func bringBack(s set) (work operation.Work) {
	var former []*member.Member
	for _, name := range s.returning() {
		m := s.newMember(name)
		m.Revision = s.returnRevision(name).Name
		former = append(former, m)
	}
	act := operation.Grow
	if s.rebuildsRoster() {
		act = operation.Readmit
	}
	counts := member.CountByDomain(s.Members)
	for range min(s.Shortfall, len(former)) {
		next := former[0]
		if s.Set.Spec.Placement.ScaleIn == v1alpha1.ScaleInFullestDomain {
			next = slices.MinFunc(former, func(a, b *member.Member) int {
				return cmp.Compare(counts[a.Domain], counts[b.Domain])
			})
		}
		counts[next.Domain]++
		former = slices.DeleteFunc(former, next.Is)
		work.Proposals = append(work.Proposals, operation.Proposal{Member: next, Act: act})
		work.Wait = s.growing()
	}
	return work
}

// addManaged proposes one new member of a Managed set, of which the system is then told.
func addManaged(s set) operation.Work {
	m := s.newMember(s.freeName(s.Members))
	// A replacement keeps the name, since clients and certificates list names.
	if i := slices.IndexFunc(s.Roster.Vacancies, s.canFill); i >= 0 {
		m = s.newMember(s.Roster.Vacancies[i].Name)
		m.Domain = s.Roster.Vacancies[i].Domain
	} else if noID := s.awaitZooKeeperID(m); noID != nil {
		return operation.Work{Wait: cmp.Or(s.Paused(), noID)}
	}
	m.Phase = phase.Adding
	work := operation.Proposing(s.growing(), operation.Proposal{Member: m, Act: operation.Grow})
	// The system is not told of a member on an untried revision that could not start.
	if !s.Any(func(other *member.Member) bool { return other.Revision == m.Revision }) {
		work.Proposals[0].To = s.RevisionOf(m)
	}
	// What the claims of a member that has left still wait for says more.
	if len(deleteClaims(s).Proposals) > 0 {
		work.Wait = nil
	}
	return work
}

func (s set) canFill(vacancy roster.Vacancy) bool {
	return vacancy.Name != "" && s.inRange(vacancy.Name) && !s.Roster.Has(vacancy.Name) && len(s.Claims[vacancy.Name]) == 0
}

// awaitZooKeeperID keeps leftover claims from pushing a new member past ZooKeeper's
// last id. A spec that itself goes past it gets a warning, and may be in force already.
func (s set) awaitZooKeeperID(m *member.Member) *member.Wait {
	spec := &s.Set.Spec
	id := zookeeper.ID(s.Peer(m))
	if spec.Membership.ZooKeeper == nil || id <= zookeeper.MaxID || spec.FirstOrdinal()+spec.Size() > zookeeper.MaxID {
		return nil
	}
	return member.StallOn(v1alpha1.ReasonNoOrdinal,
		"%s would get the id %d, and ZooKeeper's ids end at %d; to free a lower ordinal, "+
			"delete the claims of a member that has left, which carry %s", m.Name, id, zookeeper.MaxID, v1alpha1.AnnotationLeft)
}

// join takes the member that is on its way in one stage further.
func join(s set) operation.Work {
	m := member.First(s.Staying(), func(m *member.Member) bool { return m.Phase.Inbound() })
	if m == nil {
		return operation.Work{}
	}
	proposal := operation.Proposal{Member: m, Act: operation.Join, Via: s.Via(m)}
	switch {
	case proposal.Via == nil:
		return operation.Work{Wait: s.AwaitQuorum(m.Name + " joins")}
	case m.Phase == phase.Joining && !s.Running(m) &&
		(m.Listed || m.Pod == nil || s.LastCall(driver.Join, m.Name).Verb != ""):
		return operation.Work{Wait: s.Await(m, "it joins once it is running")}
	}
	return operation.Proposing(proposal.Calling(s.Snapshot), proposal)
}

// rollingOut reports whether any member has a change to take or to finish.
func (s set) rollingOut() bool {
	return len(s.Needs) > 0 || s.Any(func(m *member.Member) bool { return m.InPlace.Pending() })
}

// lacksVotes is true while every member runs, and says that it does not serve.
// Those that the set lacks may be its quorum.
func (s set) lacksVotes() bool {
	waits := s.Where(func(m *member.Member) bool { return m.Answered && m.Failing && !m.Serving() })
	return len(waits) > 0 && len(waits) == len(s.Members)
}

// wasMember is true of a member whose claims exist. A set with no claims has only a gap in its ordinals to go by.
func (s set) wasMember(m *member.Member) bool {
	return len(m.Claims) > 0 || (len(s.Set.Spec.VolumeClaimTemplates) == 0 && s.Any(m.Below))
}

// rebuildsRoster is true of a set that runs and has no roster. A member that is between two pods
// then looks like a former one, and its return is a repair, which a pause does not stop.
func (s set) rebuildsRoster() bool { return s.StoredRoster == nil && len(s.Pods) > 0 }

func (s set) growing() *member.Wait {
	return member.Scaling("growing to %d members", s.Set.Spec.Size())
}

func (s set) newMember(name string) *member.Member {
	m := s.Describe(name, roster.Entry{Revision: s.firstRevision(name).Name})
	m.Domain = s.Layout.Locate(m, s.Nodes)
	return m
}

// betweenPods is true of the last member of a rollout, which needs nothing more.
func (s set) betweenPods(m *member.Member) bool {
	return !m.Live() && !m.Failing && !m.Changing() && s.Roster.Entry(m.Name).Restarted
}

// admitsFounders reports whether this plan admits the members that found the system.
// They start together, and any later member has to join them.
func (s set) admitsFounders() bool {
	return s.Roster.Founding && s.Blank() && s.Roster.StoppedFounders == nil
}

// freeName has the lowest ordinal that no member has. Under Managed membership, no new
// member may mount the volume of one that has left its system.
func (s set) freeName(members []*member.Member) string {
	for ordinal := s.Set.Spec.FirstOrdinal(); ; ordinal++ {
		name := s.Set.MemberName(ordinal)
		taken := slices.ContainsFunc(members, func(m *member.Member) bool { return m.Ordinal == ordinal })
		if !taken && (!s.Set.Spec.Managed() || len(s.Claims[name]) == 0) {
			return name
		}
	}
}
