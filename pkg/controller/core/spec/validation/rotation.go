package validation

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/spec/window"
)

var rotationPath = specPath.Child("rotation")

func validateRotation(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	own := &spec.Rotation
	errs := oneOf(rotationPath.Child("onFailure"), own.OnFailure, v1alpha1.OnFailureRetry, v1alpha1.OnFailurePause)
	errs = append(errs, notNegative(rotationPath.Child("progressDeadlineSeconds"), own.ProgressDeadlineSeconds)...)
	for i, name := range own.InPlaceImages {
		errs = append(errs, containerOf(spec, rotationPath.Child("inPlaceImages").Index(i), name)...)
	}
	for i, prefix := range own.LiveAnnotations {
		if prefix == "" {
			errs = append(errs, field.Required(rotationPath.Child("liveAnnotations").Index(i),
				"an empty prefix would match every annotation; name one"))
		}
	}
	errs = append(errs, notNegative(rotationPath.Child("pauseAfter"), own.PauseAfter)...)
	if own.Window != nil {
		_, faults := window.Parse(own.Window, rotationPath.Child("window"))
		errs = append(errs, faults...)
	}
	restartOn := rotationPath.Child("restartOn")
	return slices.Concat(errs,
		names(restartOn.Child("configMaps"), own.RestartOn.ConfigMaps, MaxNames, validation.IsDNS1123Subdomain),
		names(restartOn.Child("secrets"), own.RestartOn.Secrets, MaxNames, validation.IsDNS1123Subdomain),
		names(rotationPath.Child("after"), own.After, MaxNames, validation.IsDNS1123Label))
}

// names checks a list of objects in the set's namespace.
func names(path *field.Path, list []string, most int, check func(string) []string) (errs field.ErrorList) {
	if len(list) > most {
		return field.ErrorList{field.TooMany(path, len(list), most)}
	}
	for i, name := range list {
		switch {
		case strings.Contains(name, "/"):
			errs = append(errs, field.Invalid(path.Index(i), name, "give the name alone, with no kind and no namespace"))
		case slices.Index(list, name) < i:
			errs = append(errs, repeated(path.Index(i), name, "give each name once"))
		default:
			errs = append(errs, invalid(path.Index(i), name, check(name))...)
		}
	}
	return errs
}

func notAfterItself(set *v1alpha1.QuorumSet) field.ErrorList {
	if i := slices.Index(set.Spec.Rotation.After, set.Name); i >= 0 {
		return field.ErrorList{
			field.Invalid(rotationPath.Child("after").Index(i), set.Name, "it would wait for itself; name only others"),
		}
	}
	return nil
}

// validateReplacing checks the fields that have members replaced.
func validateReplacing(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	storage := rotationPath.Child("storage")
	rebalance := placementPath.Child("rebalance")
	errs := append(oneOf(storage, spec.Rotation.Storage, v1alpha1.StorageKeep, v1alpha1.StorageReplace),
		oneOf(rebalance, spec.Placement.Rebalance, v1alpha1.RebalanceManual, v1alpha1.RebalanceAuto)...)
	if spec.Membership.Mode == v1alpha1.MembershipManaged {
		return errs
	}
	if spec.Rotation.Storage == v1alpha1.StorageReplace {
		errs = append(errs, field.Invalid(storage, spec.Rotation.Storage,
			"replacing members needs membership.mode: Managed; set that, or use Keep"))
	}
	if spec.Placement.Rebalance == v1alpha1.RebalanceAuto {
		errs = append(errs, field.Invalid(rebalance, spec.Placement.Rebalance,
			"moving members needs membership.mode: Managed; set that, or use Manual"))
	}
	return errs
}

func containerOf(spec *v1alpha1.QuorumSetSpec, path *field.Path, name string) field.ErrorList {
	containers := spec.Template.Spec.Containers // A guard has none.
	if len(containers) == 0 || slices.ContainsFunc(containers, func(c corev1.Container) bool { return c.Name == name }) {
		return nil
	}
	return field.ErrorList{field.Invalid(path, name, "name one of spec.template.spec.containers")}
}
