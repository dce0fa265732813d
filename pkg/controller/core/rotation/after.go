package rotation

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// AwaitOthers applies rotation.after, and follows it through the sets that it names. It returns nil
// if all have settled. Find gives a set, or a guard as a set, or nil if there is neither.
func AwaitOthers(set *v1alpha1.QuorumSet, find func(name string) *v1alpha1.QuorumSet) *member.Wait {
	var invalid, unsettled *member.Wait
	seen := sets.New[string]()
	var visit func(path []string, after []string)
	visit = func(path, after []string) {
		for _, name := range after {
			next := append(slices.Clip(path), name)
			if slices.Contains(path, name) {
				invalid = cmp.Or(invalid, member.ForOrder.Stall(v1alpha1.ReasonOrderInvalid,
					"rotation.after goes round in a circle, %s; take one of those out", strings.Join(next, " after ")))
			} else if !seen.Has(name) {
				seen.Insert(name)
				if other := find(name); other == nil {
					invalid = cmp.Or(invalid, member.ForOrder.Stall(v1alpha1.ReasonOrderInvalid,
						"rotation.after of %s names %s, which is no QuorumSet or QuorumGuard in this namespace; create it, or correct the name",
						path[len(path)-1], name))
				} else {
					visit(next, other.Spec.Rotation.After)
					unsettled = cmp.Or(unsettled, awaitSettled(other))
				}
			}
		}
	}
	visit([]string{set.Name}, set.Spec.Rotation.After)
	return cmp.Or(invalid, unsettled)
}

func awaitSettled(other *v1alpha1.QuorumSet) *member.Wait {
	ready := meta.FindStatusCondition(other.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || other.Status.ObservedGeneration != other.Generation {
		return timed(member.ForOthers.Wait(v1alpha1.ReasonAwaitingOthers,
			"%s has yet to report on its latest change", other.Name))
	}
	// A partition, OnDelete or another controller may have members left to update.
	if status := &other.Status; ready.Status == metav1.ConditionTrue && status.UpdatedReplicas < status.Replicas {
		return timed(member.ForOthers.Wait(v1alpha1.ReasonAwaitingOthers,
			"only %d of the %d members of %s have its latest spec; update the rest, or take it out of rotation.after",
			status.UpdatedReplicas, status.Replicas, other.Name))
	} else if ready.Status == metav1.ConditionTrue {
		return nil
	}
	// The other's own reason would change at each of its steps, and cost a status write each time.
	if meta.IsStatusConditionTrue(other.Status.Conditions, v1alpha1.ConditionStalled) {
		return member.ForOthers.Stall(v1alpha1.ReasonAwaitingOthers,
			"%s has stalled with the reason %s; mend that, or take it out of rotation.after", other.Name, ready.Reason)
	}
	return member.ForOthers.Wait(v1alpha1.ReasonAwaitingOthers,
		"%s has yet to settle; see kubectl quorate status %[1]s", other.Name)
}

// timed marks a wait for a set that is not at work, and so has no deadline of its own.
func timed(wait *member.Wait) *member.Wait {
	wait.Timed = true
	return wait
}
