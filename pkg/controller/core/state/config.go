package state

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// followConfig records when each object under restartOn got the data that it has,
// and finds the members that are behind.
func (s *State) followConfig() {
	s.Roster.FollowConfig(restarton.ConfigRefs(&s.Set.Spec), s.Config, s.Now)
	for _, m := range s.Members {
		m.Behind = s.behindOn(m)
	}
}

// behindOn names an object that has changed since a member read it, or returns "".
// A member that is only starting may yet read the latest.
func (s *State) behindOn(m *member.Member) string {
	if !m.Live() || !m.Scheduled() || (!s.Running(m) && !m.Failing) {
		return ""
	}
	for _, record := range s.Roster.Config {
		if len(record.Versions) > 1 && rotation.ReadersOf(&s.RevisionOf(m).Template.Spec, record.ConfigRef).Required {
			record = record.WhilePresent()
		}
		if len(record.Versions) < 2 || !record.Differed(s.readBetween(m, record.ConfigRef)) {
			continue
		}
		// A pod's time has no fractions, so a successor that is made in the same second would seem just as old.
		if older := m.Pod.CreationTimestamp.Add(time.Second); m.Unhealthy() && older.After(s.Now) {
			s.WakeAt(older)
			return ""
		}
		return record.String()
	}
	return ""
}

// filesLag is longer than a kubelet takes to bring a running pod's files up to date.
const filesLag = 90 * time.Second

// readBetween bounds the time from which a member has an object's data. A container
// reads it anew each time it starts, but init containers do not run again.
func (s *State) readBetween(m *member.Member, ref restarton.ConfigRef) (from, to time.Time) {
	readers := rotation.ReadersOf(&s.RevisionOf(m).Template.Spec, ref)
	created := m.Pod.CreationTimestamp.Time
	var starts []time.Time
	for _, name := range append(readers.Containers, s.MainContainer(m)) {
		state := member.ContainerStatus(m.Pod, name).State
		i := slices.IndexFunc(m.Pod.Status.InitContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.Name == name
		})
		if i >= 0 {
			state = m.Pod.Status.InitContainerStatuses[i].State
		}
		switch {
		case state.Running != nil:
			starts = append(starts, state.Running.StartedAt.Time)
		case s.Running(m):
			starts = append(starts, created) // One that does not run now read no later than the main container.
		default:
			starts = append(starts, created, s.Now)
		}
	}
	from = slices.MinFunc(starts, time.Time.Compare)
	if readers.Files {
		from = from.Add(-filesLag)
	}
	// The pod's own time is the API server's, and holds whatever the node's clock says.
	if readers.Init || from.Before(created) {
		from = created
	}
	return from, slices.MaxFunc(append(starts, created), time.Time.Compare).Add(time.Second) // These times have no fractions.
}
