package simulation

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func readyCondition(set *v1alpha1.QuorumSet) metav1.Condition {
	return ptr.Deref(meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady), metav1.Condition{})
}

// claimsReady reports whether status says that the present spec has settled.
func (w *world) claimsReady() bool {
	return w.set().Status.ObservedGeneration == w.set().Generation && readyCondition(w.set()).Status == metav1.ConditionTrue
}

// unsettled says how the cluster differs from the one end that the spec allows, or returns "".
func (w *world) unsettled() string {
	spec := &w.set().Spec
	if size := spec.Size(); len(w.pods.all) != size || len(w.voters()) != size || len(w.seats) > size {
		return fmt.Sprintf("there are %d pods and the voters %v, for %d replicas", len(w.pods.all), w.voters(), size)
	}
	for _, pod := range w.pods.all {
		switch {
		case !w.serving(pod.Name) || !ready(pod):
			return pod.Name + " does not serve"
		case describe(&pod.Spec) != describe(&spec.Template.Spec) || pod.Labels["edit"] != spec.Template.Labels["edit"]:
			return pod.Name + " runs " + describe(&pod.Spec)
		case !metav1.IsControlledBy(pod, w.set()):
			return pod.Name + " is an orphan"
		}
	}
	spare := min(1, spec.Size()-1)
	if spec.Disruption.Policy == v1alpha1.PolicyQuorum {
		spare = (spec.Size() - 1) / 2
	}
	if budget := w.budget(); budget == nil || budget.Spec.MinAvailable.IntValue() != spec.Size()-spare || len(budget.Spec.Selector.MatchExpressions) > 0 {
		return "the budget is not at rest"
	}
	return ""
}

// checkExplained judges a set that has gone as far as it can by itself.
func (w *world) checkExplained() {
	why, condition := w.unsettled(), readyCondition(w.set())
	if why != "" && (w.claimsReady() || condition.Message == "" || w.set().Status.ObservedGeneration != w.set().Generation) {
		w.violate(Explained, "%s, and status says %s: %q", why, condition.Reason, condition.Message)
	}
}

func (w *world) checkSettled() {
	if why := w.unsettled(); why != "" || !w.claimsReady() {
		w.violate(Settles, "%s; status says %q", why, readyCondition(w.set()).Message)
	}
}

func (w *world) checkQuiet() {
	idle := func() {
		w.clock.SetTime(w.now().Add(10 * time.Second))
		w.queued = true
		w.runFor(time.Second)
	}
	idle() // The driver may have yet to see the last election.
	before := w.calls
	for range 3 {
		idle()
	}
	if w.calls > before {
		w.violate(Quiet, "%d calls for a settled set", w.calls-before)
	}
}
