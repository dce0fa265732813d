package cluster

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/hack/cluster/internal/simpod"
)

// StateAnnotation puts a simulated pod in one of the states below, for as long
// as the pod carries it.
const StateAnnotation = simpod.StateAnnotation

// The values of [StateAnnotation].
const (
	StateUnready   = simpod.Unready   // running, and not Ready
	StateCrashLoop = simpod.CrashLoop // phase Running, containers in CrashLoopBackOff
	StatePullError = simpod.PullError // phase Pending, containers in ImagePullBackOff
	StateFailed    = simpod.Failed    // phase Failed
	StateHold      = simpod.Hold      // Ready, and stays terminating when deleted
)

// readyAnnotation is what the stages in kwok.yaml select on.
const readyAnnotation = "sim.quorate.dev/ready"

//go:embed kwok.yaml
var kwokStages []byte

var simulatedCapacity = corev1.ResourceList{
	corev1.ResourceCPU:              resource.MustParse("32"),
	corev1.ResourceMemory:           resource.MustParse("256Gi"),
	corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
	corev1.ResourcePods:             resource.MustParse("1000"),
}

func (c *Cluster) startSimulatedNodes(ctx context.Context) error {
	if err := os.WriteFile(c.path("kwok.yaml"), kwokStages, 0o644); err != nil {
		return err
	}
	kwok := background(c.plan.Programs["kwok"], "--kubeconfig="+c.kubeconfigOf(simulatedKubelet),
		"--config="+c.path("kwok.yaml"), "--manage-all-nodes", "--node-lease-duration-seconds=200")
	// Otherwise kwok adds the user's own stages to ours.
	kwok.Env = append(os.Environ(), "KWOK_WORKDIR="+c.path("kwok"))
	if err := c.watch(c.startCommand("kwok", kwok)); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(32)
	for number := 1; number <= c.opts.Nodes; number++ {
		group.Go(func() error { return c.AddNode(ctx, nodeName(number), c.nodeLabels(number)) })
	}
	return group.Wait()
}

// AddNode adds a simulated node, and waits until only the given taints keep
// pods off it. The hostname, OS and architecture labels are filled in.
func (c *Cluster) AddNode(ctx context.Context, name string, labels map[string]string, taints ...corev1.Taint) error {
	if err := c.require(Simulated, "AddNode"); err != nil {
		return err
	}
	all := map[string]string{
		corev1.LabelHostname:   name,
		corev1.LabelOSStable:   "linux",
		corev1.LabelArchStable: runtime.GOARCH,
	}
	maps.Copy(all, labels)
	_, err := c.internal.CoreV1().Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: all},
		Spec:       corev1.NodeSpec{Taints: taints},
		Status: corev1.NodeStatus{
			Capacity:    simulatedCapacity,
			Allocatable: simulatedCapacity,
			NodeInfo: corev1.NodeSystemInfo{
				KubeletVersion:  "v" + c.opts.release(),
				OperatingSystem: "linux",
				Architecture:    runtime.GOARCH,
			},
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	return c.awaitNode(ctx, name, true)
}

// SetNodeReady takes a simulated node down or brings it back, and waits for its
// condition and taints to show that. While a node is down its pods are not
// Ready, and those that are deleted stay terminating.
func (c *Cluster) SetNodeReady(ctx context.Context, name string, ready bool) error {
	if err := c.require(Simulated, "SetNodeReady"); err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"%t"}}}`, readyAnnotation, ready)
	_, err := c.internal.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
	if err != nil {
		return err
	}
	return c.awaitNode(ctx, name, ready)
}
