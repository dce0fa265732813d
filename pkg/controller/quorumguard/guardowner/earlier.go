package guardowner

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// earlierEdits lists the edits that a StatefulSet had pending when the guard came to cover it. They
// wait, since making a guard restarts nothing. Any later request for a rollout ends the wait.
func (o *Owner) earlierEdits(s *state.State, restartAsked bool) (edits []roster.EarlierEdit) {
	// A pause stops the edit too, and its end asks for the rollout.
	if restartAsked || s.Paused() != nil {
		return nil
	}
	resume := s.Set.Annotations[v1alpha1.AnnotationResume]
	for _, set := range o.StatefulSets {
		// Kubernetes was rolling this one out already, so the guard goes on with that.
		if set.Object != nil && !set.OnDelete() {
			continue
		}
		covered := s.StoredRoster != nil && slices.Contains(s.StoredRoster.StatefulSets, set.Name)
		edit, recorded := earlierEdit(s, set.Name)
		if !recorded {
			edit = roster.EarlierEdit{StatefulSet: set.Name, Resume: resume}
		}
		if (covered && !recorded) || edit.Resume != resume {
			continue
		}
		if revision, pending := stillPending(s, set, edit.Revision, covered); pending {
			edits = append(edits, roster.EarlierEdit{StatefulSet: set.Name, Revision: revision, Resume: resume})
		}
	}
	return edits
}

func earlierEdit(s *state.State, statefulSet string) (edit roster.EarlierEdit, recorded bool) {
	for _, edit := range s.Roster.EarlierEdits {
		if edit.StatefulSet == statefulSet {
			return edit, true
		}
	}
	return edit, false
}

// stillPending also gives the edit's revision, once that is known.
func stillPending(s *state.State, set *StatefulSet, recorded string, covered bool) (revision string, pending bool) {
	if set.Unreliable() != nil {
		return recorded, set.Object != nil || recorded != ""
	}
	// A guard whose roster was lost, or that was made while the controller was down, may be older than the edit.
	added := s.StoredRoster != nil && !covered
	laterThanGuard := set.Update.Created.IsZero() || set.Update.Created.After(s.Set.CreationTimestamp.Time)
	if recorded == "" && !added && laterThanGuard {
		return "", false
	}
	revision = cmp.Or(recorded, set.Update.Name)
	return revision, revision == set.Update.Name && s.Any(func(m *member.Member) bool {
		return set.Wants(m.Name) && m.Outdated()
	})
}

// awaitsResume reports whether a member lacks an earlier edit.
func awaitsResume(s *state.State, m *member.Member) bool {
	_, earlier := earlierEdit(s, m.Group)
	return earlier && m.Live() && m.Outdated() && !m.RolledElsewhere && !s.Equivalent(m)
}

func reportEarlierEdit(s *state.State) operation.Work {
	lacking := s.Where(func(m *member.Member) bool { return awaitsResume(s, m) })
	if len(lacking) == 0 {
		return operation.Work{}
	}
	return operation.Work{Wait: member.ForUser.Wait(v1alpha1.ReasonEarlierEdit,
		"an edit from before the guard was made has yet to reach %s; roll it out with kubectl quorate resume %s, or revert it",
		member.Names(lacking), s.Set.Name)}
}
