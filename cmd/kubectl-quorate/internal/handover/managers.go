package handover

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// fieldManager is what the API server records for this program's writes.
const fieldManager = "kubectl-quorate"

// inheritManagers gives an object's fields to those who managed them in its predecessor. Under
// server-side apply, their next change would otherwise conflict with this program.
func inheritManagers[T writer.Object](
	ctx context.Context, client writer.Client[T], apiVersion string, from metav1.Object,
) error {
	now, err := client.Get(ctx, from.GetName(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	// One that its user has applied has the right managers already.
	for _, object := range []metav1.Object{now, from} {
		if managers := othersIn(object, apiVersion); managers != nil {
			return live.PatchMetadata(ctx, client, from.GetName(), live.Metadata{"managedFields": managers})
		}
	}
	return nil
}

func othersIn(object metav1.Object, apiVersion string) (entries []metav1.ManagedFieldsEntry) {
	for _, entry := range object.GetManagedFields() {
		entry.APIVersion = apiVersion
		if entry.Subresource != "status" && !strings.HasPrefix(entry.Manager, fieldManager) {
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
