package validation

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func validateScalars(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	errs := notNegative(specPath.Child("replicas"), spec.Size())
	if spec.Size() > MaxMembers {
		errs = append(errs, field.Invalid(specPath.Child("replicas"), spec.Size(),
			fmt.Sprintf("a set has at most %d members; split it", MaxMembers)))
	}
	errs = append(errs, notNegative(specPath.Child("ordinals", "start"), spec.FirstOrdinal())...)
	errs = append(errs, notNegative(specPath.Child("minReadySeconds"), spec.MinReadySeconds)...)
	if spec.ServiceName != "" {
		errs = append(errs, dnsLabel(specPath.Child("serviceName"), spec.ServiceName)...)
	}
	return append(errs, oneOf(specPath.Child("podManagementPolicy"), spec.PodManagementPolicy,
		appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement)...)
}

func validateSelector(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	path := specPath.Child("selector")
	if spec.Selector == nil || len(spec.Selector.MatchLabels)+len(spec.Selector.MatchExpressions) == 0 {
		return field.ErrorList{field.Required(path, "set matchLabels to labels that the template has")}
	}
	selector, err := metav1.LabelSelectorAsSelector(spec.Selector)
	if err != nil {
		return metav1validation.ValidateLabelSelector(spec.Selector, metav1validation.LabelSelectorValidationOptions{}, path)
	}
	if !selector.Matches(labels.Set(spec.Template.Labels)) {
		return field.ErrorList{field.Invalid(specPath.Child("template", "metadata", "labels"), spec.Template.Labels,
			fmt.Sprintf("must match the selector %q", selector))}
	}
	return nil
}

func validateTemplate(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	metaPath := specPath.Child("template", "metadata")
	path := specPath.Child("template", "spec")
	template := &spec.Template
	errs := metav1validation.ValidateLabels(template.Labels, metaPath.Child("labels"))
	errs = append(errs, apivalidation.ValidateAnnotations(template.Annotations, metaPath.Child("annotations"))...)
	errs = append(errs, unreserved(metaPath.Child("labels"), template.Labels)...)
	errs = append(errs, unreserved(metaPath.Child("annotations"), template.Annotations)...)
	if len(template.Spec.Containers) == 0 {
		errs = append(errs, field.Required(path.Child("containers"), "add the container that runs the system"))
	}
	if template.Spec.ActiveDeadlineSeconds != nil {
		errs = append(errs, field.Forbidden(path.Child("activeDeadlineSeconds"), "members run without end; remove it"))
	}
	return append(errs, oneOf(path.Child("restartPolicy"), template.Spec.RestartPolicy, corev1.RestartPolicyAlways)...)
}

func unreserved(path *field.Path, keys map[string]string) (errs field.ErrorList) {
	for _, key := range sets.List(sets.KeySet(keys)) {
		if strings.HasPrefix(key, v1alpha1.GroupName+"/") {
			errs = append(errs,
				field.Forbidden(path.Key(key), "keys under "+v1alpha1.GroupName+"/ do not belong in the template; remove it"))
		}
	}
	return errs
}

func validateClaims(spec *v1alpha1.QuorumSetSpec) (errs field.ErrorList) {
	for i, claim := range spec.VolumeClaimTemplates {
		path := claimsPath.Index(i).Child("metadata", "name")
		errs = append(errs, dnsLabel(path, claim.Name)...)
		if slices.Index(claimNames(spec), claim.Name) < i {
			errs = append(errs, repeated(path, claim.Name, "give each claim template a name of its own"))
		}
		if size := claim.Spec.Resources.Requests.Storage(); size.Sign() <= 0 {
			sizePath := claimsPath.Index(i).Child("spec", "resources", "requests").Key("storage")
			errs = append(errs, field.Invalid(sizePath, size.String(), "give the claim a size, such as 10Gi"))
		}
	}
	return errs
}

func validateUpdateStrategy(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	path := specPath.Child("updateStrategy")
	errs := oneOf(path.Child("type"), spec.UpdateStrategy.Type,
		appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType)
	path = path.Child("rollingUpdate")
	rolling := spec.RollingUpdate()
	if spec.UpdateStrategy.RollingUpdate != nil && spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		errs = append(errs, field.Forbidden(path, "applies only to type RollingUpdate; remove it"))
	}
	if rolling.Partition != nil {
		errs = append(errs, notNegative(path.Child("partition"), *rolling.Partition)...)
	}
	if limit := rolling.MaxUnavailable; limit != nil {
		value, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, false)
		if err != nil || value < 1 || (limit.Type == intstr.String && value > 100) {
			errs = append(errs,
				field.Invalid(path.Child("maxUnavailable"), limit.String(), "use a number from 1, or a percentage from 1% to 100%"))
		}
	}
	return errs
}

func validateRetention(spec *v1alpha1.QuorumSetSpec) field.ErrorList {
	path := specPath.Child("persistentVolumeClaimRetentionPolicy")
	policy := spec.Retention()
	allowed := []appsv1.PersistentVolumeClaimRetentionPolicyType{
		appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType,
	}
	return append(oneOf(path.Child("whenDeleted"), policy.WhenDeleted, allowed...),
		oneOf(path.Child("whenScaled"), policy.WhenScaled, allowed...)...)
}
