package audit

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func (w *workload) dataVolume() systems.Volume { return systems.DataVolume(w.StatefulSet, w.system) }

// keepsDataIn lists the StatefulSets whose members have data, and keep it in the given kind of place.
func (g *group) keepsDataIn(place systems.Place) []*workload {
	return g.faulty(func(w *workload) bool {
		return w.system.Storage != system.DiskUnused && w.dataVolume().Place == place
	})
}

func noPersistentData(g *group) *Finding {
	bare := g.keepsDataIn(systems.WithPod)
	if len(bare) == 0 || !g.understood() {
		return nil
	}
	f := &Finding{Severity: High, only: namesOf(bare), Fix: g.forEach(bare, g.addClaim),
		Message: "No volume outlives the pods, so a member that is evicted or rolled out comes back empty."}
	if volume := bare[0].dataVolume().Name; volume != "" {
		f.Message = "The data is in " + volume +
			", which goes with the pod, so a member that is evicted or rolled out comes back empty."
	}
	switch {
	case bare[0].system.Storage == system.DiskOptional:
		f.Severity = Low
		f.Message += fmt.Sprintf(" This is low because %s is often run with nothing to keep on disk.", g.system.Name)
	case len(g.members) == 1:
		f.Severity = Medium
		f.Message += " This is the only member, so that loses all its data."
	case g.votes():
		f.Message += " It has then forgotten its votes and the writes that it acknowledged, and a restart of a majority loses data."
	default:
		f.Message += " Data is lost once every copy of it has been restarted."
	}
	return f
}

func dataOnNode(g *group) *Finding {
	local := g.keepsDataIn(systems.OnNode)
	if len(local) == 0 || !g.understood() {
		return nil
	}
	return &Finding{Severity: Medium, only: namesOf(local), Fix: g.forEach(local, g.addClaim), Message: fmt.Sprintf(
		"The data is in %s, and a StatefulSet does not tie a member to its node. "+
			"One that starts on another node has no data, or another member's.", local[0].dataVolume().Name)}
}

func scaleDownDeletesData(g *group) *Finding {
	deleting := g.faulty(func(w *workload) bool {
		policy := ptr.Deref(w.Spec.PersistentVolumeClaimRetentionPolicy,
			appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
		leavesFirst := g.held(w) && w.guard.Spec.Membership.Mode == v1alpha1.MembershipManaged
		return policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType &&
			len(w.Spec.VolumeClaimTemplates) > 0 && !leavesFirst
	})
	if len(deleting) == 0 || !g.replicated() {
		return nil
	}
	first := deleting[0]
	last := first.members[len(first.members)-1]
	claims := mapped(first.Spec.VolumeClaimTemplates, func(c corev1.PersistentVolumeClaim) string {
		return c.Name + "-" + last.name
	})
	retain := func(w *workload) string {
		return g.Patch("statefulset", w.Name, "merge",
			`{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}`)
	}
	return &Finding{Severity: Low, only: namesOf(deleting), Fix: g.forEach(deleting, retain), Message: fmt.Sprintf(
		"Under whenScaled: Delete, scaling %s to %d deletes the data in %s with its pod, whether or not the member has left the system.",
		first.Name, len(first.members)-1, listed(claims))}
}
