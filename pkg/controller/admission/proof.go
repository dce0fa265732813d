package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/generated/clientset/versioned"
)

// A delete that is a dry run, and has a marker as its grace period, is refused with
// the proof in the message. manifests/base/policy.yaml has the policy's two as well.
const (
	policyMarker  = 7867001
	policyProof   = "Quorate's policy takes effect"
	webhookMarker = 7867002
	webhookProof  = "Quorate's webhook takes effect"
)

// proofTime is longer than the API server waits for a webhook.
const proofTime = 15 * time.Second

// errNoEffect is the one result of a proof that counts against the policy or the webhook.
// Any other error is inconclusive.
var errNoEffect = errors.New("the dry run was admitted")

// prover sees by dry runs whether the API server asks the policy and the webhook about a pod.
type prover struct {
	kube    kubernetes.Interface
	quorate versioned.Interface
}

func (p prover) policy(ctx context.Context, pod cache.ObjectName) error {
	_, err := p.dryDelete(ctx, pod, policyMarker, policyProof)
	if !errors.Is(err, errNoEffect) {
		return err
	}
	// The policy is asked once for each guard in the namespace.
	guards, err := p.quorate.QuorateV1alpha1().QuorumGuards(pod.Namespace).List(ctx, metav1.ListOptions{Limit: 1})
	switch {
	case err != nil:
		return err
	case len(guards.Items) == 0:
		return errors.New("the namespace has no guard")
	}
	return errNoEffect
}

func (p prover) webhook(ctx context.Context, pod cache.ObjectName) error {
	admitted, err := p.dryDelete(ctx, pod, webhookMarker, webhookProof)
	targeted := func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	}
	if errors.Is(err, errNoEffect) && slices.ContainsFunc(admitted.Status.Conditions, targeted) {
		return fmt.Errorf("pod %s is being disrupted", pod.Name)
	}
	return err
}

// dryDelete returns no error if the delete is refused with the proof.
// With errNoEffect, it returns the pod as the delete would leave it.
func (p prover) dryDelete(ctx context.Context, name cache.ObjectName, marker int64, proof string) (*corev1.Pod, error) {
	options := &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}, GracePeriodSeconds: &marker}
	pod := &corev1.Pod{}
	// The query repeats the dry run for proxies and audit logs, which do not read the body.
	err := p.kube.CoreV1().RESTClient().Delete().Namespace(name.Namespace).Resource("pods").Name(name.Name).
		Param("dryRun", metav1.DryRunAll).Body(options).MaxRetries(0).Do(ctx).Into(pod)
	switch {
	case err != nil && strings.Contains(err.Error(), proof):
		return nil, nil
	case err != nil:
		return nil, err
	case ptr.Deref(pod.DeletionGracePeriodSeconds, 0) != marker:
		// Kubernetes drops the grace period for such a pod, before admission sees it.
		return nil, fmt.Errorf("pod %s is terminating, has finished or has no node", name.Name)
	}
	return pod, errNoEffect
}
