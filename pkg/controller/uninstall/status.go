package uninstall

import (
	"context"
	"encoding/json"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/tolerant"
)

// guards finds none if their CRD has been deleted already.
func (c CleanUp) guards(ctx context.Context) ([]v1alpha1.QuorumGuard, error) {
	list, err := c.Quorate.QuorateV1alpha1().QuorumGuards(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, writer.IgnoreNotFound(err)
	}
	return list.Items, nil
}

// sets finds none if their CRD has been deleted already.
func (c CleanUp) sets(ctx context.Context) ([]v1alpha1.QuorumSet, error) {
	list, err := c.Quorate.QuorateV1alpha1().QuorumSets(c.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, writer.IgnoreNotFound(err)
	}
	return list.Items, nil
}

// uninstalled is the merge patch that takes from a status what only a running controller can claim.
func uninstalled() map[string]any {
	return map[string]any{
		"leader":             nil,
		"disruptionsAllowed": 0,
		"conditions": []metav1.Condition{{
			Type:               v1alpha1.ConditionDisruptionsGuarded,
			Status:             metav1.ConditionFalse,
			Reason:             string(v1alpha1.ReasonNoWebhook),
			Message:            "Quorate has been uninstalled, so nothing is guarded and this status is no longer kept",
			LastTransitionTime: metav1.Now(),
		}},
	}
}

// clearGuards also ends each hold, so that none is back in force when the policy is installed again.
func (c CleanUp) clearGuards(ctx context.Context) error {
	status := uninstalled()
	status["heldStatefulSets"] = nil
	guards, err := c.guards(ctx)
	errs := []error{err}
	for _, guard := range guards {
		errs = append(errs, patchStatus(ctx, c.Quorate.QuorateV1alpha1().QuorumGuards(guard.Namespace), guard.Name, status))
	}
	return errors.Join(errs...)
}

func (c CleanUp) clearSets(ctx context.Context) error {
	sets, err := c.sets(ctx)
	errs := []error{err}
	for _, set := range sets {
		errs = append(errs, patchStatus(ctx, c.Quorate.QuorateV1alpha1().QuorumSets(set.Namespace), set.Name, uninstalled()))
	}
	return errors.Join(errs...)
}

func patchStatus[T writer.Object](
	ctx context.Context, client writer.Client[T], name string, status map[string]any,
) error {
	patch, err := json.Marshal(map[string]any{"status": status})
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}, "status")
	return writer.IgnoreNotFound(tolerant.IgnoreUnreadable(err))
}
