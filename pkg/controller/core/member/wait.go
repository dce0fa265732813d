package member

import (
	"fmt"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Wait is why a set cannot go on now.
// One Wait feeds the log, the conditions and an Event, so its message says what the user can do.
type Wait struct {
	// For is what decisions go by. The reason is only for people and their tools.
	For     Awaited
	Reason  v1alpha1.Reason
	Message string
	// Stalled is set when waiting longer is unlikely to help.
	Stalled bool
	// Timed gives the progress deadline to a wait for another set.
	Timed bool
	// Until is when time alone may end the wait, or zero.
	Until time.Time
}

// Awaited is what has to happen before a wait ends.
type Awaited int

const (
	// ForOther is anything that no decision tells apart.
	ForOther Awaited = iota
	// ForWork is work that is under way.
	ForWork
	// ForView is a fresh view of the members.
	ForView
	// ForMember is a member's becoming healthy.
	ForMember
	// ForBudget is room in the budget.
	ForBudget
	// ForCount is Kubernetes' taking up a change of the budget.
	ForCount
	// ForUser is the end of a pause.
	ForUser
	// ForApproval is the user's approval of the canaries.
	ForApproval
	// ForWindow is the opening of the window.
	ForWindow
	// ForOthers is the settling of another set.
	ForOthers
	// ForOrder is a correction of rotation.after.
	ForOrder
	// ForTurn is a turn that is sure to come soon.
	ForTurn
	// ForVoter is a voter's coming off the system's list.
	ForVoter
	// ForTemplate is the end of an objection that a new pod would meet on any node.
	ForTemplate
	// ForAnswer is the API server's answer to a check.
	ForAnswer
)

// Asked reports whether the user has asked for such a wait, which may last for days.
func (a Awaited) Asked() bool {
	return a == ForUser || a == ForApproval || a == ForWindow || a == ForOthers
}

// Wait is a wait that should end by itself.
func (a Awaited) Wait(reason v1alpha1.Reason, format string, args ...any) *Wait {
	return &Wait{For: a, Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Stall is a wait that needs a person.
func (a Awaited) Stall(reason v1alpha1.Reason, format string, args ...any) *Wait {
	return &Wait{For: a, Reason: reason, Message: fmt.Sprintf(format, args...), Stalled: true}
}

// WaitFor is ForOther.Wait.
func WaitFor(reason v1alpha1.Reason, format string, args ...any) *Wait {
	return ForOther.Wait(reason, format, args...)
}

// StallOn is ForOther.Stall.
func StallOn(reason v1alpha1.Reason, format string, args ...any) *Wait {
	return ForOther.Stall(reason, format, args...)
}

// RollingOut is the wait for a part of a rollout that is under way.
func RollingOut(format string, args ...any) *Wait {
	return ForWork.Wait(v1alpha1.ReasonRollingOut, format, args...)
}

// Scaling is the wait for a change of size that is under way.
func Scaling(format string, args ...any) *Wait {
	return ForWork.Wait(v1alpha1.ReasonScaling, format, args...)
}

// Observing is the wait for a fresh view.
func Observing(message string) *Wait { return ForView.Wait(v1alpha1.ReasonObserving, "%s", message) }

// Is reports whether there is a wait, and it is for the given thing.
func (w *Wait) Is(a Awaited) bool { return w != nil && w.For == a }

// Prefixed is a copy whose message starts with the given words, or nil.
func (w *Wait) Prefixed(words string) *Wait {
	if w == nil {
		return nil
	}
	prefixed := *w
	prefixed.Message = words + w.Message
	return &prefixed
}

// Ending is a copy that time alone may end then, if not sooner.
func (w *Wait) Ending(at time.Time) *Wait {
	ending := *w
	ending.Until = Earliest(time.Time{}, w.Until, at)
	return &ending
}
