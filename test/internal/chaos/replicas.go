package chaos

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/test/framework"
)

// replicas are the two pods of the installed controller.
type replicas struct {
	*framework.Env
	// struck is the last one that was killed or frozen. It stays Ready for a while.
	struck atomic.Pointer[corev1.Pod]
}

// serving lists the replicas that can answer the API server.
func (r *replicas) serving(ctx context.Context) ([]corev1.Pod, error) {
	options := metav1.ListOptions{LabelSelector: "app.kubernetes.io/name=quorate"}
	list, err := r.Kube.CoreV1().Pods(framework.SystemNamespace).List(ctx, options)
	if err != nil {
		return nil, err
	}
	struck := r.struck.Load()
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		return !framework.Up(&pod) || (struck != nil && struck.UID == pod.UID)
	}), nil
}

// down reports whether no replica can answer.
func (r *replicas) down(ctx context.Context) bool {
	serving, err := r.serving(ctx)
	return err == nil && len(serving) == 0
}

// awaitLeader waits until so many replicas serve, and one of them leads.
func (r *replicas) awaitLeader(least int) (leader *corev1.Pod, err error) {
	err = r.await("no replica leads", func(ctx context.Context) bool {
		serving, listErr := r.serving(ctx)
		leases := r.Kube.CoordinationV1().Leases(framework.SystemNamespace)
		lease, getErr := leases.Get(ctx, controller.Name, metav1.GetOptions{})
		if cmp.Or(listErr, getErr) != nil || len(serving) < least {
			return false
		}
		for _, pod := range serving {
			if strings.HasPrefix(ptr.Deref(lease.Spec.HolderIdentity, ""), pod.Name+"_") {
				leader = &pod
			}
		}
		return leader != nil
	})
	return leader, err
}

func (r *replicas) await(failure string, done func(context.Context) bool) error {
	err := wait.PollUntilContextTimeout(r.T.Context(), 250*time.Millisecond, framework.Patience, true,
		func(ctx context.Context) (bool, error) { return done(ctx), nil })
	if err != nil {
		err = fmt.Errorf("%s: %w", failure, err)
		r.T.Error(err)
	}
	return err
}

// strike signals the leader, once there is a standby.
func (r *replicas) strike(signal os.Signal) (*corev1.Pod, error) {
	leader, err := r.awaitLeader(2)
	if err != nil {
		return nil, err
	}
	if err := r.Cluster.SignalContainer(leader.Status.ContainerStatuses[0].ContainerID, signal); err != nil {
		return nil, err
	}
	r.struck.Store(leader)
	return leader, nil
}

func (r *replicas) killLeader() error {
	old, err := r.strike(syscall.SIGKILL)
	if err != nil {
		return err
	}
	return r.remove(old)
}

// freezeLeader thaws the leader once the other replica leads, and expects it to end.
func (r *replicas) freezeLeader() error {
	old, err := r.strike(syscall.SIGSTOP)
	if err != nil {
		return err
	}
	if _, err := r.awaitLeader(1); err != nil {
		return err
	}
	container := old.Status.ContainerStatuses[0].ContainerID
	_ = r.Cluster.SignalContainer(container, syscall.SIGCONT) // Its kubelet may have killed it.
	err = r.await("the deposed leader still runs", func(ctx context.Context) bool {
		pod, err := r.Kube.CoreV1().Pods(old.Namespace).Get(ctx, old.Name, metav1.GetOptions{})
		if err != nil {
			return false
		}
		now := pod.Status.ContainerStatuses[0]
		return now.ContainerID != container || now.State.Running == nil
	})
	return cmp.Or(err, r.remove(old))
}

// remove has a new pod made, since the kubelet waits ever longer to restart a container.
func (r *replicas) remove(old *corev1.Pod) error {
	if err := r.Kube.CoreV1().Pods(old.Namespace).Delete(r.T.Context(), old.Name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	_, err := r.awaitLeader(2)
	return err
}
