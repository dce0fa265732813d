package setowner

import (
	"fmt"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/render"
)

// misfit says how a member's live pod differs from the set's in what no revision
// covers, or returns "". That happens to pods that outlive their set.
func misfit(s *member.Snapshot, m *member.Member) string {
	if namespace := copiedFrom(s, m); namespace != "" {
		return "its pod names the members of the set in namespace " + namespace
	}
	has, wanted := m.Pod.Spec.Subdomain, s.Set.Spec.ServiceName
	if has != wanted {
		return fmt.Sprintf("its pod is named under Service %q, and not %q", has, wanted)
	}
	if claim := m.UnmountedClaim(); claim != "" {
		return "its pod lacks claim " + claim
	}
	return ""
}

// copiedFrom is the namespace that a member's pod was told it is in, if that is another than its own.
// Otherwise it is "".
func copiedFrom(s *member.Snapshot, m *member.Member) string {
	if !m.Live() || !s.Set.Spec.Introduces() {
		return ""
	}
	for _, container := range m.Pod.Spec.Containers {
		for _, variable := range container.Env {
			if variable.Name != render.HostVariable {
				continue
			}
			parts := strings.Split(variable.Value, ".")
			introduces := len(parts) > 3 && parts[0] == m.Name && parts[3] == "svc" && !strings.Contains(variable.Value, "$")
			if introduces && parts[2] == s.Set.Namespace {
				return ""
			}
			if introduces {
				return parts[2]
			}
			break
		}
	}
	return ""
}

// distrustCopies counts as down a pod that a backup has brought from another
// namespace. What it serves is the original, so no call may go through it.
func (s set) distrustCopies() {
	for _, m := range s.Members {
		if namespace := copiedFrom(s.Snapshot, m); namespace != "" {
			m.Copied = true
			m.Available = false
			m.Condition = member.Condition{Health: v1alpha1.Down, Why: "was made for the set in namespace " + namespace}
		}
	}
}
