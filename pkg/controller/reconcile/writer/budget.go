package writer

import (
	"context"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes"
	typedpolicyv1 "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
)

// Budgets makes every write of Quorate's PodDisruptionBudgets. The linter lets no other file have a client for them.
type Budgets struct {
	client typedpolicyv1.PodDisruptionBudgetInterface
	writer Writer[*policyv1.PodDisruptionBudget]
}

// NewBudgets returns the writer for one namespace. List needs no informer and no expectations.
func NewBudgets(
	kube kubernetes.Interface, namespace string, informer cache.SharedInformer, expectations *Expectations,
) Budgets {
	client := kube.PolicyV1().PodDisruptionBudgets(namespace)
	return Budgets{client, New("PodDisruptionBudget", client, informer, expectations)}
}

// List is for a caller that has no cache.
func (b Budgets) List(ctx context.Context, options metav1.ListOptions) (*policyv1.PodDisruptionBudgetList, error) {
	return b.client.List(ctx, options)
}

// Create makes a set's budget.
func (b Budgets) Create(ctx context.Context, meta metav1.ObjectMeta, set *v1alpha1.QuorumSet, wanted pdb.Budget) error {
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta}
	wanted.Apply(set, budget)
	return b.writer.Create(ctx, budget)
}

// Change makes the live budget the wanted one.
func (b Budgets) Change(
	ctx context.Context, live *policyv1.PodDisruptionBudget, set *v1alpha1.QuorumSet, wanted pdb.Budget,
) error {
	return b.writer.Update(ctx, live, func(budget *policyv1.PodDisruptionBudget) { wanted.Apply(set, budget) })
}

// Withdraw deletes a budget, unless it is nil or on its way out.
func (b Budgets) Withdraw(ctx context.Context, live *policyv1.PodDisruptionBudget) error {
	if live == nil || live.DeletionTimestamp != nil {
		return nil
	}
	return b.writer.delete(ctx, live)
}

// SetOwners adopts a budget.
func (b Budgets) SetOwners(
	ctx context.Context, live *policyv1.PodDisruptionBudget, owners []metav1.OwnerReference,
) error {
	return b.writer.SetOwners(ctx, live, owners)
}

// Relabel gives a budget that a set has left the labels of its next owner.
func (b Budgets) Relabel(ctx context.Context, live *policyv1.PodDisruptionBudget, next labels.Set) error {
	return b.writer.Update(ctx, live, func(budget *policyv1.PodDisruptionBudget) {
		delete(budget.Labels, v1alpha1.LabelSet)
		budget.Labels = labels.Merge(budget.Labels, next)
	})
}

// OpenOrphan has a budget whose owner has gone spare one of its members.
func (b Budgets) OpenOrphan(ctx context.Context, live *policyv1.PodDisruptionBudget, members int) error {
	opened := pdb.Abandoned(live, members)
	if opened == nil {
		return nil
	}
	klog.FromContext(ctx).Info("Opening an orphaned budget", "minAvailable", opened.Spec.MinAvailable.String())
	return b.writer.Patch(ctx, live, opened)
}

// DropEvictions has a budget stop counting the evictions of some pods.
func (b Budgets) DropEvictions(ctx context.Context, live *policyv1.PodDisruptionBudget, pods []string) error {
	edited := live.DeepCopy()
	for _, name := range pods {
		delete(edited.Status.DisruptedPods, name)
	}
	if err := b.writer.Patch(ctx, live, edited, "status"); !apierrors.IsNotFound(err) {
		return err
	}
	return ErrStale
}
