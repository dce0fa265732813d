// Package apiserver says what Kubernetes' API server would refuse, with no cluster to ask.
//
// Kubernetes does not publish its validation as a library. This has the rules that hold in every supported version,
// and leaves out those on names and on the inside of a container, where files often have placeholders.
package apiserver

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var spec = field.NewPath("spec")

// ValidateStatefulSet lists the reasons for which a StatefulSet could not be created.
func ValidateStatefulSet(set *appsv1.StatefulSet) field.ErrorList {
	s := &set.Spec
	pod := spec.Child("template", "spec")
	errs := slices.Concat(
		validateSelector(s),
		validateStrategy(s.UpdateStrategy),
		oneOf(spec.Child("podManagementPolicy"), s.PodManagementPolicy,
			appsv1.OrderedReadyPodManagement, appsv1.ParallelPodManagement),
		oneOf(pod.Child("restartPolicy"), s.Template.Spec.RestartPolicy, corev1.RestartPolicyAlways),
		validation.ValidateNonnegativeField(int64(s.MinReadySeconds), spec.Child("minReadySeconds")),
	)
	if s.Replicas != nil {
		errs = append(errs, validation.ValidateNonnegativeField(int64(*s.Replicas), spec.Child("replicas"))...)
	}
	if s.Ordinals != nil {
		errs = append(errs, validation.ValidateNonnegativeField(int64(s.Ordinals.Start), spec.Child("ordinals", "start"))...)
	}
	if policy := s.PersistentVolumeClaimRetentionPolicy; policy != nil {
		const (
			retain = appsv1.RetainPersistentVolumeClaimRetentionPolicyType
			remove = appsv1.DeletePersistentVolumeClaimRetentionPolicyType
		)
		at := spec.Child("persistentVolumeClaimRetentionPolicy")
		errs = append(errs, oneOf(at.Child("whenDeleted"), policy.WhenDeleted, retain, remove)...)
		errs = append(errs, oneOf(at.Child("whenScaled"), policy.WhenScaled, retain, remove)...)
	}
	if s.Template.Spec.ActiveDeadlineSeconds != nil {
		errs = append(errs,
			field.Forbidden(pod.Child("activeDeadlineSeconds"), "a StatefulSet's pods may not have one; remove it"))
	}
	return errs
}

// oneOf also passes a value that is left to its default.
func oneOf[T ~string](at *field.Path, value T, supported ...T) field.ErrorList {
	if value == "" || slices.Contains(supported, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(at, value, supported)}
}

func validateSelector(s *appsv1.StatefulSetSpec) field.ErrorList {
	if s.Selector == nil || len(s.Selector.MatchLabels)+len(s.Selector.MatchExpressions) == 0 {
		return field.ErrorList{field.Required(spec.Child("selector"), "give it some of the template's labels")}
	}
	// A selector that does not parse may have a placeholder.
	selector, err := metav1.LabelSelectorAsSelector(s.Selector)
	if err == nil && !selector.Matches(labels.Set(s.Template.Labels)) {
		return field.ErrorList{
			field.Invalid(spec.Child("selector"), selector.String(), "it must match spec.template.metadata.labels"),
		}
	}
	return nil
}

func validateStrategy(strategy appsv1.StatefulSetUpdateStrategy) field.ErrorList {
	const rolling = appsv1.RollingUpdateStatefulSetStrategyType
	at := spec.Child("updateStrategy")
	errs := oneOf(at.Child("type"), strategy.Type, rolling, appsv1.OnDeleteStatefulSetStrategyType,
		appsv1.RecreateStatefulSetStrategyType)
	switch {
	case strategy.RollingUpdate == nil || len(errs) > 0:
		return errs
	case cmp.Or(strategy.Type, rolling) != rolling:
		return field.ErrorList{field.Forbidden(at.Child("rollingUpdate"),
			fmt.Sprintf("it is not allowed under the type %s, even if it is empty; set it to null", strategy.Type))}
	case strategy.RollingUpdate.Partition != nil:
		return validation.ValidateNonnegativeField(int64(*strategy.RollingUpdate.Partition),
			at.Child("rollingUpdate", "partition"))
	}
	return nil
}

// CheckBudget is the first reason for which a budget could not be created, or nil.
func CheckBudget(b *policyv1.PodDisruptionBudget) error {
	if _, err := metav1.LabelSelectorAsSelector(b.Spec.Selector); err != nil {
		return fmt.Errorf("spec.selector: %w", err)
	}
	if b.Spec.MinAvailable != nil && b.Spec.MaxUnavailable != nil {
		return errors.New("spec: it has both minAvailable and maxUnavailable; keep one")
	}
	if limit := cmp.Or(b.Spec.MinAvailable, b.Spec.MaxUnavailable); limit != nil {
		value, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, true)
		if err != nil || value < 0 || (limit.Type == intstr.String && value > 100) {
			return fmt.Errorf("spec: the limit %q is neither a count nor a percentage; write 1 without quotes, or 50%%", limit)
		}
	}
	if policy := b.Spec.UnhealthyPodEvictionPolicy; policy != nil {
		at := spec.Child("unhealthyPodEvictionPolicy")
		return oneOf(at, *policy, policyv1.IfHealthyBudget, policyv1.AlwaysAllow).ToAggregate()
	}
	return nil
}
