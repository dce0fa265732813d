package member

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Condition is a member's health, and the evidence for it.
type Condition struct {
	Health v1alpha1.Health
	// Why completes the sentence "etcd-0 ...". It is empty for a healthy member.
	Why string
	// Since is when the member stopped being healthy, if that is known.
	Since time.Time
	// Failing tells a member that has gone wrong from one that is on its way up or down.
	Failing bool
	// Until is when time alone changes the verdict.
	Until time.Time
}

// starting are the waiting reasons of a container that nothing is wrong with.
var starting = []string{"", "ContainerCreating", "PodInitializing"}

// assess judges a member from its pod.
func (s *Snapshot) assess(m *Member) Condition {
	pod := m.Pod
	if pod == nil {
		return Condition{Health: v1alpha1.Down, Why: "has no pod"}
	}
	ready := PodCondition(pod, corev1.PodReady)
	down := Condition{Health: v1alpha1.Down, Since: cmp.Or(ready.LastTransitionTime.Time, pod.CreationTimestamp.Time)}
	main := ContainerStatus(pod, s.MainContainer(m))
	nodeLost := m.Scheduled() && (m.Node == nil || !NodeReady(m.Node))

	switch {
	case !m.Live() && nodeLost:
		down.Failing = true
		down.Why = fmt.Sprintf("cannot finish terminating while node %s is out of touch; bring the node back, or delete the Node once it is off", pod.Spec.NodeName)
	case !m.Live():
		down.Why, down.Since = "is terminating", pod.DeletionTimestamp.Time
	case m.Finished():
		down.Why, down.Failing = "has ended: "+cmp.Or(pod.Status.Reason, string(pod.Status.Phase)), true
	case m.Unschedulable():
		down.Why, down.Failing = "cannot be scheduled: "+whyUnschedulable(pod), true
	case main.State.Running == nil:
		down.Why, down.Failing = whyNotRunning(pod, main)
	case !m.Ready() && nodeLost:
		down.Why, down.Failing = fmt.Sprintf("is on node %s, which is not ready", pod.Spec.NodeName), true
	case !m.Ready():
		down.Why = "is not ready"
		down.Failing = main.RestartCount > 0 || ready.LastTransitionTime.After(main.State.Running.StartedAt.Time)
	default:
		if condition, waiting := s.awaitReplacement(m); waiting {
			return condition
		}
		return s.warmUp(ready, main)
	}
	return down
}

// warmUp applies minReadySeconds. A pod with no readiness probe stays Ready
// through a restart of its container, so the container's age counts too.
func (s *Snapshot) warmUp(ready corev1.PodCondition, main corev1.ContainerStatus) Condition {
	minReady := time.Duration(s.Set.Spec.MinReadySeconds) * time.Second
	since := ready.LastTransitionTime.Time
	if started := main.State.Running.StartedAt.Time; started.After(since) {
		since = started
	}
	if until := since.Add(minReady); minReady > 0 && until.After(s.Now) {
		return Condition{Health: v1alpha1.Unknown, Why: "has not yet been ready for minReadySeconds", Until: until}
	}
	return Condition{Health: v1alpha1.Healthy}
}

// whyUnschedulable is the scheduler's first sentence, which counts the nodes by cause. The rest is on preemption.
func whyUnschedulable(pod *corev1.Pod) string {
	first, _, _ := strings.Cut(PodCondition(pod, corev1.PodScheduled).Message, ". ")
	return strings.TrimSuffix(first, ".")
}

func whyNotRunning(pod *corev1.Pod, main corev1.ContainerStatus) (why string, failing bool) {
	for _, status := range append(slices.Clone(pod.Status.InitContainerStatuses), main) {
		if waiting := status.State.Waiting; waiting != nil && !slices.Contains(starting, waiting.Reason) {
			return fmt.Sprintf("is not running: container %s is in %s", status.Name, waiting.Reason), true
		}
	}
	if ended := main.State.Terminated; ended != nil {
		return fmt.Sprintf("is not running: container %s exited with code %d", main.Name, ended.ExitCode), true
	}
	return "is starting", false
}

// Running reports whether a member's main container is running.
func (s *Snapshot) Running(m *Member) bool {
	return m.Live() && ContainerStatus(m.Pod, s.MainContainer(m)).State.Running != nil
}

// MainContainer names the container that runs the system in a member's pod.
// The revision decides, since an injector may have put its own container first.
func (s *Snapshot) MainContainer(m *Member) string {
	template := &corev1.PodTemplateSpec{ObjectMeta: m.Pod.ObjectMeta, Spec: m.Pod.Spec}
	if known := s.Revision(m.Revision); known != nil {
		template = &known.Template
	}
	return template.Spec.Containers[v1alpha1.MainContainer(template)].Name
}
