package controller

import (
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/validation"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/revision"
)

// desired is what follows from one generation of a spec, worked out once.
type desired struct {
	generation int64
	update     *revision.Revision
	collisions int32
}

// resolveSpec validates the spec and names its revision.
func (s *setSync) resolveSpec() error {
	if known := s.memory.desired; known.update != nil && known.generation == s.set.Generation &&
		known.update.Restart == s.set.Annotations[v1alpha1.AnnotationRestart] {
		return nil
	}
	if errs := validation.Validate(s.set); len(errs) > 0 {
		return &blockedError{Wait: member.StallOn(v1alpha1.ReasonInvalidSpec, "%v", errs.ToAggregate())}
	}
	update, collisions, err := revision.For(s.set.Name, revision.InputsOf(s.set), s.storedRevisions())
	s.memory.desired = desired{generation: s.set.Generation, update: update, collisions: collisions}
	return err
}
