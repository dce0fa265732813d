// Package preflight asks the API server whether a member's next pod could start, before the present one is taken away.
package preflight

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// A check that cannot be made returns an error, and may say more in an objection.
type check func(context.Context, kubernetes.Interface, member.Trial) (*member.Wait, error)

var checks = []check{dryRun, dryRunClaims, references, room}

// Check says why a trial's pod could not start, or returns nil. It stores nothing.
// The objection is inconclusive if a check could not be made.
func Check(
	ctx context.Context, kube kubernetes.Interface, trial member.Trial,
) (objection *member.Wait, inconclusive bool) {
	for _, check := range checks {
		objection, err := check(ctx, kube, trial)
		if objection != nil {
			objection.Message = fmt.Sprintf("%s could not start on revision %s: %s",
				trial.Pod.Name, trial.Revision, objection.Message)
			return objection, err != nil
		}
		if err != nil {
			return member.ForAnswer.Wait(v1alpha1.ReasonCheckFailed,
				"could not check that %s would start again: %v; Quorate keeps trying", trial.Pod.Name, err), true
		}
	}
	return nil, false
}

var storeNothing = metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}

// dryRun uses the pod's real name.
// Validation and admission come before the name is found to be taken, so that answer is a pass.
func dryRun(ctx context.Context, kube kubernetes.Interface, trial member.Trial) (*member.Wait, error) {
	// Each member that asks for more, or has no pod to give up, may be the one that a quota has no room for.
	if trial.Admitted && trial.Replaces && equality.Semantic.DeepEqual(usage(trial.Pod), usage(trial.Old)) {
		return nil, nil
	}
	_, err := kube.CoreV1().Pods(trial.Pod.Namespace).Create(ctx, trial.Pod, storeNothing)
	switch {
	case err == nil || apierrors.IsAlreadyExists(err):
		return nil, nil
	case overQuota(err):
		return netOfOldPod(ctx, kube, trial, err)
	case writer.Refused(err):
		return member.ForTemplate.Stall(v1alpha1.ReasonTemplateRefused, "%v; correct the template", err), nil
	}
	return nil, err
}

func dryRunClaims(ctx context.Context, kube kubernetes.Interface, trial member.Trial) (*member.Wait, error) {
	for _, claim := range trial.NewClaims {
		_, err := kube.CoreV1().PersistentVolumeClaims(claim.Namespace).Create(ctx, claim, storeNothing)
		switch {
		case err == nil || apierrors.IsAlreadyExists(err):
			continue
		case overQuota(err):
			if objection, err := netOfOldClaims(ctx, kube, trial, err); objection != nil || err != nil {
				return objection, err
			}
		case writer.Refused(err):
			return member.ForTemplate.Stall(v1alpha1.ReasonTemplateRefused, "%v; correct the claim template", err), nil
		default:
			return nil, err
		}
	}
	return nil, nil
}
