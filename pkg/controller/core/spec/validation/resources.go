package validation

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// mainContainer is empty for a template that has none, which is reported elsewhere.
func mainContainer(spec *v1alpha1.QuorumSetSpec) *corev1.Container {
	if len(spec.Template.Spec.Containers) == 0 {
		return &corev1.Container{}
	}
	return &spec.Template.Spec.Containers[v1alpha1.MainContainer(&spec.Template)]
}

func mainPath(spec *v1alpha1.QuorumSetSpec) *field.Path {
	return specPath.Child("template", "spec", "containers").Index(v1alpha1.MainContainer(&spec.Template))
}

// resourcesIn is the main container's resources in the listed domain with the
// given index, or with -1 in none, and the path at which they are written.
func resourcesIn(spec *v1alpha1.QuorumSetSpec, domain int) (corev1.ResourceRequirements, *field.Path) {
	if domain >= 0 && spec.Placement.Domains[domain].HasResources() {
		return spec.Placement.Domains[domain].Resources, domainsPath.Index(domain).Child("resources")
	}
	return mainContainer(spec).Resources, mainPath(spec).Child("resources")
}

func validateResources(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	errs := oneOf(specPath.Child("resourcePolicy"), spec.ResourcePolicy,
		v1alpha1.ResourcesAny, v1alpha1.ResourcesLimits, v1alpha1.ResourcesDedicatedCPU)
	policy := profiles.Of(spec.Profile).Resources(spec.ResourcePolicy)
	if policy != v1alpha1.ResourcesLimits && policy != v1alpha1.ResourcesDedicatedCPU {
		return errs
	}
	for domain := min(len(spec.Placement.Domains)-1, 0); domain < len(spec.Placement.Domains); domain++ {
		resources, path := resourcesIn(spec, domain)
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			errs = append(errs, validateResource(policy, resources, name, path)...)
		}
	}
	return errs
}

func validateResource(
	policy v1alpha1.ResourcePolicy, resources corev1.ResourceRequirements, name corev1.ResourceName, path *field.Path,
) field.ErrorList {
	limitPath := path.Child("limits").Key(string(name))
	limit, limited := resources.Limits[name]
	switch {
	case !limited:
		return field.ErrorList{field.Required(limitPath, fmt.Sprintf("resourcePolicy %s needs a limit; set one", policy))}
	case limit.Sign() <= 0:
		return field.ErrorList{
			field.Invalid(limitPath, limit.String(), fmt.Sprintf("resourcePolicy %s needs a limit above zero", policy)),
		}
	case policy != v1alpha1.ResourcesDedicatedCPU:
		return nil
	}
	var errs field.ErrorList
	cores := limit.Value()
	if name == corev1.ResourceCPU && limit.Cmp(*resource.NewQuantity(cores, resource.DecimalSI)) != 0 {
		nearest := fmt.Sprint(cores)
		if cores > 1 {
			nearest = fmt.Sprint(cores-1, " or ", cores)
		}
		errs = append(errs, field.Invalid(limitPath, limit.String(), "DedicatedCPU needs whole cores; use "+nearest))
	}
	if request, requested := resources.Requests[name]; requested && request.Cmp(limit) != 0 {
		errs = append(errs, field.Invalid(path.Child("requests").Key(string(name)), request.String(),
			fmt.Sprintf("DedicatedCPU needs a request that equals the limit; use %s, or leave it out", &limit)))
	}
	return errs
}
