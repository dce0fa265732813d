// Package simpod does for pods on simulated nodes what a kubelet would: it
// reports their status and completes their deletion.
package simpod

import (
	"cmp"
	"context"
	"log"
	"net/netip"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/hack/cluster/internal/loop"
	"quorate.dev/quorate/hack/cluster/internal/program"
)

// StateAnnotation holds, on a pod, one of the states below.
const StateAnnotation = "sim.quorate.dev/state"

// The states that a pod can be put in.
const (
	Unready   = "unready"
	CrashLoop = "crashloop"
	PullError = "pullerror"
	Failed    = "failed"
	Hold      = "hold"
	succeeded = "succeeded"
)

const byNode = "node"

type simulator struct {
	client kubernetes.Interface
	nodes  corelisters.NodeLister
	runner *program.Runner
	pods   *loop.Loop[*corev1.Pod]
	lastIP atomic.Uint32
	// network is the first byte of each address.
	network byte
}

// Start simulates every scheduled pod until ctx ends. The caller runs the informers.
func Start(
	ctx context.Context, logger *log.Logger, client kubernetes.Interface, core coreinformers.Interface,
	runner *program.Runner, loopback bool,
) error {
	s := &simulator{client: client, nodes: core.Nodes().Lister(), runner: runner, network: 10}
	if loopback {
		s.network = 127
	}
	pods := core.Pods().Informer()
	err := pods.AddIndexers(cache.Indexers{byNode: func(obj any) ([]string, error) {
		return []string{obj.(*corev1.Pod).Spec.NodeName}, nil
	}})
	if err != nil {
		return err
	}
	if _, err := pods.AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: s.deleted}); err != nil {
		return err
	}
	if s.pods, err = loop.Start(ctx, logger, pods, s.sync); err != nil {
		return err
	}
	_, err = loop.Start(ctx, logger, core.Nodes().Informer(), func(_ context.Context, node *corev1.Node) error {
		keys, err := pods.GetIndexer().IndexKeys(byNode, node.Name)
		for _, key := range keys {
			s.pods.Enqueue(key)
		}
		return err
	})
	return err
}

func (s *simulator) sync(ctx context.Context, pod *corev1.Pod) error {
	node, err := s.nodes.Get(pod.Spec.NodeName)
	if apierrors.IsNotFound(err) {
		return nil
	} else if err != nil {
		return err
	}
	next := pod.DeepCopy()
	switch {
	case !NodeReady(node):
		s.runner.Kill(pod.UID)
		// Nothing starts or stops on a node that is down. The node controller
		// clears Ready too, but misses an outage shorter than its period.
		if hasCondition(pod, corev1.PodReady) {
			setCondition(next, corev1.PodReady, false)
		}
	case pod.DeletionTimestamp != nil:
		return s.finishDeletion(ctx, pod)
	case finished(pod):
		return nil
	default:
		if next.Status.PodIP == "" {
			next.Status.PodIP = s.nextIP()
			next.Status.PodIPs = []corev1.PodIP{{IP: next.Status.PodIP}}
		}
		state, err := s.stateOf(ctx, pod)
		if err != nil {
			return err
		}
		setStatus(next, state)
	}
	if equality.Semantic.DeepEqual(pod.Status, next.Status) {
		return nil
	}
	_, err = s.client.CoreV1().Pods(pod.Namespace).UpdateStatus(ctx, next, metav1.UpdateOptions{})
	return err
}

var processStates = map[program.State]string{
	program.Unready: Unready, program.BackingOff: CrashLoop, program.Succeeded: succeeded, program.Failed: Failed,
}

// stateOf is that of the pod's annotation, or else that of its process.
func (s *simulator) stateOf(ctx context.Context, pod *corev1.Pod) (string, error) {
	annotated := pod.Annotations[StateAnnotation]
	if s.runner.Runs(pod) {
		state, err := s.runner.Ensure(ctx, pod, func() { s.pods.Enqueue(cache.MetaObjectToName(pod).String()) })
		return cmp.Or(annotated, processStates[state]), err
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if annotated != "" || owner == nil || owner.Kind != "Job" {
		return annotated, nil
	}
	// Helm waits for a hook's Job, which would never end.
	job, err := s.client.BatchV1().Jobs(pod.Namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if err == nil && metav1.HasAnnotation(job.ObjectMeta, "helm.sh/hook") {
		return succeeded, nil
	}
	if apierrors.IsNotFound(err) {
		return "", nil
	}
	return "", err
}

// deleted ends the process of a pod that was deleted by force.
func (s *simulator) deleted(obj any) {
	if tombstone, missed := obj.(cache.DeletedFinalStateUnknown); missed {
		obj = tombstone.Obj
	}
	if pod, ok := obj.(*corev1.Pod); ok {
		s.runner.Kill(pod.UID)
	}
}

func (s *simulator) finishDeletion(ctx context.Context, pod *corev1.Pod) error {
	if !s.runner.Stop(pod.UID, time.Until(pod.DeletionTimestamp.Time)) {
		return nil
	}
	onlyFinalizersLeft := pod.DeletionGracePeriodSeconds != nil && *pod.DeletionGracePeriodSeconds == 0
	if onlyFinalizersLeft || pod.Annotations[StateAnnotation] == Hold {
		return nil
	}
	// Without the UID, a delete decided on a stale cache would kill the
	// replacement that has already taken this name.
	options := metav1.NewDeleteOptions(0)
	options.Preconditions = metav1.NewUIDPreconditions(string(pod.UID))
	return s.client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, *options)
}

// nextIP counts through the upper half of the network, clear of the Service range.
func (s *simulator) nextIP() string {
	n := s.lastIP.Add(1)
	return netip.AddrFrom4([4]byte{s.network, 128 | byte(n>>16), byte(n >> 8), byte(n)}).String()
}

// NodeReady reports whether the node's Ready condition is true.
func NodeReady(node *corev1.Node) bool {
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			return condition.Status == corev1.ConditionTrue
		}
	}
	return false
}
