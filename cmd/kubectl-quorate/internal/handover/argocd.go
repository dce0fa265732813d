package handover

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// keepFromArgoCD covers what has no owner once the StatefulSet has gone.
func (h *handover) keepFromArgoCD(ctx context.Context, pods []*corev1.Pod) error {
	selected := metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(h.statefulSet.Spec.Selector)}
	revisionClient := h.Kube.AppsV1().ControllerRevisions(h.Name)
	claims, claimsErr := h.Claims(ctx)
	revisions, err := revisionClient.List(ctx, selected)
	if err = errors.Join(claimsErr, err); err != nil {
		return err
	}
	var changes []func(context.Context) error
	for _, claim := range claims {
		if prefix, _, _ := v1alpha1.SplitOrdinal(claim.Name); slices.Contains(setowner.ClaimPrefixes(h.set), prefix) {
			changes = append(changes, keep(h.Kube.CoreV1().PersistentVolumeClaims(h.Name), &claim.ObjectMeta)...)
		}
	}
	for _, pod := range pods {
		changes = append(changes, keep(h.Kube.CoreV1().Pods(h.Name), &pod.ObjectMeta)...)
	}
	for _, stored := range revisions.Items {
		if metav1.IsControlledBy(&stored, h.statefulSet) {
			changes = append(changes, keep(revisionClient, &stored.ObjectMeta)...)
		}
	}
	if len(changes) > 0 {
		h.add(func(ctx context.Context) (err error) {
			for _, change := range changes {
				err = errors.Join(err, writer.IgnoreNotFound(change(ctx)))
			}
			return err
		}, "Annotate %d claims, pods and revisions, so that Argo CD would not prune them", len(changes))
	}
	return nil
}

func keep[T writer.Object](client writer.Client[T], object *metav1.ObjectMeta) []func(context.Context) error {
	if !render.Prunable(object) {
		return nil
	}
	return []func(context.Context) error{func(ctx context.Context) error {
		return live.Amend(ctx, client, object.Name, func(now T) {
			meta := metav1.ObjectMeta{Labels: now.GetLabels(), Annotations: now.GetAnnotations()}
			render.KeepFromPruning(&meta)
			now.SetAnnotations(meta.Annotations)
		})
	}}
}
