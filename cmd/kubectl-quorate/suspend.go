package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/tolerant"
)

func (p *plugin) suspendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suspend NAME [--undo]",
		Short: "Have Quorate let go of a set or a guard, even while its controller is down",
		Long: "Every eviction and delete is admitted, Quorate's own budget is deleted, and Quorate restarts nothing.\n" +
			"Kubernetes goes on at once with any rollout or scale-down that a guard held. This can cost quorum.\n" +
			"To stop a rollout and stay protected, use pause.",
		Example: `  kubectl quorate suspend etcd
  kubectl quorate suspend etcd --undo`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(setName),
	}
	undo := cmd.Flags().Bool("undo", false, "end the suspension")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A spec that cannot be read must not keep anybody from suspending it.
		t, err := p.findDespite(cmd.Context(), args[0], tolerant.IgnoreUnreadable)
		if err != nil {
			return err
		}
		if *undo {
			return p.endSuspension(cmd.Context(), t)
		}
		return p.suspend(cmd.Context(), t)
	}
	return cmd
}

// suspend does the controller's part too, since that may be down. Each step is safe to repeat.
func (p *plugin) suspend(ctx context.Context, t *target) error {
	if err := t.markSuspended(ctx, new("true")); err != nil {
		return err
	}
	unguarded := []string{"Quorate refuses no eviction or delete of its members, and restarts none of them."}
	deleted, budgetErr := t.deleteBudget(ctx)
	if deleted {
		unguarded = append(unguarded, "PodDisruptionBudget "+t.set.BudgetName()+" is deleted.")
	}
	if budgetErr == nil {
		unguarded = append(unguarded, "Only a budget of your own, if there is one, limits a drain.")
	}
	released, releaseErr := t.resource.letGo(ctx, t.Namespace)
	undo := shell.Namespace(t.Name).Quorate("suspend", t.resource.reference(), "--undo")
	view.To(p.Out).Suspension(t.set.Name, append(unguarded, released...), undo)
	if err := errors.Join(budgetErr, releaseErr); err != nil {
		return fmt.Errorf("%w\nThe controller does the rest if it is running. If it is not, run the same command again", err)
	}
	return nil
}

// markSuspended sets the annotation, or with nil removes it.
func (t *target) markSuspended(ctx context.Context, value *string) error {
	fields := live.Metadata{"uid": t.set.UID, "annotations": annotations{v1alpha1.AnnotationSuspended: value}}
	return tolerant.IgnoreUnreadable(t.resource.patch(ctx, t.Namespace, fields))
}

// deleteBudget deletes Quorate's own budget, and leaves one that only has its name.
func (t *target) deleteBudget(ctx context.Context) (deleted bool, _ error) {
	client := t.Kube.PolicyV1().PodDisruptionBudgets(t.Name)
	name := t.set.BudgetName()
	budget, err := live.Optional(client.Get(ctx, name, metav1.GetOptions{}))
	if err != nil {
		return false, fmt.Errorf("reading PodDisruptionBudget %s: %w", name, err)
	}
	if budget == nil {
		return false, nil
	}
	// A budget that adopt has made, or that a backup has restored, has the label and no owner.
	labelled := budget.Labels[v1alpha1.LabelSet] == t.set.Name || budget.Labels[v1alpha1.LabelGuard] == t.set.Name
	if !labelled && !metav1.IsControlledBy(budget, t.set) {
		return false, nil
	}
	same := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(budget.UID))}
	if err := writer.IgnoreNotFound(client.Delete(ctx, name, same)); err != nil {
		return false, fmt.Errorf("deleting PodDisruptionBudget %s: %w", name, err)
	}
	return true, nil
}

func (p *plugin) endSuspension(ctx context.Context, t *target) error {
	reason, _ := view.Waits(t.set)
	unnoticed := view.Suspended(t.set) && reason != v1alpha1.ReasonSuspended
	if err := t.markSuspended(ctx, nil); err != nil {
		return err
	}
	fmt.Fprintln(p.Out, t.set.Name+" is not suspended.")
	// Status is then from before the suspension, and says nothing of what is guarded now.
	if unnoticed {
		p.warn("its status never showed the suspension; Quorate's budget and its judging of evictions return once its controller runs")
		return nil
	}
	shown := func() bool { return view.StateOf(t.set) != view.Unseen && !view.Suspended(t.set) }
	if err := t.await(ctx, shown); err != nil {
		p.warn("its status does not show that yet, and it has no budget of Quorate's until then; check that Quorate is running")
		return nil
	}
	view.To(p.Out).Protection(t.set, t.resource.guarded())
	return nil
}
