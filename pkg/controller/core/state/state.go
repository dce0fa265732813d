// Package state works out where a set or a guard stands: its members, with the roster brought into
// line with the facts, and what each of them still needs. It decides nothing that takes a member away.
package state

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// State is what the operations and the gate read. Nothing changes it once [Of] has returned it.
type State struct {
	*member.Snapshot
	Layout placement.Layout
	// Leavers are the members that the spec has no room for, in the order in which they go.
	Leavers []*member.Member
	// Shortfall is how many members the set has yet to gain,
	// and Vacancies how many of those come before any healthy member goes.
	Shortfall, Vacancies int
	// Replacements are the members whose replacement is due, and has yet to begin.
	Replacements []*member.Member
	// Rebuilt names the members that are to be replaced, now or later, for their claims' sake.
	Rebuilt sets.Set[string]
	// Moves has the domain that each member is to go to. Those whose claims cannot follow are among Replacements.
	Moves map[string]string
	// Needs has an entry for each member that is not yet as the spec has it.
	Needs map[string]Need
	// Changes are the fields in which members differ from the update revision.
	Changes []v1alpha1.Change
	// Halted is set while a failed rollout waits for the user,
	// and Declined says why a request on a member is not followed.
	Halted, Declined *member.Wait
	// Unreliable says why there is no telling what would follow a pod that goes, or is nil.
	Unreliable *member.Wait
	// Unheld says why the owner may take members away without asking, or is nil.
	Unheld *member.Wait
	// ExpectsBudgets is set if other people's budgets come with the members, as a chart's does.
	ExpectsBudgets bool
	// Edits are the versions of the objects, other than the set, that its pods are made from.
	Edits []progress.Milestone
	// Conditions are those that only this owner has.
	Conditions []metav1.Condition
	// Wake is when time alone changes the state, or zero.
	Wake time.Time
	// RebalanceAt is when a move that nobody asked for begins, if the domains stay as they are until then.
	// Otherwise it is zero.
	RebalanceAt time.Time

	owner   Owner
	layouts map[string]placement.Layout
	diffs   Diffs
}

// Owner is what a state asks of whatever makes the members' pods.
type Owner interface {
	member.Owner
	// Settle decides who the members are and who is to leave, and records them in the roster.
	Settle(*State) FormerMembers
	// Relocate decides who is replaced and who moves.
	Relocate(*State)
	// TakesUpdate applies the update strategy to a member, which may be about to restart anyway.
	TakesUpdate(s *State, m *member.Member, restarting bool) bool
	// Survey finds the domains that Quorate keeps a revision's pods in.
	Survey(*State, *revision.Revision) placement.Layout
	// Template is what a revision makes of a pod in one domain, short of the member's identity.
	Template(s *State, rev *revision.Revision, domain string) *corev1.PodTemplateSpec
	// NextPod is the pod that a member gets if it is recreated on a revision, and the claims that Quorate creates for it.
	NextPod(*State, *member.Member, *revision.Revision) (*corev1.Pod, []*corev1.PersistentVolumeClaim)
}

// Of reads the state out of the facts. It adds to the comparisons that earlier states have made.
func Of(owner Owner, facts member.Facts, diffs Diffs) *State {
	s := &State{
		Snapshot: member.Take(facts), Needs: map[string]Need{}, Moves: map[string]string{}, Rebuilt: sets.New[string](),
		owner: owner, layouts: map[string]placement.Layout{}, diffs: diffs,
	}
	// Who the members are.
	s.followVoters(owner.Settle(s))
	s.Roster.FinishFollowUps(s.Observation, s.HasDriver())
	// What has been asked for.
	s.followConfig()
	s.followEdits()
	// What each member needs for that.
	owner.Relocate(s)
	s.Classify()
	s.followRollout()
	return s
}

// Clone is a state whose members and roster can be changed with no effect on this one.
func (s *State) Clone() *State {
	clone := *s
	clone.Snapshot = s.Snapshot.Clone()
	return &clone
}

// Record gives a member the domain that it is in, and brings its entry in the roster up to date.
func (s *State) Record(m *member.Member) {
	m.Domain = s.Layout.Locate(m, s.Nodes)
	s.Roster.Assign(m.Name, m.Domain, s.Set)
	s.Roster.See(s.Sighting(m), s.Update.Name)
}

// followEdits starts the waits that each edit is subject to.
func (s *State) followEdits() {
	if s.Unreliable != nil {
		return
	}
	spec := &s.Set.Spec.Rotation
	s.Roster.FollowEdits(s.GathersEdits() || spec.Window != nil || spec.PauseAfter > 0, s.Update.Name, s.Set.Generation,
		s.Now)
	// Any that have the revision already are its canaries, as when the roster is older than the rollout.
	s.Roster.BeginCanary(s.Uptake(), spec.PauseAfter, func(m roster.Sighting) bool {
		return m.Pod != "" && m.Revision == s.Update.Name
	})
}

// followRollout applies pauseAfter and onFailure.
func (s *State) followRollout() {
	if s.Unreliable != nil {
		return
	}
	spec := &s.Set.Spec.Rotation
	uptake := s.Uptake()
	s.Roster.CountCanaries(uptake, spec.PauseAfter, func(name string) bool {
		return s.Advances(s.Member(name)) && !s.Needs[name].Disruptive()
	})
	s.Roster.FollowHalt(uptake, spec.OnFailure == v1alpha1.OnFailurePause && s.Any(s.Advances))
	if halt := s.Roster.Rollout.Halt; halt != nil {
		s.Halted = member.StallOn(v1alpha1.ReasonRolloutHalted,
			"%s was not healthy within %s of its update; change the template, or once it is healthy give the set's %s annotation a new value",
			halt.Member, s.Deadline(), v1alpha1.AnnotationResume)
	}
}

// Leaves reports whether a member is one of the leavers.
func (s *State) Leaves(m *member.Member) bool { return slices.ContainsFunc(s.Leavers, m.Is) }

// Staying lists the members that count towards the spec's size.
func (s *State) Staying() []*member.Member {
	return s.Where(func(m *member.Member) bool { return !m.Phase.Outbound() && !s.Leaves(m) })
}

// AwaitsReplacement reports whether a member is one of the replacements.
func (s *State) AwaitsReplacement(m *member.Member) bool {
	return slices.ContainsFunc(s.Replacements, m.Is)
}

// Replacing reports whether a member's replacement is due or under way.
func (s *State) Replacing(m *member.Member) bool {
	return s.Roster.Entry(m.Name).Replace || s.AwaitsReplacement(m)
}

// ChangingMembers reports whether a removal or a replacement comes before other work.
func (s *State) ChangingMembers() bool {
	return len(s.Replacements) > 0 || s.Any(func(m *member.Member) bool { return m.Phase == phase.Removing })
}

// Due lists the follow-ups whose time has come. Those of a set that is stopped wait until it runs again.
func (s *State) Due() (due []roster.FollowUp) {
	for _, f := range s.Roster.FollowUps {
		if s.Set.Spec.Driven() && s.due(f) {
			due = append(due, f)
		}
	}
	return due
}

func (s *State) due(f roster.FollowUp) bool {
	m := s.Member(f.Member)
	switch {
	case f.Verb == driver.AfterRollout:
		return len(s.Needs) == 0 && s.View.Hold == "" && s.AllHealthy()
	case m == nil || f.Verb == driver.AfterHandOff:
		return true
	case f.Verb == driver.AfterRemoval:
		return m.Phase != phase.Removing && (m.Phase != phase.Leaving || m.Pod == nil || (m.Failing && !m.Live()))
	case f.Verb == driver.AfterJoin:
		return m.Phase == phase.Full && m.Healthy()
	}
	// The system must not stay prepared for a member that is not coming back.
	return m.Healthy() || m.Failing || s.Overdue(m)
}

// HasDriver is Driven, also for a set that is scaled to zero.
func (s *State) HasDriver() bool { return s.Set.Spec.Membership.HasDriver() }

// WakeAt asks for another plan at a time, if that is yet to come.
func (s *State) WakeAt(t time.Time) { s.Wake = member.Earliest(s.Now, s.Wake, t) }
