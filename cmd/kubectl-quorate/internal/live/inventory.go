package live

import (
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

// Inventory lists what an audit needs, in one namespace or with "" in all.
// Only the right to list StatefulSets is a must.
func Inventory(
	ctx context.Context, kube kubernetes.Interface, quorate versioned.Interface, namespace string,
) (*audit.Inventory, error) {
	in := &audit.Inventory{Unread: audit.Unread{}}
	in.Config = Sources(ctx, kube, in.Unread, system.ConfigMap)
	var err error
	if in.StatefulSets, err = listAll[*appsv1.StatefulSet](ctx, kube.AppsV1().StatefulSets(namespace).List); err != nil {
		return nil, fmt.Errorf("listing StatefulSets: %w", err)
	}
	var pods, nodes, budgets, guarded error
	in.Pods, pods = listAll[*corev1.Pod](ctx, kube.CoreV1().Pods(namespace).List)
	in.Nodes, nodes = listAll[*corev1.Node](ctx, kube.CoreV1().Nodes().List)
	in.Budgets, budgets = listAll[*policyv1.PodDisruptionBudget](ctx, kube.PolicyV1().PodDisruptionBudgets(namespace).List)
	in.Guards, guarded = listAll[*v1alpha1.QuorumGuard](ctx, quorate.QuorateV1alpha1().QuorumGuards(namespace).List)
	// Rights are checked before a resource is looked up, so a missing CRD can be Forbidden too.
	if apierrors.IsNotFound(guarded) || (apierrors.IsForbidden(guarded) && lacksGuards(kube)) {
		guarded = nil
	}
	return in, errors.Join(
		noteForbidden(pods, "pods", &in.Unseen.Pods),
		noteForbidden(nodes, "nodes", &in.Unseen.Nodes),
		noteForbidden(budgets, "poddisruptionbudgets", &in.Unseen.Budgets),
		noteForbidden(guarded, "quorumguards", &in.Unseen.Guards))
}

// noteForbidden turns a missing right into a reason, and returns any other error.
func noteForbidden(err error, resource string, reason *string) error {
	if apierrors.IsForbidden(err) {
		*reason = "you may not list " + resource
	} else if err != nil {
		return fmt.Errorf("listing %s: %w", resource, err)
	}
	return nil
}

func lacksGuards(kube kubernetes.Interface) bool {
	served, err := kube.Discovery().ServerResourcesForGroupVersion(v1alpha1.SchemeGroupVersion.String())
	if err != nil {
		return apierrors.IsNotFound(err)
	}
	return !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool {
		return r.Kind == v1alpha1.QuorumGuardKind.Kind
	})
}

// listAll reads a list in pages of 500.
func listAll[Item, List runtime.Object](
	ctx context.Context, list func(context.Context, metav1.ListOptions) (List, error),
) ([]Item, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	all, _, err := pages.List(ctx, metav1.ListOptions{})
	return items[Item](all, err)
}
