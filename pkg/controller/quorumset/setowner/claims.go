package setowner

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/metadata"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// claimOf is a member's claim from a template, or nil.
func (s set) claimOf(m *member.Member, template *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	return m.Claim(s.Set.ClaimName(template.Name, m.Ordinal))
}

// claimsOf yields each claim that a member has and that is not being deleted, with its template.
func (s set) claimsOf(m *member.Member) iter.Seq2[*corev1.PersistentVolumeClaim, *corev1.PersistentVolumeClaim] {
	return func(yield func(claim, template *corev1.PersistentVolumeClaim) bool) {
		for i := range s.Set.Spec.VolumeClaimTemplates {
			template := &s.Set.Spec.VolumeClaimTemplates[i]
			if claim := s.claimOf(m, template); claim != nil && lasting(claim) && !yield(claim, template) {
				return
			}
		}
	}
}

// missingClaims are the claims that a member should have, and has not.
func (s set) missingClaims(m *member.Member) (missing []*corev1.PersistentVolumeClaim) {
	for i := range s.Set.Spec.VolumeClaimTemplates {
		if template := &s.Set.Spec.VolumeClaimTemplates[i]; s.claimOf(m, template) == nil {
			missing = append(missing, render.Claim(s.Set, template, m.Ordinal))
		}
	}
	return missing
}

// blameClaims adds to what is said of an unhealthy member a claim that may be the cause, and the way out.
func (s set) blameClaims() {
	for _, m := range s.Where(func(m *member.Member) bool { return m.Live() && m.Unhealthy() }) {
		for claim, template := range s.claimsOf(m) {
			if why := cmp.Or(s.unusable(m, claim, template), s.wrongData(m, claim)); why != "" {
				m.Why += " (claim " + claim.Name + " " + why + ")"
				break
			}
		}
	}
}

// unusable says why a claim cannot be mounted, or returns "".
func (s set) unusable(m *member.Member, claim, template *corev1.PersistentVolumeClaim) string {
	class := ptr.Deref(claim.Spec.StorageClassName, "")
	wanted := template.Spec.StorageClassName
	unbound := claim.Spec.VolumeName == ""
	volume := s.Volumes[claim.Spec.VolumeName]
	reaches := func(node *corev1.Node) bool { return placement.Reaches(node, m.Volumes) }
	switch {
	case claim.Status.Phase == corev1.ClaimLost:
		return "has lost its volume; bring the volume back, or " + s.startOver()
	case m.Scheduled():
		return ""
	case unbound && wanted != nil && *wanted != class:
		return fmt.Sprintf("is not bound, and has StorageClass %q where the template has %q; delete the claim, and Quorate makes it anew", class,
			*wanted)
	case unbound && class != "" && s.StorageClasses != nil && s.StorageClasses[class] == nil:
		return fmt.Sprintf("is not bound, and its StorageClass %q does not exist; create that, or correct the template and delete the claim",
			class)
	case unbound && (m.Failing || s.Overdue(m)):
		return "is not bound; if its Events show that it cannot be, correct the template and delete the claim"
	case volume != nil && m.Failing && !slices.ContainsFunc(slices.Collect(maps.Values(s.Nodes)), reaches):
		return "has a volume that no node can reach; bring its node back, or " + s.startOver()
	}
	return ""
}

// wrongData says why what is on a claim may keep its member from working, or returns "".
func (s set) wrongData(m *member.Member, claim *corev1.PersistentVolumeClaim) string {
	entry := s.Roster.Entry(m.Name)
	unlisted := m.OffList() && m.Phase == phase.Full
	switch {
	case !m.Scheduled() || (!m.Failing && !s.Overdue(m)):
		return ""
	case entry.NewClaim:
		return "is new and empty, while the system counts on the data that the member had; " + s.startOver()
	case member.Left(claim) || (unlisted && entry.Voted):
		return "has the data of a member that has left the system; " + s.startOver()
	case entry.Voted || !claim.CreationTimestamp.Before(&s.Set.CreationTimestamp):
		return ""
	case unlisted:
		return "is older than the set, and its data may be stale; if so, " + s.startOver()
	case !s.Any((*member.Member).Healthy):
		return "is older than the set; if the claims are left from a try that never worked, delete the set and them, and apply it again"
	}
	return ""
}

// startOver is how a user gives a member new claims.
func (s set) startOver() string {
	switch {
	case s.Set.Spec.Managed():
		return "replace the member with the " + v1alpha1.AnnotationReplace + " annotation"
	case s.Set.Spec.Driven():
		return "delete the claim and the pod, and add the member to the system anew"
	}
	return "delete the claim and the pod to start the member empty"
}

// tendClaims keeps the claims' metadata true, and replaces a claim that was deleted before its pod could start.
func (t tending) tendClaims() {
	t.tendOwners()
	for _, m := range t.Members {
		if m.Live() && !m.Scheduled() && !t.TakesPodOf(m) {
			if missing := t.set.missingClaims(m); missing != nil {
				t.create(plan.Creation{Member: m.Name, Claims: missing})
			}
		}
		serves := m.Voter || (m.Answered && t.View.List == nil && !t.Set.Spec.Managed() && !t.Leaves(m))
		if t.set.removed(m) || (t.set.hasLeft(m) && m.Pod == nil && !t.set.losesData(m)) {
			t.markLeft(m.Claims, true)
		} else if m.Healthy() && serves {
			t.markLeft(m.Claims, false)
		}
	}
	for _, m := range t.Staying() {
		for claim, template := range t.set.claimsOf(m) {
			if !metadata.Follows(claim, template) {
				metadata.Follow(t.EditClaim(claim), template, t.Set.Spec.Selector.MatchLabels)
			}
		}
	}
	// Only a system that is whole is believed on who does not belong to it.
	if t.Set.Spec.Managed() && t.View.List != nil && t.Observation.Current && len(t.NonMembers()) == 0 && t.AllHealthy() {
		for _, name := range t.set.former() {
			t.markLeft(t.Claims[name], true)
		}
	}
}

// tendOwners keeps the claims' owners in line with the retention policy, and the claims from Argo CD.
func (t tending) tendOwners() {
	for _, name := range byOrdinal(maps.Keys(t.Claims)) {
		for _, claim := range t.Claims[name] {
			owners := render.ClaimOwners(t.Set, claim.OwnerReferences)
			// A claim that only shares the name is not the set's to delete.
			takesOver := len(claim.OwnerReferences) == 0 && !t.Roster.Has(name)
			if !member.Terminating(claim) && !takesOver && !equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
				t.EditClaim(claim).OwnerReferences = owners
			}
			ours := t.Roster.Has(name) ||
				labels.SelectorFromValidatedSet(t.Set.Spec.Selector.MatchLabels).Matches(labels.Set(claim.Labels))
			if ours && !member.Terminating(claim) && render.Prunable(&claim.ObjectMeta) {
				render.KeepFromPruning(&t.EditClaim(claim).ObjectMeta)
			}
		}
	}
}

func (t tending) markLeft(claims []*corev1.PersistentVolumeClaim, left bool) {
	for _, claim := range claims {
		if left && !member.Left(claim) {
			metav1.SetMetaDataAnnotation(&t.EditClaim(claim).ObjectMeta, v1alpha1.AnnotationLeft, "true")
		} else if !left && member.Left(claim) {
			delete(t.EditClaim(claim).Annotations, v1alpha1.AnnotationLeft)
		}
	}
}
