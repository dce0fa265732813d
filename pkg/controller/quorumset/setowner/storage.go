package setowner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/render"
)

// differing says how one of a member's claims differs from its template in a way that
// only a new claim can mend, or returns "". It does so only under rotation.storage.
func (s set) differing(m *member.Member) (how string) {
	for claim, template := range s.claimsOf(m) {
		if s.Set.Spec.Rotation.Storage != "" && claim.Status.Phase == corev1.ClaimBound {
			how = cmp.Or(how, difference(claim, template))
		}
	}
	return how
}

// difference counts only what a change of the template has caused. A webhook would change
// a new claim in the same way, and one that somebody has expanded needs its size.
func difference(claim, template *corev1.PersistentVolumeClaim) string {
	size, class, recorded := strings.Cut(claim.Annotations[v1alpha1.AnnotationStorage], "/")
	// A template that names no class is content with any.
	hasClass := ptr.Deref(claim.Spec.StorageClassName, "")
	wantedClass := template.Spec.StorageClassName
	if wantedClass != nil && hasClass != *wantedClass && (!recorded || class != *wantedClass) {
		return fmt.Sprintf("claim %s has StorageClass %q where its template has %q", claim.Name, hasClass, *wantedClass)
	}
	has := claim.Spec.Resources.Requests.Storage()
	wanted := template.Spec.Resources.Requests.Storage()
	if was, err := resource.ParseQuantity(size); has.Cmp(*wanted) > 0 && (err != nil || was.Cmp(*wanted) > 0) {
		return fmt.Sprintf("claim %s asks for %s where its template has %s", claim.Name, has, wanted)
	}
	return ""
}

// chooseRebuilds applies rotation.storage: Replace.
// Until the set is whole, a member that is down has to be free to take an update.
func (s set) chooseRebuilds() {
	if s.Set.Spec.Rotation.Storage != v1alpha1.StorageReplace || s.Layout.Irreplaceable(s.Snapshot) != "" {
		return
	}
	for _, m := range s.Where(func(m *member.Member) bool { return s.differing(m) != "" && !s.Leaves(m) }) {
		s.Rebuilt.Insert(m.Name)
		if s.whole() && !s.AwaitsReplacement(m) {
			s.Replacements = append(s.Replacements, m)
		}
	}
}

// growClaims brings the members' claims up to the size of their templates. A
// claim that cannot grow is reported, but does not keep the set from settling.
func (t tending) growClaims() {
	var growing, differing *member.Wait
	for _, m := range t.Staying() {
		differing = cmp.Or(differing, t.differing(m))
		for claim, template := range t.set.claimsOf(m) {
			if claim.Status.Phase == corev1.ClaimBound && !t.Rebuilt.Has(m.Name) {
				growing = cmp.Or(t.growClaim(m, claim, template), growing)
				t.recordStorage(claim, template)
			}
		}
	}
	t.Undersized = cmp.Or(t.Undersized, growing, differing)
	if t.AllHealthy() {
		t.Wait = cmp.Or(t.Wait, growing)
	}
}

// recordStorage tells what others later do to a claim from a change of its template.
func (t tending) recordStorage(claim, template *corev1.PersistentVolumeClaim) {
	recorded := claim.Annotations[v1alpha1.AnnotationStorage] == render.StorageOf(template)
	if t.Set.Spec.Rotation.Storage != "" && !recorded && difference(claim, template) == "" {
		metav1.SetMetaDataAnnotation(&t.EditClaim(claim).ObjectMeta, v1alpha1.AnnotationStorage, render.StorageOf(template))
	}
}

func (t tending) differing(m *member.Member) *member.Wait {
	how := t.set.differing(m)
	switch {
	case how == "":
		return nil
	case t.Rebuilt.Has(m.Name):
		return member.WaitFor(v1alpha1.ReasonClaimsDiffer, "%s; the members are being replaced in turn", how)
	case t.Set.Spec.Rotation.Storage == v1alpha1.StorageReplace:
		return member.WaitFor(v1alpha1.ReasonClaimsDiffer,
			"%s, and is kept, because %s", how, t.Layout.Irreplaceable(t.Snapshot))
	default:
		return member.WaitFor(v1alpha1.ReasonClaimsDiffer,
			"%s, and is kept as it is; to change the claims, set rotation.storage to Replace, "+
				"which takes Managed membership and two members or more, and deletes them in turn", how)
	}
}

func (t tending) growClaim(m *member.Member, claim, template *corev1.PersistentVolumeClaim) *member.Wait {
	wanted := template.Spec.Resources.Requests.Storage()
	requested := claim.Spec.Resources.Requests.Storage()
	has := claim.Status.Capacity.Storage()
	class := ptr.Deref(claim.Spec.StorageClassName, "")
	expandable := t.StorageClasses[class] != nil && ptr.Deref(t.StorageClasses[class].AllowVolumeExpansion, false)
	asks := requested.Cmp(*wanted) < 0
	switch {
	case has.Cmp(*wanted) >= 0:
		return nil
	case asks && !expandable:
		t.Undersized = cmp.Or(t.Undersized, member.WaitFor(v1alpha1.ReasonClaimNotExpandable,
			"claim %s stays at %s instead of %s, because StorageClass %q does not allow expansion; "+
				"set its allowVolumeExpansion, replace the member, or take the new size back",
			claim.Name, has, wanted, class))
		return nil
	case asks && t.Paused() != nil:
		return member.ForUser.Wait(v1alpha1.ReasonPaused,
			"claim %s grows once the set's %s annotation is removed", claim.Name, v1alpha1.AnnotationPaused)
	case asks:
		t.EditClaim(claim).Spec.Resources.Requests[corev1.ResourceStorage] = *wanted
	}
	if slices.ContainsFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool {
		return c.Type == corev1.PersistentVolumeClaimFileSystemResizePending
	}) {
		return member.WaitFor(v1alpha1.ReasonClaimGrowing,
			"the file system of claim %s has yet to grow; if its storage cannot do that while it is mounted, restart %s",
			claim.Name, m.Name)
	}
	return member.WaitFor(v1alpha1.ReasonClaimGrowing,
		"claim %s is growing from %s to %s; if this lasts, see its Events", claim.Name, has, wanted)
}
