// Package live is the plugin's access to a cluster. It reads what the controller would see of a set or a guard.
package live

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	quoratev1alpha1 "quorate.dev/quorate/pkg/generated/clientset/versioned/typed/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/tolerant"
)

// Namespace is one namespace of a cluster.
type Namespace struct {
	Name    string
	Config  *rest.Config
	Kube    kubernetes.Interface
	Quorate versioned.Interface
}

// Sets is the client for the namespace's sets.
func (n *Namespace) Sets() quoratev1alpha1.QuorumSetInterface {
	return n.Quorate.QuorateV1alpha1().QuorumSets(n.Name)
}

// Guards is the client for the namespace's guards.
func (n *Namespace) Guards() quoratev1alpha1.QuorumGuardInterface {
	return n.Quorate.QuorateV1alpha1().QuorumGuards(n.Name)
}

// Of selects the objects that carry a set's label.
func Of(set string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: v1alpha1.LabelSet + "=" + set}
}

// Optional turns an object that was not found into nil.
func Optional[T any](object *T, err error) (*T, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// items takes what a client's List returns.
func items[Item runtime.Object](list runtime.Object, err error) (found []Item, _ error) {
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		found = append(found, item.(Item))
		return nil
	})
	return found, err
}

// GetSet returns nil if there is none.
func (n *Namespace) GetSet(ctx context.Context, name string) (*v1alpha1.QuorumSet, error) {
	return Optional(n.Sets().Get(ctx, name, metav1.GetOptions{}))
}

// GetGuard returns nil if there is none.
func (n *Namespace) GetGuard(ctx context.Context, name string) (*v1alpha1.QuorumGuard, error) {
	return Optional(n.Guards().Get(ctx, name, metav1.GetOptions{}))
}

// GetStatefulSet returns nil if there is none.
func (n *Namespace) GetStatefulSet(ctx context.Context, name string) (*appsv1.StatefulSet, error) {
	return Optional(n.Kube.AppsV1().StatefulSets(n.Name).Get(ctx, name, metav1.GetOptions{}))
}

// SetOrGuard finds what a name under rotation.after means, or returns nil.
func (n *Namespace) SetOrGuard(ctx context.Context, name string) (*v1alpha1.QuorumSet, error) {
	if set, err := n.GetSet(ctx, name); set != nil || err != nil {
		return set, err
	}
	guard, err := n.GetGuard(ctx, name)
	if err != nil || guard == nil {
		return nil, err
	}
	return guard.AsSet(), nil
}

// AllGuards lists the guards. A cluster with no such resource has none.
func (n *Namespace) AllGuards(ctx context.Context) ([]*v1alpha1.QuorumGuard, error) {
	guards, err := items[*v1alpha1.QuorumGuard](n.Guards().List(ctx, metav1.ListOptions{}))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return guards, err
}

// GuardOf finds the oldest guard that covers a StatefulSet.
// It returns nil if there is none, or the user may not list guards.
func (n *Namespace) GuardOf(ctx context.Context, statefulSet string) (found *v1alpha1.QuorumGuard, _ error) {
	guards, err := n.AllGuards(ctx)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, guard := range guards {
		inStatus := func(set v1alpha1.StatefulSetStatus) bool { return set.Name == statefulSet }
		mayCover := guard.Name == statefulSet || slices.ContainsFunc(guard.Status.StatefulSets, inStatus)
		if fault := tolerant.SpecFault(guard); fault != nil && mayCover {
			return nil, fmt.Errorf("reading QuorumGuard %s: %w", guard.Name, fault)
		}
		oldest := found == nil || guard.CreationTimestamp.Before(&found.CreationTimestamp)
		if oldest && slices.Contains(guard.StatefulSetNames(), statefulSet) {
			found = guard
		}
	}
	return found, err
}

// Pods lists pods.
func (n *Namespace) Pods(ctx context.Context, options metav1.ListOptions) ([]*corev1.Pod, error) {
	return items[*corev1.Pod](n.Kube.CoreV1().Pods(n.Name).List(ctx, options))
}

// Claims lists all claims.
func (n *Namespace) Claims(ctx context.Context) ([]*corev1.PersistentVolumeClaim, error) {
	client := n.Kube.CoreV1().PersistentVolumeClaims(n.Name)
	return items[*corev1.PersistentVolumeClaim](client.List(ctx, metav1.ListOptions{}))
}

// Budgets lists all budgets.
func (n *Namespace) Budgets(ctx context.Context) ([]*policyv1.PodDisruptionBudget, error) {
	client := n.Kube.PolicyV1().PodDisruptionBudgets(n.Name)
	return items[*policyv1.PodDisruptionBudget](client.List(ctx, metav1.ListOptions{}))
}

// Revisions lists a set's revisions, oldest first.
func (n *Namespace) Revisions(ctx context.Context, set string) ([]*appsv1.ControllerRevision, error) {
	stored, err := items[*appsv1.ControllerRevision](n.Kube.AppsV1().ControllerRevisions(n.Name).List(ctx, Of(set)))
	return revision.InOrder(stored), err
}
