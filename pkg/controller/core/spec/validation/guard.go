package validation

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// ValidateGuard checks a guard's values. It cannot check the names of containers,
// which are in its StatefulSets. Any field of a guard may change.
func ValidateGuard(guard *v1alpha1.QuorumGuard) field.ErrorList {
	spec := &guard.AsSet().Spec
	if errs := pastLimits(spec); len(errs) > 0 {
		return errs
	}
	errs := slices.Concat(
		dnsLabel(field.NewPath("metadata", "name"), guard.Name),
		names(specPath.Child("statefulSets"), guard.Spec.StatefulSets, MaxStatefulSets, validation.IsDNS1123Label),
		notAfterItself(guard.AsSet()),
		oneOf(specPath.Child("rollouts"), guard.Spec.Rollouts, v1alpha1.RolloutsAuto, v1alpha1.RolloutsAlways,
			v1alpha1.RolloutsNever),
	)
	guarded := sets.New(guard.StatefulSetNames()...)
	if i := slices.IndexFunc(guard.Spec.WithoutData, func(name string) bool { return !guarded.Has(name) }); i >= 0 {
		at := specPath.Child("withoutData").Index(i)
		errs = append(errs, field.Invalid(at, guard.Spec.WithoutData[i], "name one of the guard's StatefulSets"))
	}
	if storage := spec.Rotation.Storage; storage != "" {
		errs = append(errs,
			field.Invalid(rotationPath.Child("storage"), storage, "a guard touches no claim; remove it, or use a QuorumSet"))
	}
	if patience := spec.Membership.ReplaceAfter; patience != "" {
		errs = append(errs, field.Invalid(membershipPath.Child("replaceAfter"), patience,
			"a guard replaces no member; remove it, or use a QuorumSet"))
	}
	// What is left of the membership is as in a set, whose StatefulSets have the Service.
	spec.ServiceName = guard.Name
	spec.Membership.ReplaceAfter = ""
	// A guard adds no member, so it needs no hook for that.
	membership := slices.DeleteFunc(validateMembership(spec), func(err *field.Error) bool {
		return err.Type == field.ErrorTypeRequired && err.Field == membershipPath.Child("hooks", "join").String()
	})
	return withoutRepeats(slices.Concat(errs,
		validateProfile(spec), validateDisruption(spec), validatePlacement(spec), validateRotation(spec), membership))
}
