package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
)

func (w *Webhook) reviewSet(
	ctx context.Context, request *admissionv1.AdmissionRequest,
) ([]string, *apierrors.StatusError) {
	var old, set *v1alpha1.QuorumSet
	if err := json.Unmarshal(request.Object.Raw, &set); err != nil || set == nil {
		return nil, unreadable(fmt.Errorf("it is no QuorumSet: %w", err))
	}
	if request.Operation == admissionv1.Update && json.Unmarshal(request.OldObject.Raw, &old) != nil {
		old = nil // Mending an object that cannot be read must stay possible.
	}
	var errs field.ErrorList
	switch {
	case old == nil:
		errs = validation.Validate(set)
	case !equality.Semantic.DeepEqual(old.Spec, set.Spec):
		roster, err := w.Kube.CoreV1().ConfigMaps(old.Namespace).Get(ctx, old.RosterName(), metav1.GetOptions{})
		if err != nil {
			roster = nil
		}
		base := member.BaselineForEdit(old, roster)
		errs = validation.ValidateChange(set, base)
		old.Spec = *base.Spec
		if len(errs) > 0 {
			// Claims are read only when they may show that a change is harmless.
			errs = validation.ValidateChange(set, w.withClaims(ctx, base, old))
		}
	default:
		// Annotations and finalizers stay editable on a set that got in while the webhook was down.
		return nil, nil
	}
	return w.conclude(ctx, old, set, errs)
}

func (w *Webhook) reviewScale(
	ctx context.Context, request *admissionv1.AdmissionRequest,
) ([]string, *apierrors.StatusError) {
	var scale autoscalingv1.Scale
	if err := json.Unmarshal(request.Object.Raw, &scale); err != nil {
		return nil, unreadable(err)
	}
	old, err := w.Quorate.QuorateV1alpha1().QuorumSets(request.Namespace).Get(ctx, request.Name, metav1.GetOptions{})
	if err != nil {
		return []string{"Quorate could not check the new size: " + err.Error()}, nil
	}
	set := old.DeepCopy()
	set.Spec.Replicas = &scale.Spec.Replicas
	errs := validation.Validate(set)
	if len(errs) > 0 && !slices.ContainsFunc(errs, func(err *field.Error) bool { return err.Field == "spec.replicas" }) {
		return []string{"the new size has no effect until the spec is mended: " + errs[0].Error()}, nil
	}
	return w.conclude(ctx, old, set, errs)
}

func (w *Webhook) conclude(
	ctx context.Context, old, set *v1alpha1.QuorumSet, errs field.ErrorList,
) ([]string, *apierrors.StatusError) {
	if len(errs) > 0 {
		return nil, apierrors.NewInvalid(v1alpha1.QuorumSetKind.GroupKind(), set.Name, errs)
	}
	return append(setowner.Warnings(old, set), w.competingBudgets(ctx, set)...), nil
}

func (w *Webhook) withClaims(
	ctx context.Context, base validation.Baseline, set *v1alpha1.QuorumSet,
) validation.Baseline {
	list, err := w.Kube.CoreV1().PersistentVolumeClaims(set.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return base
	}
	claims := make([]*corev1.PersistentVolumeClaim, len(list.Items))
	for i := range list.Items {
		claims[i] = &list.Items[i]
	}
	return base.WithClaims(set, claims)
}

func (w *Webhook) competingBudgets(ctx context.Context, set *v1alpha1.QuorumSet) []string {
	budgets, err := w.budgets(set.Namespace).List(ctx, metav1.ListOptions{
		LabelSelector:   "!" + v1alpha1.LabelSet,
		ResourceVersion: "0",
	})
	if err != nil {
		return nil // The controller reports one in status.
	}
	var warnings []string
	for i := range budgets.Items {
		if budget := &budgets.Items[i]; pdb.Competes(budget, set, nil) {
			warnings = append(warnings,
				"PodDisruptionBudget "+budget.Name+" selects the members, so Quorate keeps no budget of its own; delete it")
		}
	}
	return warnings
}
