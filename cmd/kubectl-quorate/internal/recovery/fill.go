package recovery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// fill runs the seed's pod on new volumes, and records those as the first member's next.
// What an earlier try left is half done, so it goes.
func (p *Procedure) fill(ctx context.Context) error {
	seed := p.record.Seed
	if err := p.discardSeed(ctx); err != nil {
		return err
	}
	for _, c := range seed.Claims {
		if _, err := p.claims().Create(ctx, c, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	if _, err := p.Kube.CoreV1().Pods(p.Name).Create(ctx, seed.Pod, metav1.CreateOptions{}); err != nil {
		return err
	}
	if err := live.Await(ctx, kubernetesPoll, p.seedEnded); err != nil {
		return errors.Join(err, p.discardSeed(ctx))
	}
	for _, c := range p.record.Members[0].Claims {
		filled, err := p.claims().Get(ctx, p.record.newName(c.Name), metav1.GetOptions{})
		if err != nil {
			return err
		}
		c.Next = filled.Spec.VolumeName
	}
	return p.deleteSeedPod(ctx)
}

func (p *Procedure) seedEnded(ctx context.Context) (awaited string, _ error) {
	pod, err := p.Kube.CoreV1().Pods(p.Name).Get(ctx, p.recordName(), metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	state := member.ContainerStatus(pod, p.record.Seed.Pod.Spec.Containers[0].Name).State
	ended := state.Terminated
	switch {
	case ended != nil && ended.ExitCode == 0:
		return "", nil
	case ended != nil:
		return "", fmt.Errorf("pod %s exited with code %d: %s", pod.Name, ended.ExitCode, strings.TrimSpace(ended.Message))
	case pod.Status.Phase == corev1.PodFailed:
		return "", fmt.Errorf("pod %s has failed: %s", pod.Name, pod.Status.Message)
	case state.Waiting != nil:
		return "pod " + pod.Name + " to start, which is in " + state.Waiting.Reason, nil
	case pod.Spec.NodeName == "":
		return "pod " + pod.Name + " to be scheduled: " + member.PodCondition(pod, corev1.PodScheduled).Message, nil
	}
	return "pod " + pod.Name + " to end", nil
}

func (p *Procedure) deleteSeedPod(ctx context.Context) error {
	pods := p.Kube.CoreV1().Pods(p.Name)
	return live.Await(ctx, kubernetesPoll, func(ctx context.Context) (string, error) {
		pod, err := live.Optional(pods.Get(ctx, p.recordName(), metav1.GetOptions{}))
		if err != nil || pod == nil {
			return "", err
		}
		// A script is process 1, and takes no notice of a SIGTERM.
		err = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{GracePeriodSeconds: new(int64(1))})
		return "pod " + pod.Name + " to go", writer.IgnoreNotFound(err)
	})
}

// discardSeed deletes the seed's pod,
// and the new claims of this procedure and of any that never got as far as to use them.
func (p *Procedure) discardSeed(ctx context.Context) error {
	if err := p.deleteSeedPod(ctx); err != nil {
		return err
	}
	isNew := func(name string) bool {
		return slices.ContainsFunc(p.record.Members, func(m *participant) bool {
			return slices.ContainsFunc(m.Claims, func(c *claim) bool { return strings.HasPrefix(name, c.Name+"-new-") })
		})
	}
	return live.Await(ctx, kubernetesPoll, func(ctx context.Context) (awaited string, _ error) {
		own, err := p.claims().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.LabelKept + "=" + p.Set.Name})
		if err != nil {
			return "", err
		}
		for i := range own.Items {
			if name := own.Items[i].Name; isNew(name) && err == nil {
				awaited = "claim " + name + " to go"
				err = writer.IgnoreNotFound(p.claims().Delete(ctx, name, metav1.DeleteOptions{}))
			}
		}
		return awaited, err
	})
}
