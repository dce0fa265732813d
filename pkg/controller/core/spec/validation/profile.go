package validation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

var settingsPath = specPath.Child("settings")

func validateProfile(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	errs := oneOf(specPath.Child("profile"), spec.Profile, profiles.Names()...)
	if failure := spec.Rotation.OnFailure; failure == v1alpha1.OnFailurePause && profiles.Of(spec.Profile).RetryOnly {
		errs = append(errs,
			field.Invalid(rotationPath.Child("onFailure"), failure, "the "+spec.Profile+" profile allows only Retry"))
	}
	return errs
}

func validateSettings(spec *v1alpha1.QuorumSetSpec) (errs field.ErrorList) {
	settings := profiles.Of(spec.Profile).Settings
	var keys []string
	for _, setting := range settings {
		keys = append(keys, setting.Key)
	}
	for _, key := range slices.Sorted(maps.Keys(spec.Settings)) {
		path := settingsPath.Key(key)
		value := spec.Settings[key]
		i := slices.Index(keys, key)
		switch {
		case keys == nil:
			errs = append(errs,
				field.Invalid(path, value, "this set's profile declares no settings; put it in the template instead"))
		case i < 0:
			errs = append(errs, field.Invalid(path, value,
				fmt.Sprintf("the %s profile has no such setting; use one of %s", spec.Profile, strings.Join(keys, ", "))))
		case value == "":
		case settings[i].Values != nil && !slices.Contains(settings[i].Values, value):
			errs = append(errs, field.NotSupported(path, value, settings[i].Values))
		case settings[i].Since != "" && predates(system.Version(spec), settings[i].Since):
			errs = append(errs, field.Invalid(path, value,
				fmt.Sprintf("needs version %s or later, and this is %s; upgrade first, or remove it",
					settings[i].Since, system.Version(spec))))
		}
	}
	return errs
}

// predates is false for anything but a plain semantic version. A release candidate has what its release has.
func predates(text, since string) bool {
	parsed, err := version.ParseSemantic(text)
	return err == nil && !strings.HasPrefix(text, "v") &&
		version.MajorMinor(parsed.Major(), parsed.Minor()).WithPatch(parsed.Patch()).LessThan(version.MustParse(since))
}
