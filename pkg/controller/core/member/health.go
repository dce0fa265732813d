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
	// Impaired is set for a member that shows a fault, though its server runs and may be
	// working. Its health is Unknown, so it goes only if the others can do without it.
	Impaired bool
	// ServerReady is set for an impaired member whose fault is not in its server, as when a sidecar fails.
	ServerReady bool
	// WasReady is set for an impaired member whose running server has passed its probe, and of
	// which a failed probe is all that is known. It may still serve and vote.
	WasReady bool
	// Until is when time alone changes the verdict.
	Until time.Time
}

// Lasting is how long a fault has to last before anything is concluded from it. It is
// longer than an election, or than a member takes to rejoin after one.
const Lasting = 30 * time.Second

// Lasted reports whether a member has been unhealthy for that long.
func (s *Snapshot) Lasted(m *Member) bool {
	return m.Unhealthy() && !m.Since.IsZero() && !m.Since.Add(Lasting).After(s.Now)
}

// ProbeLastsAt is when the readiness of a member's pod will have stood for that long. It is zero if there is no pod.
func (m *Member) ProbeLastsAt() time.Time {
	if m.Pod == nil {
		return time.Time{}
	}
	return PodCondition(m.Pod, corev1.PodReady).LastTransitionTime.Add(Lasting)
}

// Serving reports whether the member's server is known to work, whatever the rest of its pod does.
func (m *Member) Serving() bool { return m.Healthy() || m.ServerReady }

// RunningSince is when a member's main container started, or zero if it does not run.
func (s *Snapshot) RunningSince(m *Member) time.Time {
	if !s.Running(m) {
		return time.Time{}
	}
	return ContainerStatus(m.Pod, s.MainContainer(m)).State.Running.StartedAt.Time
}

// RestsAt is when a member that runs has had time to show what its last start or change has done to it.
func (s *Snapshot) RestsAt(m *Member) time.Time {
	since := s.RunningSince(m)
	if m.InPlace.Pending() && m.InPlace.Since.After(since) {
		since = m.InPlace.Since
	}
	return since.Add(Lasting)
}

// NeverRan reports whether a member has a pod whose main container has yet to start for the first time.
func (s *Snapshot) NeverRan(m *Member) bool {
	if !m.Live() {
		return false
	}
	main := ContainerStatus(m.Pod, s.MainContainer(m))
	return main.State.Running == nil && main.State.Terminated == nil && main.RestartCount == 0 && main.ContainerID == ""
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
		down.Why = fmt.Sprintf("cannot finish terminating while node %s is out of touch; bring the node back, or delete the Node once it is off",
			pod.Spec.NodeName)
	case !m.Live():
		down.Why = "is terminating"
		down.Since = pod.DeletionTimestamp.Time
	case m.Finished():
		down.Why = "has ended: " + cmp.Or(pod.Status.Reason, string(pod.Status.Phase))
		down.Failing = true
	case m.Unschedulable():
		down.Why = "cannot be scheduled: " + whyUnschedulable(pod)
		down.Failing = true
	case main.State.Running == nil:
		down.Why, down.Failing = whyNotRunning(pod, main)
	case !m.Ready() && m.Node == nil && len(s.Nodes) > 0:
		down.Why = fmt.Sprintf("is on node %s, which no longer exists", pod.Spec.NodeName)
		down.Failing = true
	case !m.Ready():
		return unready(m, main, down.Since)
	default:
		if condition, waiting := s.awaitReplacement(m); waiting {
			return condition
		}
		return s.warmUp(ready, main)
	}
	return down
}

// unready judges a pod that is not Ready while its main container runs. A failed probe,
// or a kubelet that is out of touch, does not show that the server has stopped.
func unready(m *Member, main corev1.ContainerStatus, since time.Time) Condition {
	c := Condition{Health: v1alpha1.Unknown, Why: "is not ready", Since: since, Impaired: true}
	c.WasReady = PodCondition(m.Pod, corev1.PodReady).LastTransitionTime.After(main.State.Running.StartedAt.Time)
	c.Failing = c.WasReady || main.RestartCount > 0
	// More than its probe speaks against a server that failed it just after a harmful change.
	// The probe's time is in whole seconds.
	if m.InPlace.Watched() && !since.Before(m.InPlace.Since.Truncate(time.Second)) {
		c.WasReady = false
	}
	switch {
	case m.Node != nil && !NodeReady(m.Node):
		c.Why = fmt.Sprintf("is on node %s, which is not ready", m.Node.Name)
		c.Failing = true
	case main.Ready:
		c.Why = fmt.Sprintf("is not ready, though its container %s is", main.Name)
		c.ServerReady = true
	}
	return c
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
