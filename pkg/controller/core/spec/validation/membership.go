package validation

import (
	"net/url"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/recipe"
)

const maxHookSeconds = 120

var membershipPath = specPath.Child("membership")

func validateMembership(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	own := new(profiles.Of(spec.Profile).Membership(spec.Membership))
	errs := oneOf(membershipPath.Child("mode"), own.Mode,
		v1alpha1.MembershipStatic, v1alpha1.MembershipManaged, v1alpha1.MembershipReadiness)
	errs = append(errs,
		oneOf(membershipPath.Child("route"), own.Route, v1alpha1.RouteDirect, v1alpha1.RoutePortForward)...)
	var drivers []string
	for _, d := range own.Drivers() {
		path := membershipPath.Child(d.Name)
		drivers = append(drivers, d.Name)
		errs = append(errs, validateAccess(path, d)...)
		for _, port := range d.Ports {
			if number := *port.Value; number != 0 {
				errs = append(errs, invalid(path.Child(port.Name), number, validation.IsValidPortNum(int(number)))...)
			}
		}
	}
	if own.Hooks != nil {
		errs = append(errs, validateHooks(spec)...)
	}
	if own.Recipe != nil {
		compiled, faults := recipe.Of(own.Recipe, membershipPath.Child("recipe"))
		errs = append(errs, faults...)
		if len(faults) == 0 && own.Mode == v1alpha1.MembershipManaged && compiled.Unmanaged != "" {
			errs = append(errs, field.Invalid(membershipPath.Child("mode"), own.Mode, compiled.Unmanaged+"; use Static"))
		}
	}
	for _, family := range profiles.Catalogue {
		if family.Validate != nil {
			errs = append(errs, family.Validate(own, membershipPath)...)
		}
	}
	switch {
	case len(drivers) > 1:
		errs = append(errs, field.Invalid(membershipPath, strings.Join(drivers, ", "), "keep one driver"))
	case len(drivers) == 1 && own.Mode == v1alpha1.MembershipReadiness:
		errs = append(errs,
			field.Invalid(membershipPath.Child("mode"), own.Mode, "it uses no driver; take out either mode or "+drivers[0]))
	case len(drivers) == 1 && spec.ServiceName == "":
		errs = append(errs,
			field.Required(specPath.Child("serviceName"), "a driver knows members by their DNS names; name a headless Service"))
	case len(drivers) == 0 && own.Mode == v1alpha1.MembershipManaged:
		errs = append(errs, field.Required(membershipPath, "Managed needs a driver; name one, or a profile that has one"))
	}
	if own.Mode == v1alpha1.MembershipManaged && spec.Size() == 0 {
		errs = append(errs, field.Invalid(specPath.Child("replicas"), 0,
			"the last member cannot leave; to stop the set and keep its members, set membership.mode to Static"))
	}
	return append(errs, validateReplaceAfter(own)...)
}

func validateReplaceAfter(own *v1alpha1.MembershipSpec) field.ErrorList {
	path := membershipPath.Child("replaceAfter")
	switch {
	case own.ReplaceAfter == "":
		return nil
	case own.Patience() < time.Second || own.Patience() > 365*24*time.Hour:
		return field.ErrorList{
			field.Invalid(path, own.ReplaceAfter, "use a duration from 1s to 8760h, such as 30m, or leave it out for never"),
		}
	case own.Mode != v1alpha1.MembershipManaged:
		return field.ErrorList{field.Invalid(path, own.ReplaceAfter, "replacing a member needs membership.mode: Managed")}
	}
	return nil
}

func validateHooks(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	own := spec.Membership.Hooks
	path := membershipPath.Child("hooks")
	errs := invalid(path.Child("timeoutSeconds"), own.TimeoutSeconds,
		validation.IsInRange(int(own.TimeoutSeconds), 0, maxHookSeconds))
	managed := spec.Membership.Mode == v1alpha1.MembershipManaged
	for _, h := range []struct {
		name     string
		hook     *v1alpha1.Hook
		required bool
	}{
		{"observe", &own.Observe, true}, {"join", own.Join, managed}, {"leave", own.Leave, managed},
		{"handOff", own.HandOff, false},
	} {
		if h.hook != nil {
			errs = append(errs, validateHook(spec, path.Child(h.name), h.hook)...)
		} else if h.required {
			errs = append(errs,
				field.Required(path.Child(h.name), "Managed membership needs this hook; add it, or set the mode to Static"))
		}
	}
	return errs
}

func validateHook(spec *v1alpha1.QuorumSetSpec, path *field.Path, hook *v1alpha1.Hook) field.ErrorList {
	exec, http := hook.Exec, hook.HTTP
	switch {
	case (exec == nil) == (http == nil):
		return field.ErrorList{field.Invalid(path, field.OmitValueType{}, "give exactly one of exec and http")}
	case http != nil:
		errs := invalid(path.Child("http", "port"), http.Port, validation.IsValidPortNum(int(http.Port)))
		if _, err := url.ParseRequestURI(http.Path); err != nil || !strings.HasPrefix(http.Path, "/") {
			errs = append(errs, field.Invalid(path.Child("http", "path"), http.Path,
				"give a path that begins with a slash; the request goes to the member's own address"))
		}
		return errs
	case len(exec.Command) == 0:
		return field.ErrorList{field.Required(path.Child("exec", "command"), "give the program and its arguments")}
	case exec.Container != "":
		return containerOf(spec, path.Child("exec", "container"), exec.Container)
	}
	return nil
}
