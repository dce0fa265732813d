package guardowner

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// Settle records what the StatefulSets have done.
func (o *Owner) Settle(s *state.State) state.FormerMembers {
	s.Layout = o.survey(s)
	s.Unreliable = o.Unreliable()
	s.ExpectsBudgets = true
	s.Unheld = unheld(s.Snapshot)
	s.Leavers = s.Where(func(m *member.Member) bool { return m.ScaledAway && m.Held })
	slices.Reverse(s.Leavers)
	s.Conditions = []metav1.Condition{o.rolloutsGuarded()}
	for _, set := range o.StatefulSets {
		if set.Object != nil {
			s.Edits = append(s.Edits, progress.Milestone{Object: string(set.Object.UID), Count: set.Object.Generation})
		}
	}
	uptake := s.Uptake()
	if s.Unreliable == nil {
		s.Roster.FollowRollout(uptake, s.Blank())
	}
	// The value that a new guard is made with asks for nothing.
	token := s.Set.Annotations[v1alpha1.AnnotationRestart]
	restartAsked := s.StoredRoster != nil && token != s.Roster.Restart
	s.Roster.KeepEarlierEdits(o.earlierEdits(s, restartAsked))
	s.Roster.FollowRestart(uptake.Members, token, restartAsked)
	voted := false
	for _, m := range s.Members {
		s.Record(m)
		voted = voted || s.Roster.Entry(m.Name).Voted
		if below := s.CreatedAfter(m); below != nil {
			m.Why += ", and under OrderedReady gets none until " + below.Name + " is Ready"
		}
	}
	// A guard that has never seen a list has only claims to show that a member was added, and taken away again.
	return state.FormerMembers{Removed: o.removedVoters(s), WithData: o.ScaledAway, Unseen: !voted}
}

// removedVoters names the voters that the StatefulSets have scaled away since the last plan.
func (o *Owner) removedVoters(s *state.State) (names []string) {
	if s.StoredRoster == nil {
		return nil
	}
	for name, entry := range s.StoredRoster.Members {
		if o.SetOf(name) != nil && !o.Taken.Has(name) && !s.Roster.Has(name) && s.MayHaveVoted(*entry) {
			names = append(names, name)
		}
	}
	return names
}

// survey finds the domains that suit any of the StatefulSets.
func (o *Owner) survey(s *state.State) placement.Layout {
	inputs := revision.Inputs{Placement: v1alpha1.PlacementSpec{TopologyKey: s.Set.Spec.Placement.TopologyKey}}
	domains := slices.Clone(s.AssumedDomains)
	for _, set := range o.StatefulSets {
		own := inputs
		if set.Update != nil {
			own.Template = set.Update.Template
		}
		domains = append(domains, placement.Survey(&own, s.Nodes).Domains...)
	}
	layout := placement.Survey(&inputs, nil, domains...)
	layout.Respread = "have the StatefulSet spread its pods, with topologySpreadConstraints"
	return layout
}

func (o *Owner) rolloutsGuarded() metav1.Condition {
	if cause := o.Unguarded(); cause != nil {
		return metav1.Condition{Type: v1alpha1.ConditionRolloutsGuarded, Reason: string(cause.Reason), Message: cause.Message}
	}
	return metav1.Condition{
		Type: v1alpha1.ConditionRolloutsGuarded, Status: metav1.ConditionTrue,
		Reason: string(v1alpha1.ReasonGuarded), Message: "the guard makes every restart that a rollout needs",
	}
}
