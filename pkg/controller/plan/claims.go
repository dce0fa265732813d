package plan

import (
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/render"
)

func terminating(claim *corev1.PersistentVolumeClaim) bool { return claim.DeletionTimestamp != nil }

func (p *planner) missingClaims(m *member.Member) []*corev1.PersistentVolumeClaim {
	var missing []*corev1.PersistentVolumeClaim
	for i := range p.Set.Spec.VolumeClaimTemplates {
		template := &p.Set.Spec.VolumeClaimTemplates[i]
		if p.claimOf(m, template) == nil {
			missing = append(missing, render.Claim(p.Set, template, m.Ordinal))
		}
	}
	return missing
}

func (p *planner) claimOf(m *member.Member, template *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	name := p.Set.ClaimName(template.Name, m.Ordinal)
	for _, claim := range m.Claims {
		if claim.Name == name {
			return claim
		}
	}
	return nil
}

// tendClaims keeps the claims' owners in line with the retention policy, and
// replaces a claim that was deleted before its pod could start.
func (p *planner) tendClaims() {
	for _, ordinal := range slices.Sorted(maps.Keys(p.Claims)) {
		for _, claim := range p.Claims[ordinal] {
			owners := render.ClaimOwners(p.Set, claim.OwnerReferences)
			// A claim that only shares the name is not the set's to delete.
			takesOver := len(claim.OwnerReferences) == 0 && p.Roster.Entry(ordinal) == nil
			if !terminating(claim) && !takesOver && !equality.Semantic.DeepEqual(owners, claim.OwnerReferences) {
				p.editClaim(claim).OwnerReferences = owners
			}
		}
	}
	for _, m := range p.Members {
		if m.Live() && !m.Scheduled() && !p.disrupted(m) {
			if missing := p.missingClaims(m); missing != nil {
				p.Creations = append(p.Creations, Creation{Claims: missing})
			}
		}
	}
}

func (p *planner) editClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	for _, edit := range p.ClaimEdits {
		if edit.Old == claim {
			return edit.New
		}
	}
	edited := claim.DeepCopy()
	p.ClaimEdits = append(p.ClaimEdits, Edit[corev1.PersistentVolumeClaim]{Old: claim, New: edited})
	return edited
}

// releaseClaims deals with the claims of a member that has left and whose pod
// is gone, and reports whether nothing remains to be done.
func (p *planner) releaseClaims(m *member.Member) bool {
	if p.Roster.Entry(m.Ordinal).Replace || p.Set.Spec.Retention().WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		doomed := slices.DeleteFunc(slices.Clone(m.Claims), terminating)
		p.ClaimDeletions = append(p.ClaimDeletions, doomed...)
		// Managed growth can use the ordinal again only once its claims are gone.
		return len(doomed) == 0 && (len(m.Claims) == 0 || !p.Set.Spec.Managed())
	}
	unmarked := slices.DeleteFunc(slices.Clone(m.Claims), member.Left)
	if !p.Set.Spec.Managed() {
		return true
	}
	for _, claim := range unmarked {
		metav1.SetMetaDataAnnotation(&p.editClaim(claim).ObjectMeta, v1alpha1.AnnotationLeft, "true")
	}
	return len(unmarked) == 0
}
