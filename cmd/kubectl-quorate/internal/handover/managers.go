package handover

import (
	"context"
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// fieldManager is what the API server records for this program's writes.
const fieldManager = "kubectl-quorate"

// inheritManagers gives an object's fields to those who managed them in its predecessor. Under
// server-side apply, their next change would otherwise conflict with this program.
func inheritManagers[T metav1.Object](ctx context.Context, client patcher[T], apiVersion string, from metav1.Object) error {
	var patch struct {
		Metadata struct {
			ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields"`
		} `json:"metadata"`
	}
	now, err := client.Get(ctx, from.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	// One that its user has applied has the right managers already.
	if patch.Metadata.ManagedFields = othersIn(now, apiVersion); patch.Metadata.ManagedFields == nil {
		patch.Metadata.ManagedFields = othersIn(from, apiVersion)
	}
	if patch.Metadata.ManagedFields == nil {
		return nil
	}
	data, err := json.Marshal(patch)
	if err == nil {
		_, err = client.Patch(ctx, from.GetName(), types.MergePatchType, data, metav1.PatchOptions{})
	}
	return err
}

func othersIn(object metav1.Object, apiVersion string) (entries []metav1.ManagedFieldsEntry) {
	for _, entry := range object.GetManagedFields() {
		if entry.APIVersion = apiVersion; entry.Subresource != "status" && !strings.HasPrefix(entry.Manager, fieldManager) {
			entries = append(entries, entry)
		}
	}
	return entries
}

// inheritApplied is inheritManagers for kubectl's own record.
func inheritApplied(object *metav1.ObjectMeta, from metav1.Object, convert func(string) (string, error)) {
	// kubectl apply removes only the fields that it knows itself to have applied.
	if applied, err := convert(from.GetAnnotations()[corev1.LastAppliedConfigAnnotation]); err == nil && applied != "" {
		metav1.SetMetaDataAnnotation(object, corev1.LastAppliedConfigAnnotation, applied)
	}
}
