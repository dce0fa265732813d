package view

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// State is where a set stands.
type State string

// A set is Unseen until its status describes its latest spec.
const (
	Unseen  State = "Unseen"
	Working State = "Working"
	Stalled State = "Stalled"
	Settled State = "Settled"
)

// StateOf reads a set's state from its conditions.
func StateOf(set *v1alpha1.QuorumSet) State {
	conditions := set.Status.Conditions
	switch {
	case set.Status.ObservedGeneration != set.Generation:
		return Unseen
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled):
		return Stalled
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady):
		return Settled
	}
	return Working
}

// Degraded reports whether a set is less safe than it should be, whatever its state.
func Degraded(set *v1alpha1.QuorumSet) bool {
	return meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionDegraded)
}

// Waits says what a set waits for. For one that waits for nothing, it is the headline.
func Waits(set *v1alpha1.QuorumSet) (reason v1alpha1.Reason, message string) {
	progressing := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionProgressing)
	if state := StateOf(set); progressing == nil || state == Unseen || state == Settled {
		return Headline(set)
	}
	return v1alpha1.Reason(progressing.Reason), progressing.Message
}

// Headline is the worst fact about a set, or else what it waits for, or that it has settled.
func Headline(set *v1alpha1.QuorumSet) (reason v1alpha1.Reason, message string) {
	ready := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || StateOf(set) == Unseen {
		return v1alpha1.Reason(Unseen), "Quorate has yet to report on this spec; if this lasts, check that its controller is running"
	}
	return v1alpha1.Reason(ready.Reason), ready.Message
}

// Progress is one line on a set.
func Progress(set *v1alpha1.QuorumSet) string {
	reason, message := Headline(set)
	if StateOf(set) == Unseen {
		return set.Name + ": waiting for Quorate to see the change"
	}
	return View{}.paint(cell{text: fmt.Sprintf("%s: %d of %d updated, %d healthy; %s: %s",
		set.Name, set.Status.UpdatedReplicas, set.Spec.Size(), set.Status.AvailableReplicas, reason, message)})
}
