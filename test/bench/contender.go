package main

import (
	"context"
	"errors"
	"net"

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
	"quorate.dev/quorate/test/framework"
)

type contender string

const stock, tuned, quorate contender = "stock", "tuned", "quorate"

var limits = []string{"--kube-api-qps=1000", "--kube-api-burst=2000"}

// subject is a running controller, and the kind of set that it keeps.
type subject struct {
	*cluster.Process
	// agent is part of its user agent, and address where Quorate serves HTTP.
	agent, address string
	create         func(context.Context, *v1alpha1.QuorumSet) error
	patch          func(ctx context.Context, set cache.ObjectName, jsonPatch []byte) error
	version        func(context.Context) (string, error)
	watch          func(context.Context, metav1.ListOptions) (watch.Interface, error)
	settled        func(runtime.Object) bool
}

func startBaseline(c *cluster.Cluster, which contender) (*subject, error) {
	args := []string{"--controllers=statefulset", "--kubeconfig=" + c.Kubeconfig, "--leader-elect=false", "--secure-port=0"}
	if which == tuned {
		args = append(append(args, limits...), "--concurrent-statefulset-syncs=16")
	}
	process, err := c.Start(string(which), c.Program("kube-controller-manager"), args...)
	in := c.Client.AppsV1().StatefulSets
	client := in(metav1.NamespaceAll)
	return &subject{
		Process: process, agent: "/statefulset-controller", watch: client.Watch, version: versionOf(client.List),
		create: func(ctx context.Context, set *v1alpha1.QuorumSet) error {
			spec := &set.Spec
			_, budgetErr := c.Client.PolicyV1().PodDisruptionBudgets(set.Namespace).Create(ctx, &policyv1.PodDisruptionBudget{
				ObjectMeta: set.ObjectMeta, Spec: policyv1.PodDisruptionBudgetSpec{Selector: spec.Selector, MinAvailable: new(intstr.FromInt(spec.Size()/2 + 1))},
			}, metav1.CreateOptions{})
			_, err := in(set.Namespace).Create(ctx, &appsv1.StatefulSet{ObjectMeta: set.ObjectMeta, Spec: appsv1.StatefulSetSpec{
				Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template, ServiceName: spec.ServiceName, PodManagementPolicy: spec.PodManagementPolicy,
			}}, metav1.CreateOptions{})
			return errors.Join(budgetErr, err)
		},
		patch: func(ctx context.Context, set cache.ObjectName, patch []byte) error {
			_, err := in(set.Namespace).Patch(ctx, set.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
			return err
		},
		settled: func(object runtime.Object) bool {
			set, ok := object.(*appsv1.StatefulSet)
			return ok && set.Status.ObservedGeneration == set.Generation && set.Status.UpdatedReplicas == *set.Spec.Replicas && set.Status.ReadyReplicas == *set.Spec.Replicas
		},
	}, err
}

func startQuorate(ctx context.Context, c *cluster.Cluster) (*subject, error) {
	binary, err := framework.Build(ctx, c, controller.Name)
	if err = errors.Join(err, framework.InstallCRD(ctx, c)); err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return nil, err
	}
	process, err := c.Start(controller.Name, binary, append(limits, "--workers=16", "--leader-elect=false", "--profiling", "--http-address="+address)...)
	in := versioned.NewForConfigOrDie(c.Config).QuorateV1alpha1().QuorumSets
	client := in(metav1.NamespaceAll)
	return &subject{
		Process: process, agent: controller.Name, address: "http://" + address, watch: client.Watch, version: versionOf(client.List),
		create: func(ctx context.Context, set *v1alpha1.QuorumSet) error {
			_, err := in(set.Namespace).Create(ctx, set, metav1.CreateOptions{})
			return err
		},
		patch: func(ctx context.Context, set cache.ObjectName, patch []byte) error {
			_, err := in(set.Namespace).Patch(ctx, set.Name, types.JSONPatchType, patch, metav1.PatchOptions{})
			return err
		},
		settled: func(object runtime.Object) bool {
			set, ok := object.(*v1alpha1.QuorumSet)
			return ok && set.Status.ObservedGeneration == set.Generation && meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionReady)
		},
	}, err
}

// versionOf gives the resource version from which to watch.
func versionOf[L metav1.ListInterface](list func(context.Context, metav1.ListOptions) (L, error)) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		first, err := list(ctx, metav1.ListOptions{Limit: 1})
		if err != nil {
			return "", err
		}
		return first.GetResourceVersion(), nil
	}
}
