package member

import (
	"cmp"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// These are the waits that more than one stage reports. In each, then says what follows.

// Await is the wait for a member that is not healthy.
func (s *Snapshot) Await(m *Member, then string) *Wait {
	return ForMember.Wait(v1alpha1.ReasonMemberUnhealthy,
		"%s %s; %s", m.Name, cmp.Or(m.Why, "is joining or leaving"), then)
}

// Suspended is the wait of a set that its user has had Quorate let go of, or nil.
func (s *Snapshot) Suspended() *Wait {
	if !v1alpha1.Asked(&s.Set.ObjectMeta, v1alpha1.AnnotationSuspended) {
		return nil
	}
	return ForUser.Wait(v1alpha1.ReasonSuspended,
		"Quorate is suspended, so it keeps no budget, refuses nothing and restarts nothing; go on with kubectl quorate suspend %s --undo",
		s.Set.Name)
}

// Paused is the wait of a set that its user has paused or suspended, or nil.
func (s *Snapshot) Paused() *Wait {
	if !v1alpha1.Asked(&s.Set.ObjectMeta, v1alpha1.AnnotationPaused) {
		return s.Suspended()
	}
	return ForUser.Wait(v1alpha1.ReasonPaused,
		"the set is paused; remove its %s annotation to go on", v1alpha1.AnnotationPaused)
}

// AwaitHold is the driver's objection to any disruption, or nil.
func (s *Snapshot) AwaitHold() *Wait {
	if s.View.Hold == "" {
		return nil
	}
	return WaitFor(v1alpha1.ReasonClusterUnhealthy,
		"no healthy member is disrupted, and none removed, while the driver reports: %s", s.View.Hold)
}

// AwaitQuorum is the wait for a healthy member that can give the system's list.
func (s *Snapshot) AwaitQuorum(then string) *Wait {
	if m := s.First((*Member).Unhealthy); m != nil {
		return s.Await(m, then+" once there is a quorum")
	}
	if refusal := s.AwaitAccess(then); refusal != nil {
		return refusal
	}
	wayOut := "have the system report one"
	if s.Set.Spec.Managed() {
		wayOut += ", or set membership.mode to Static"
	}
	return StallOn(v1alpha1.ReasonNoMemberList,
		"the driver gives no list of members; %s once it does, so %s", then, wayOut)
}

// AwaitAccess is the wait for a driver that is not let in, or nil.
func (s *Snapshot) AwaitAccess(then string) *Wait {
	why := s.DriverRefusal()
	if why == "" {
		return nil
	}
	return StallOn(v1alpha1.ReasonDriverRefused,
		"%s; %s once you have corrected the driver's credentials or certificates", why, then)
}

// AwaitGone is the wait for the pod of a member that is leaving.
func (s *Snapshot) AwaitGone(m *Member) *Wait {
	if m.Failing && !m.Live() {
		return s.Await(m, "it is removed once its pod is gone")
	}
	return Scaling("removing %s", m.Name)
}

// Watching is the wait for a member that has a change which can harm.
func (s *Snapshot) Watching(m *Member) *Wait {
	if m.Unhealthy() {
		return s.Await(m, "no other member is updated until "+m.Name+" is healthy")
	}
	return RollingOut("%s has a change that could harm it; the next member takes that once %[1]s has stayed healthy for %d seconds",
		m.Name, m.InPlace.WatchSeconds)
}

// ConfigMissing names an object under restartOn that is missing or cannot be read, or returns nil.
func (s *Snapshot) ConfigMissing() *Wait {
	for _, config := range s.Config {
		if config.Unreadable != "" {
			return StallOn(v1alpha1.ReasonCheckFailed,
				"no healthy member restarts while %s, which rotation.restartOn names, cannot be read: %s",
				config.ConfigRef, config.Unreadable)
		}
		if config.Missing() {
			return StallOn(v1alpha1.ReasonReferenceMissing,
				"no healthy member restarts while %s does not exist; create it, or take it out of rotation.restartOn",
				config.ConfigRef)
		}
	}
	return nil
}
