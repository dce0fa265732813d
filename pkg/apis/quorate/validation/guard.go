package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// MaxStatefulSets is how many StatefulSets one guard may name.
const MaxStatefulSets = 100

// ValidateGuard checks a guard's values. It cannot check the names of containers,
// which are in its StatefulSets. Any field of a guard may change.
func ValidateGuard(guard *guardv1alpha1.QuorumGuard) field.ErrorList {
	spec := &guard.AsSet().Spec
	if errs := pastLimits(spec); len(errs) > 0 {
		return errs
	}
	errs := slices.Concat(
		dnsLabel(field.NewPath("metadata", "name"), guard.Name),
		validateStatefulSets(guard.Spec.StatefulSets),
		oneOf(specPath.Child("rollouts"), guard.Spec.Rollouts, guardv1alpha1.RolloutsAuto, guardv1alpha1.RolloutsAlways, guardv1alpha1.RolloutsNever),
		onlyStatic(&spec.Membership),
	)
	// What is left of the membership is as in a set, whose StatefulSets have the Service.
	spec.ServiceName, spec.Membership.ReplaceAfter = guard.Name, ""
	if spec.Membership.Mode == v1alpha1.MembershipManaged {
		spec.Membership.Mode = ""
	}
	return tidy(slices.Concat(errs, validateProfile(spec), validateDisruption(spec), validatePlacement(spec), validateRotation(spec), validateMembership(spec)))
}

func validateStatefulSets(names []string) (errs field.ErrorList) {
	path := specPath.Child("statefulSets")
	if len(names) > MaxStatefulSets {
		return field.ErrorList{field.TooMany(path, len(names), MaxStatefulSets)}
	}
	for i, name := range names {
		if errs = append(errs, dnsLabel(path.Index(i), name)...); slices.Index(names, name) < i {
			errs = append(errs, repeated(path.Index(i), name, "name each StatefulSet once"))
		}
	}
	return errs
}

func onlyStatic(own *v1alpha1.MembershipSpec) (errs field.ErrorList) {
	if own.Mode == v1alpha1.MembershipManaged {
		errs = append(errs, field.Invalid(membershipPath.Child("mode"), own.Mode, "a guard adds and removes no member; use Static, or a QuorumSet"))
	}
	if own.ReplaceAfter != "" {
		errs = append(errs, field.Invalid(membershipPath.Child("replaceAfter"), own.ReplaceAfter, "a guard replaces no member; remove it, or use a QuorumSet"))
	}
	return errs
}
