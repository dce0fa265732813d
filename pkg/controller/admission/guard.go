package admission

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
)

func (w *Webhook) reviewGuard(
	ctx context.Context, request *admissionv1.AdmissionRequest,
) ([]string, *apierrors.StatusError) {
	var old, guard v1alpha1.QuorumGuard
	if err := json.Unmarshal(request.Object.Raw, &guard); err != nil {
		return nil, unreadable(fmt.Errorf("it is no QuorumGuard: %w", err))
	}
	// Annotations stay editable on a guard that got in while the webhook was down.
	edited := request.Operation == admissionv1.Update && json.Unmarshal(request.OldObject.Raw, &old) == nil
	if edited && equality.Semantic.DeepEqual(old.Spec, guard.Spec) {
		return nil, nil
	}
	if errs := validation.ValidateGuard(&guard); len(errs) > 0 {
		return nil, apierrors.NewInvalid(v1alpha1.QuorumGuardKind.GroupKind(), guard.Name, errs)
	}
	var warnings []string
	// The controller reports an overlap in status too.
	for _, other := range w.guardsIn(ctx, request.Namespace) {
		for _, name := range guard.StatefulSetNames() {
			if other.Name != guard.Name && slices.Contains(other.StatefulSetNames(), name) {
				warnings = append(warnings,
					fmt.Sprintf("QuorumGuard %s covers StatefulSet %s too, and only the older of the two does anything",
						other.Name, name))
			}
		}
	}
	return append(warnings, w.localData(ctx, request.Namespace, &guard)...), nil
}

// localData warns of StatefulSets that keep data outside claims. One that cannot be read yet shows in status later.
func (w *Webhook) localData(ctx context.Context, namespace string, guard *v1alpha1.QuorumGuard) (warnings []string) {
	for _, name := range guard.StatefulSetNames() {
		// The controller has the right to list StatefulSets, and not to get one.
		named, err := w.Kube.AppsV1().StatefulSets(namespace).List(ctx,
			metav1.ListOptions{FieldSelector: "metadata.name=" + name})
		if err != nil || len(named.Items) == 0 {
			continue
		}
		withoutData := slices.Contains(guard.Spec.WithoutData, name)
		if warning := preview.StatefulSetWarning(&guard.AsSet().Spec, &named.Items[0], withoutData); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// guardsIn lists none if they cannot be listed, as when the cluster has no such resource.
func (w *Webhook) guardsIn(ctx context.Context, namespace string) []v1alpha1.QuorumGuard {
	list, err := w.Quorate.QuorateV1alpha1().QuorumGuards(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil
	}
	return list.Items
}
