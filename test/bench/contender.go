package main

import (
	"context"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

type contender string

// A guard is charged for the tuned StatefulSet controller too, which it cannot do without.
const stock, tuned, quorate, guard contender = "stock", "tuned", "quorate", "guard"

var starters = map[contender]func(context.Context, *cluster.Cluster) (*subject, error){
	stock:   func(_ context.Context, c *cluster.Cluster) (*subject, error) { return startBaseline(c) },
	tuned:   func(_ context.Context, c *cluster.Cluster) (*subject, error) { return startBaseline(c, tuning...) },
	quorate: startQuorate,
	guard:   startGuard,
}

var (
	limits = []string{"--kube-api-qps=1000", "--kube-api-burst=2000"}
	tuning = slices.Concat(limits, []string{"--concurrent-statefulset-syncs=16"})
)

// subject is the running controllers, and the kind of set that they keep.
type subject struct {
	processes []*cluster.Process
	// quorate is nil if it is not among them.
	quorate *installed
	// agents are parts of their user agents.
	agents []string
	// extra has the resources of which a user has to create one beside each set.
	extra   []string
	create  func(context.Context, *v1alpha1.QuorumSet) error
	patch   func(ctx context.Context, set cache.ObjectName, jsonPatch []byte) error
	version func(context.Context) (string, error)
	watch   func(context.Context, metav1.ListOptions) (watch.Interface, error)
	// settled is the generation on which a watched object has settled, or 0.
	settled func(runtime.Object) int64
}

func statefulSet(set *v1alpha1.QuorumSet) *appsv1.StatefulSet {
	spec := &set.Spec
	return &appsv1.StatefulSet{ObjectMeta: set.ObjectMeta, Spec: appsv1.StatefulSetSpec{
		Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template, ServiceName: spec.ServiceName,
		PodManagementPolicy: spec.PodManagementPolicy,
	}}
}

func startBaseline(c *cluster.Cluster, flags ...string) (*subject, error) {
	process, err := c.Start("baseline", c.Program("kube-controller-manager"),
		append(flags, "--controllers=statefulset", "--use-service-account-credentials", "--kubeconfig="+c.Kubeconfig,
			"--leader-elect=false", "--secure-port=0")...)
	in := c.Client.AppsV1().StatefulSets
	client := in(metav1.NamespaceAll)
	return &subject{
		processes: []*cluster.Process{process},
		agents:    []string{"statefulset-controller"},
		extra:     []string{"poddisruptionbudgets"},
		watch:     client.Watch,
		version:   versionOf(client.List),
		create: func(ctx context.Context, set *v1alpha1.QuorumSet) error {
			_, budgetErr := c.Client.PolicyV1().PodDisruptionBudgets(set.Namespace).Create(ctx, &policyv1.PodDisruptionBudget{
				ObjectMeta: set.ObjectMeta,
				Spec: policyv1.PodDisruptionBudgetSpec{
					Selector:     set.Spec.Selector,
					MinAvailable: new(intstr.FromInt(set.Spec.Size()/2 + 1)),
				},
			}, metav1.CreateOptions{})
			_, err := in(set.Namespace).Create(ctx, statefulSet(set), metav1.CreateOptions{})
			return errors.Join(budgetErr, err)
		},
		patch: func(ctx context.Context, set cache.ObjectName, patch []byte) error {
			_, err := in(set.Namespace).Patch(ctx, set.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
			return err
		},
		settled: func(object runtime.Object) int64 {
			if set, ok := object.(*appsv1.StatefulSet); ok && set.Status.UpdatedReplicas == *set.Spec.Replicas &&
				set.Status.ReadyReplicas == *set.Spec.Replicas {
				return set.Status.ObservedGeneration
			}
			return 0
		},
	}, err
}

func startQuorate(ctx context.Context, c *cluster.Cluster) (*subject, error) {
	q, err := install(ctx, c)
	if err != nil {
		return nil, err
	}
	in := versioned.NewForConfigOrDie(c.Config).QuorateV1alpha1().QuorumSets
	client := in(metav1.NamespaceAll)
	return &subject{
		processes: []*cluster.Process{q.process}, quorate: q, agents: []string{controller.Name}, watch: client.Watch,
		version: versionOf(client.List),
		create: func(ctx context.Context, set *v1alpha1.QuorumSet) error {
			_, err := in(set.Namespace).Create(ctx, set, metav1.CreateOptions{})
			return err
		},
		patch: func(ctx context.Context, set cache.ObjectName, patch []byte) error {
			_, err := in(set.Namespace).Patch(ctx, set.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
			return err
		},
		settled: func(object runtime.Object) int64 {
			if set, ok := object.(*v1alpha1.QuorumSet); ok &&
				meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionReady) {
				return set.Status.ObservedGeneration
			}
			return 0
		},
	}, nil
}

// startGuard leaves the StatefulSets and their budgets as the baseline has them.
func startGuard(ctx context.Context, c *cluster.Cluster) (*subject, error) {
	baseline, baselineErr := startBaseline(c, tuning...)
	own, err := startQuorate(ctx, c)
	if err = errors.Join(baselineErr, err); err != nil {
		return nil, err
	}
	in := versioned.NewForConfigOrDie(c.Config).QuorateV1alpha1().QuorumGuards
	client := in(metav1.NamespaceAll)
	return &subject{
		processes: slices.Concat(own.processes, baseline.processes),
		agents:    slices.Concat(own.agents, baseline.agents),
		quorate:   own.quorate,
		extra:     append(baseline.extra, "quorumguards"),
		watch:     client.Watch,
		version:   versionOf(client.List),
		patch:     baseline.patch,
		create: func(ctx context.Context, set *v1alpha1.QuorumSet) error {
			err := baseline.create(ctx, set)
			_, guardErr := in(set.Namespace).Create(ctx, &v1alpha1.QuorumGuard{ObjectMeta: set.ObjectMeta},
				metav1.CreateOptions{})
			return errors.Join(err, guardErr)
		},
		settled: func(object runtime.Object) int64 {
			if g, ok := object.(*v1alpha1.QuorumGuard); ok && len(g.Status.StatefulSets) == 1 &&
				meta.IsStatusConditionTrue(g.Status.Conditions, v1alpha1.ConditionReady) {
				return g.Status.StatefulSets[0].Generation
			}
			return 0
		},
	}, nil
}

// versionOf gives the resource version from which to watch.
func versionOf[L metav1.ListInterface](
	list func(context.Context, metav1.ListOptions) (L, error),
) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		first, err := list(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return "", err
		}
		return first.GetResourceVersion(), nil
	}
}
