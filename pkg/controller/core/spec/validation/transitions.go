package validation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Baseline is what a set is being changed from.
type Baseline struct {
	Spec *v1alpha1.QuorumSetSpec
	// Occupied holds the domains that have members.
	Occupied sets.Set[string]
	// bound has, by template, the largest size that a bound claim has taken. It is
	// nil if the claims are not known, and they are then taken to be as the spec has them.
	bound map[string]resource.Quantity
}

// WithClaims has changes to a set's claim templates judged by the claims that exist.
// Claims that are not the set's are passed over.
func (b Baseline) WithClaims(set *v1alpha1.QuorumSet, claims []*corev1.PersistentVolumeClaim) Baseline {
	b.bound = map[string]resource.Quantity{}
	for _, claim := range claims {
		prefix, _, _ := v1alpha1.SplitOrdinal(claim.Name)
		template, own := strings.CutSuffix(prefix, "-"+set.Name)
		if !own || claim.Spec.VolumeName == "" {
			continue
		}
		// A volume may be larger than was asked for, or have failed to grow.
		size := claim.Spec.Resources.Requests.Storage()
		if capacity := claim.Status.Capacity.Storage(); !capacity.IsZero() && capacity.Cmp(*size) < 0 {
			size = capacity
		}
		if size.Cmp(b.bound[template]) > 0 {
			b.bound[template] = *size
		}
	}
	return b
}

// BaselineOf takes the members from a set's status. With none there, as in a manifest, any listed domain may have some.
func BaselineOf(old *v1alpha1.QuorumSet) Baseline {
	base := Baseline{Spec: &old.Spec, Occupied: sets.New[string]()}
	for _, m := range old.Status.Members {
		base.Occupied.Insert(m.Domain)
	}
	if len(old.Status.Members) == 0 && old.Spec.Size() > 0 {
		for _, domain := range old.Spec.Placement.Domains {
			base.Occupied.Insert(domain.Name)
		}
	}
	return base
}

// ValidateChange checks a set's values, and that it may get there from the baseline.
func ValidateChange(set *v1alpha1.QuorumSet, base Baseline) field.ErrorList {
	if errs := pastLimits(&set.Spec); len(errs) > 0 {
		return errs
	}
	from, to := base.Spec, &set.Spec
	errs := slices.Concat(Validate(set), immutables(from, to), claimsOnlyGrow(base, to), occupiedDomainsStay(base, to),
		frozen(set, from))
	return withoutRepeats(errs)
}

// ValidateIdentity checks that two specs can have the same pods and claims.
func ValidateIdentity(from, to *v1alpha1.QuorumSetSpec) field.ErrorList {
	strict := *to
	strict.Rotation.Storage = ""
	return append(immutables(from, to), claimsOnlyGrow(Baseline{Spec: from}, &strict)...)
}

func same[T any](a, b T) bool { return equality.Semantic.DeepEqual(a, b) }

const recreate = "or delete the set with --cascade=orphan and create it anew"

func immutables(from, to *v1alpha1.QuorumSetSpec) field.ErrorList {
	key := func(spec *v1alpha1.QuorumSetSpec) string {
		return profiles.Of(spec.Profile).Placement(spec.Placement).TopologyKey
	}
	var errs field.ErrorList
	for _, f := range []struct {
		path    *field.Path
		was, is string
	}{
		{specPath.Child("selector"), metav1.FormatLabelSelector(from.Selector), metav1.FormatLabelSelector(to.Selector)},
		{specPath.Child("serviceName"), from.ServiceName, to.ServiceName},
		{placementPath.Child("topologyKey"), key(from), key(to)},
	} {
		if f.was != f.is {
			errs = append(errs, field.Invalid(f.path, f.is, fmt.Sprintf("field is immutable; keep %q, %s", f.was, recreate)))
		}
	}
	return errs
}

func claimNames(spec *v1alpha1.QuorumSetSpec) (names []string) {
	for _, claim := range spec.VolumeClaimTemplates {
		names = append(names, claim.Name)
	}
	return names
}

func claimsOnlyGrow(base Baseline, to *v1alpha1.QuorumSetSpec) field.ErrorList {
	from := base.Spec
	old := claimNames(base.Spec)
	if names := claimNames(to); !sets.New(old...).Equal(sets.New(names...)) {
		return field.ErrorList{field.Invalid(claimsPath, names,
			fmt.Sprintf("claim templates cannot be added, removed or renamed; keep %q, %s", old, recreate))}
	}
	var errs field.ErrorList
	for i, claim := range to.VolumeClaimTemplates {
		path := claimsPath.Index(i).Child("spec")
		was := from.VolumeClaimTemplates[slices.Index(old, claim.Name)].Spec
		oldSize := was.Resources.Requests.Storage()
		if taken, bound := base.bound[claim.Name]; base.bound != nil && !bound {
			continue // No volume has been made from it.
		} else if bound && taken.Cmp(*oldSize) < 0 {
			oldSize = &taken
		}
		if size := claim.Spec.Resources.Requests.Storage(); size.Cmp(*oldSize) < 0 && to.Rotation.Storage == "" {
			errs = append(errs, field.Invalid(path.Child("resources", "requests").Key("storage"), size.String(),
				fmt.Sprintf("claims only grow; use %s or more, or %s", oldSize, differing)))
		}
		sameClass := same(was.StorageClassName, claim.Spec.StorageClassName)
		switch {
		case !same(fixedPart(was), fixedPart(claim.Spec)):
			errs = append(errs, field.Forbidden(path, "only the size of a claim template may change; keep the rest, "+recreate))
		case !sameClass && to.Rotation.Storage == "":
			errs = append(errs,
				field.Forbidden(path, "only the size of a claim template may change; keep its storageClassName, or "+differing))
		}
	}
	return errs
}

const differing = "say what becomes of the claims that then differ: rotation.storage: " +
	"Keep leaves them, and Replace, under Managed membership, replaces the members in turn"

// fixedPart is a claim without its size and its class.
func fixedPart(spec corev1.PersistentVolumeClaimSpec) corev1.PersistentVolumeClaimSpec {
	spec.Resources.Requests = nil
	spec.StorageClassName = nil
	spec.VolumeMode = cmp.Or(spec.VolumeMode, new(corev1.PersistentVolumeFilesystem))
	return spec
}

func domainIndex(spec *v1alpha1.QuorumSetSpec, name string) int {
	return slices.IndexFunc(spec.Placement.Domains, func(d v1alpha1.Domain) bool { return d.Name == name })
}

func occupiedDomainsStay(base Baseline, to *v1alpha1.QuorumSetSpec) field.ErrorList {
	if to.Membership.Mode == v1alpha1.MembershipManaged {
		return nil // Its members stay where they are until they are moved.
	}
	var errs field.ErrorList
	for _, domain := range base.Spec.Placement.Domains {
		// With no list, one that is simply a zone is found again.
		found := len(to.Placement.Domains) == 0 && len(domain.NodeSelector) == 0
		if domainIndex(to, domain.Name) < 0 && base.Occupied.Has(domain.Name) && !found {
			errs = append(errs, field.Forbidden(domainsPath, fmt.Sprintf(
				"domain %q still has members; annotate their pods with %s, shrink the set, and then remove it",
				domain.Name, v1alpha1.AnnotationRemove)))
		}
	}
	return errs
}
