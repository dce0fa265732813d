package validation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

var rotationPath = specPath.Child("rotation")

func validateRotation(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	own := &spec.Rotation
	errs := oneOf(rotationPath.Child("onFailure"), own.OnFailure, v1alpha1.OnFailureRetry, v1alpha1.OnFailurePause)
	errs = append(errs, apivalidation.ValidateNonnegativeField(int64(own.ProgressDeadlineSeconds), rotationPath.Child("progressDeadlineSeconds"))...)
	for i, name := range own.InPlaceImages {
		errs = append(errs, containerOf(spec, rotationPath.Child("inPlaceImages").Index(i), name)...)
	}
	for i, prefix := range own.LiveAnnotations {
		if prefix == "" {
			errs = append(errs, field.Required(rotationPath.Child("liveAnnotations").Index(i), "an empty prefix would match every annotation; name one"))
		}
	}
	return errs
}

func containerOf(spec *v1alpha1.QuorumSetSpec, path *field.Path, name string) field.ErrorList {
	// A guard has no template.
	if len(spec.Template.Spec.Containers) == 0 || slices.ContainsFunc(spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name == name }) {
		return nil
	}
	return field.ErrorList{field.Invalid(path, name, "name one of spec.template.spec.containers")}
}
