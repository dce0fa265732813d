package state

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// unresized is a revision with the resources that a member's pod still has, before
// it is asked for its resize. Taking that resize back then needs no restart.
func unresized(own *revision.Revision, m *member.Member) *revision.Revision {
	actual := &revision.Revision{Name: own.Name + "/" + m.Name, Inputs: own.Inputs, Unknown: own.Unknown}
	actual.Template = *own.Template.DeepCopy()
	for _, container := range actual.Template.Spec.Containers {
		i := slices.IndexFunc(m.Pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == container.Name })
		if i < 0 || !slices.Contains(m.InPlace.Resize, container.Name) {
			continue
		}
		for _, section := range []rotation.Section{rotation.Requests, rotation.Limits} {
			values := section.Of(container.Resources)
			live := section.Of(m.Pod.Spec.Containers[i].Resources)
			for name := range values {
				if slices.Contains(m.InPlace.Keep[container.Name], section.Field(name)) {
					continue
				}
				values[name] = live[name]
				if live.Name(name, "").IsZero() {
					delete(values, name)
				}
			}
		}
	}
	return actual
}

// Diffs holds comparisons of revisions, for the states of one set under one spec to share.
type Diffs map[diffKey]rotation.Diff

// diffKey is all that a comparison depends on, but for the spec.
type diffKey struct {
	from, to        rendering
	domain, restart string
}

// rendering is a revision, and what the nodes add to its template.
type rendering struct {
	revision, domains string
	pinned            bool
}

func (s *State) renderingOf(rev *revision.Revision) rendering {
	layout := s.LayoutOf(rev)
	return rendering{rev.Name, strings.Join(layout.Domains, ","), layout.Pinned}
}

// diff is compare, made once for each pair of revisions.
func (s *State) diff(own *revision.Revision, m *member.Member) rotation.Diff {
	key := diffKey{s.renderingOf(own), s.renderingOf(m.Update), m.Domain, s.Update.Restart}
	diff, known := s.diffs[key]
	if !known {
		diff = s.compare(own, m)
		s.diffs[key] = diff
	}
	return s.noted(diff)
}

// compare compares a revision with the update revision, both as this binary
// renders them. It never looks at a live pod, which injectors have changed.
func (s *State) compare(own *revision.Revision, m *member.Member) rotation.Diff {
	diff := rotation.Compare(s.owner.Template(s, own, m.Domain), s.owner.Template(s, m.Update, m.Domain), &s.Set.Spec)
	// Nothing shows that a field which this binary does not know can change with no restart.
	for _, path := range own.Unknown.Changed(m.Update.Unknown) {
		diff.Changes = append(diff.Changes, v1alpha1.Change{Path: path, Mode: v1alpha1.ActionRestart})
	}
	if token := s.Update.Restart; token != "" && token != own.Restart {
		path := "metadata.annotations[" + v1alpha1.AnnotationRestart + "]"
		diff.Changes = append(diff.Changes, v1alpha1.Change{Path: path, Mode: v1alpha1.ActionRestart})
	}
	return diff
}

// noted adds a comparison's changes to the state's.
func (s *State) noted(diff rotation.Diff) rotation.Diff {
	places := make(map[string]int, len(s.Changes))
	for i, change := range s.Changes {
		places[change.Path] = i
	}
	for _, change := range diff.Changes {
		if i, known := places[change.Path]; known {
			s.Changes[i].Mode = v1alpha1.Costlier(s.Changes[i].Mode, change.Mode)
		} else {
			places[change.Path] = len(s.Changes)
			s.Changes = append(s.Changes, change)
		}
	}
	return diff
}
