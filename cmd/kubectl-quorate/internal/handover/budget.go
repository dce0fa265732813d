package handover

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

func (h *handover) budgets() policyclient.PodDisruptionBudgetInterface {
	return h.Kube.PolicyV1().PodDisruptionBudgets(h.Name)
}

// spare counts each absent voter as one that is down.
func (h *handover) spare() int {
	absent := len(h.set.Status.AbsentVoters)
	return max(0, pdb.Spare(&profiles.Defaulted(h.set).Spec, h.set.Spec.Size()+absent)-absent)
}

// swapBudgets has the new budget in force before the old ones go. The controller
// would withdraw its own beside theirs, so this is done while it leaves the set alone.
func (h *handover) swapBudgets(ctx context.Context, pods []*corev1.Pod) error {
	budgets, err := h.Budgets(ctx)
	if err != nil {
		return err
	}
	old := slices.DeleteFunc(budgets, func(b *policyv1.PodDisruptionBudget) bool {
		return b.Name == h.set.BudgetName() || !pdb.Competes(b, h.set, pods)
	})
	for _, budget := range old {
		selected, err := h.podsOf(ctx, budget.Spec.Selector)
		if err != nil {
			return err
		}
		if i := slices.IndexFunc(selected, func(pod *corev1.Pod) bool { return !h.isMember(pod) && running(pod) }); i >= 0 {
			h.note("PodDisruptionBudget %s also protects pod %s, so it stays, in place of the set's own",
				budget.Name, selected[i].Name)
			return nil
		}
	}
	h.add(h.takeBudget, "Put PodDisruptionBudget %s in force, which spares %d of %d",
		h.set.BudgetName(), h.spare(), len(pods))
	for _, budget := range old {
		h.add(func(ctx context.Context) error {
			return writer.IgnoreNotFound(h.budgets().Delete(ctx, budget.Name, metav1.DeleteOptions{}))
		}, "Delete PodDisruptionBudget %s", budget.Name)
	}
	return nil
}

func running(pod *corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed
}

// takeBudget selects by labels that the pods have already, as does any pod that the StatefulSet may yet recreate.
// It has no owner until the controller adopts it, so deleting the set to back out leaves the pods protected.
func (h *handover) takeBudget(ctx context.Context) error {
	client := h.budgets()
	shape := func(budget *policyv1.PodDisruptionBudget) {
		setowner.Budget(h.set, h.set.Spec.Size()-h.spare()).Apply(h.set, budget)
		budget.Spec.Selector = membersOnly(h.set.Spec.Selector)
	}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Name: h.set.BudgetName()}}
	shape(budget)
	_, err := client.Create(ctx, budget, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		err = live.Amend(ctx, client, budget.Name, shape)
	}
	if err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) (string, error) {
		budget, err := client.Get(ctx, budget.Name, metav1.GetOptions{})
		if err != nil || budget.Status.ObservedGeneration == budget.Generation {
			return "", err
		}
		return "kube-controller-manager to take up the budget", nil
	})
}

// leaveBudget turns the set's budget into a plain one, in one write.
func (h *handover) leaveBudget(ctx context.Context) error {
	err := live.Amend(ctx, h.budgets(), h.set.BudgetName(), func(budget *policyv1.PodDisruptionBudget) {
		disown(budget)
		// It does not let every unready pod go, since such a pod may still serve.
		budget.Spec = policyv1.PodDisruptionBudgetSpec{
			Selector:       membersOnly(h.set.Spec.Selector),
			MaxUnavailable: new(intstr.FromInt(h.spare())),
		}
	})
	if err = writer.IgnoreNotFound(err); err != nil {
		return fmt.Errorf("changing PodDisruptionBudget %s: %w", h.set.BudgetName(), err)
	}
	return nil
}

func disown(object metav1.Object) {
	delete(object.GetLabels(), v1alpha1.LabelSet)
	delete(object.GetAnnotations(), v1alpha1.AnnotationClosedFor)
	object.SetOwnerReferences(nil)
}
