package plan

import (
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// tendRoles keeps the last known role on a member that does not answer, so that
// a Service loses no endpoint just because the driver is cut off.
func (p *Plan) tendRoles() {
	for _, m := range p.Members {
		role := strings.ToLower(string(m.Role))
		if !m.Live() || p.TakesPodOf(m) || m.Pod.Labels[v1alpha1.LabelRole] == role {
			continue
		}
		deposed := m.Pod.Labels[v1alpha1.LabelRole] == strings.ToLower(string(v1alpha1.RoleLeader)) &&
			p.LeaderOf(m.Shard) != nil
		if role != "" {
			p.EditPod(m).Labels[v1alpha1.LabelRole] = role
		} else if deposed || m.Down() || m.Answered || !p.Set.Spec.Driven() {
			delete(p.EditPod(m).Labels, v1alpha1.LabelRole)
		}
	}
}
