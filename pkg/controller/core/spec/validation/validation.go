// Package validation checks QuorumSets and QuorumGuards. It reports all errors at once,
// each with its field path, the value and the way out.
package validation

import (
	"fmt"
	"slices"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

var (
	specPath   = field.NewPath("spec")
	claimsPath = specPath.Child("volumeClaimTemplates")
)

// Validate checks a set's values.
// The pod template's own fields are left to the API server, which checks them when a pod is tried.
func Validate(set *v1alpha1.QuorumSet) field.ErrorList {
	if errs := pastLimits(&set.Spec); len(errs) > 0 {
		return errs
	}
	errs := dnsLabel(field.NewPath("metadata", "name"), set.Name)
	if len(set.Name) > MaxNameLength {
		errs = append(errs, field.Invalid(field.NewPath("metadata", "name"), set.Name,
			fmt.Sprintf("use at most %d characters, so that revision names fit in a label", MaxNameLength)))
	}
	for _, check := range checks {
		errs = append(errs, check(&set.Spec)...)
	}
	return withoutRepeats(slices.Concat(errs, validateTasks(set), notAfterItself(set)))
}

// withoutRepeats drops errors that repeat, as they do when domains share a container's resources.
func withoutRepeats(errs field.ErrorList) field.ErrorList {
	seen := sets.New[string]()
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		defer seen.Insert(err.Error())
		return seen.Has(err.Error())
	})
}

var checks = []func(*v1alpha1.QuorumSetSpec) field.ErrorList{
	validateScalars, validateSelector, validateTemplate, validateClaims, validateUpdateStrategy, validateRetention,
	validateProfile, validateDisruption, validatePlacement, validateDomains, validateRotation, validateMembership,
	validateSettings, validateResources, validateReplacing,
}

func dnsLabel(path *field.Path, value string) field.ErrorList {
	return invalid(path, value, validation.IsDNS1123Label(value))
}

func repeated(path *field.Path, value, wayOut string) *field.Error {
	err := field.Duplicate(path, value)
	err.Detail = wayOut
	return err
}

func invalid[T string | int32](path *field.Path, value T, messages []string) (errs field.ErrorList) {
	for _, message := range messages {
		errs = append(errs, field.Invalid(path, value, message))
	}
	return errs
}

// oneOf accepts the empty value too, which stands for the default.
func oneOf[T ~string](path *field.Path, value T, allowed ...T) field.ErrorList {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, allowed)}
}

func notNegative[T int | int32](path *field.Path, value T) field.ErrorList {
	return apivalidation.ValidateNonnegativeField(int64(value), path)
}
