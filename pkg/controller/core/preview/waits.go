package preview

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/spec/window"
)

// Wait is a place at which a change stops for its spec, or for its user. A preview goes on past it.
type Wait struct {
	// Before is the member that is next in line.
	Before  string          `json:"before"`
	Reason  v1alpha1.Reason `json:"reason"`
	Message string          `json:"message"`
}

// openWindow takes the window out of the set, and returns what the first restart would wait for.
func (c *Cluster) openWindow() (waits []Wait) {
	rotation := &c.Set.Spec.Rotation
	if len(rotation.After) > 0 && c.Others == nil {
		waits = append(waits, Wait{
			Reason:  v1alpha1.ReasonAwaitingOthers,
			Message: member.List(rotation.After) + " must have settled",
		})
	}
	if spec := rotation.Window; spec != nil {
		if w, errs := window.Parse(spec, nil); len(errs) == 0 {
			waits = append(waits, Wait{
				Reason:  v1alpha1.ReasonOutsideWindow,
				Message: "the window must be open; it is " + w.State(c.Now),
			})
			rotation.Window = nil
		}
	}
	return waits
}

// approve resumes a rollout that waits for its canaries' approval, and returns that wait.
func (c *Cluster) approve(p *plan.Plan) []Wait {
	if !p.Wait.Is(member.ForApproval) || len(p.Queue) == 0 {
		return nil
	}
	metav1.SetMetaDataAnnotation(&c.Set.ObjectMeta, v1alpha1.AnnotationResume,
		c.Set.Annotations[v1alpha1.AnnotationResume]+"+")
	return []Wait{
		{p.Queue[0].Name, p.Wait.Reason, fmt.Sprintf("the rollout pauses until kubectl quorate resume %s", c.Set.Name)},
	}
}

// forget takes the voters that a set waits for off the system's list, as its user has to, and returns those waits.
func (c *Cluster) forget(p *plan.Plan) (waits []Wait) {
	if !p.Wait.Is(member.ForVoter) {
		return nil
	}
	for _, m := range slices.Backward(leavingVoters(p)) {
		key := v1alpha1.AnnotationForgetPrefix + m.Name
		metav1.SetMetaDataAnnotation(&c.Set.ObjectMeta, key, c.Set.Annotations[key]+"+")
		waits = append(waits,
			Wait{
				m.Name, p.Wait.Reason,
				"it must be off the system's own list; unless a driver shows that, run kubectl quorate forget " + m.Name,
			})
	}
	return waits
}

// firstTaken is the healthy member that a plan restarts, gives a change that can harm it, or begins to replace, or nil.
func firstTaken(p *plan.Plan) *member.Member {
	return member.First(actedOn(p), func(m *member.Member) bool {
		return p.Pending[m.Name] == v1alpha1.ActionReplace || ((p.Restarts(m) || p.Patches(m)) && m.Healthy())
	})
}
