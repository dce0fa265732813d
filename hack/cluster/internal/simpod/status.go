package simpod

import (
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const reasonSimulated = "SimulatedFailure"

// finished reports whether the pod has ended for good. A failure that came from
// the annotation can be undone, where the API lets containers start again.
func finished(pod *corev1.Pod) bool {
	if pod.Status.Reason == reasonSimulated && pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
		return false
	}
	return pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
}

// setStatus brings the pod's status in line with its spec and a state. It
// changes nothing the second time, or every write would provoke another.
func setStatus(pod *corev1.Pod, state string) {
	status := &pod.Status
	status.ObservedGeneration = pod.Generation
	status.Phase = corev1.PodRunning
	status.Reason = ""
	switch state {
	case PullError:
		status.Phase = corev1.PodPending
	case Failed:
		status.Phase = corev1.PodFailed
		status.Reason = reasonSimulated
	case succeeded:
		status.Phase = corev1.PodSucceeded
	}
	if status.StartTime == nil {
		status.StartTime = new(metav1.Now())
	}
	status.InitContainerStatuses = initStatuses(pod, state)
	status.ContainerStatuses = containerStatuses(pod, pod.Spec.Containers, status.ContainerStatuses, state)

	containersReady := !slices.ContainsFunc(status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return !c.Ready
	})
	gated := slices.ContainsFunc(pod.Spec.ReadinessGates, func(g corev1.PodReadinessGate) bool {
		return !hasCondition(pod, g.ConditionType)
	})
	setCondition(pod, corev1.PodScheduled, true)
	setCondition(pod, corev1.PodInitialized, true)
	setCondition(pod, corev1.ContainersReady, containersReady)
	setCondition(pod, corev1.PodReady, containersReady && !gated)
}

// initStatuses has sidecars share the pod's state, and other init containers done.
func initStatuses(pod *corev1.Pod, state string) []corev1.ContainerStatus {
	statuses := containerStatuses(pod, pod.Spec.InitContainers, pod.Status.InitContainerStatuses, state)
	for i, c := range pod.Spec.InitContainers {
		if c.RestartPolicy == nil {
			done := &corev1.ContainerStateTerminated{
				Reason:     "Completed",
				StartedAt:  *pod.Status.StartTime,
				FinishedAt: *pod.Status.StartTime,
			}
			statuses[i] = corev1.ContainerStatus{
				Name: c.Name, Image: c.Image, ImageID: imageID(c.Image), ContainerID: containerID(pod, c.Name, 0),
				Ready: true, Started: new(false), State: corev1.ContainerState{Terminated: done},
			}
		}
	}
	return statuses
}

func containerStatuses(
	pod *corev1.Pod, containers []corev1.Container, old []corev1.ContainerStatus, state string,
) []corev1.ContainerStatus {
	statuses := make([]corev1.ContainerStatus, len(containers))
	for i := range containers {
		var previous corev1.ContainerStatus
		if i < len(old) {
			previous = old[i]
		}
		statuses[i] = containerStatus(pod, &containers[i], &previous, state)
	}
	return statuses
}

func containerStatus(
	pod *corev1.Pod, c *corev1.Container, previous *corev1.ContainerStatus, state string,
) corev1.ContainerStatus {
	status := corev1.ContainerStatus{
		Name: c.Name, Image: c.Image, ImageID: imageID(c.Image), RestartCount: previous.RestartCount,
		Resources: c.Resources.DeepCopy(), AllocatedResources: c.Resources.Requests,
	}
	switch state {
	case PullError:
		status.State.Waiting = &corev1.ContainerStateWaiting{
			Reason:  "ImagePullBackOff",
			Message: "simulated failure to pull " + c.Image,
		}
		status.ImageID = ""
		status.ContainerID = previous.ContainerID
		status.Started = new(false)
		return status
	case CrashLoop:
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "simulated crash"}
		status.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		status.RestartCount = max(1, status.RestartCount)
	case Failed:
		status.State.Terminated = &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
	case succeeded:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed"}
	default:
		status.Ready = state != Unready
		status.State.Running = previous.State.Running
		if previous.State.Running == nil || previous.Image != c.Image {
			status.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
			if previous.ContainerID != "" {
				status.RestartCount++
			}
		}
	}
	status.Started = new(status.State.Running != nil)
	status.ContainerID = containerID(pod, c.Name, status.RestartCount)
	return status
}

func containerID(pod *corev1.Pod, name string, restarts int32) string {
	return fmt.Sprintf("sim://%s-%s-%d", pod.UID, name, restarts)
}

func imageID(image string) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(image)))
}

func hasCondition(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == kind && c.Status == corev1.ConditionTrue
	})
}

func setCondition(pod *corev1.Pod, kind corev1.PodConditionType, holds bool) {
	next := corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}
	if holds {
		next.Status = corev1.ConditionTrue
	}
	conditions := pod.Status.Conditions
	i := slices.IndexFunc(conditions, func(c corev1.PodCondition) bool { return c.Type == kind })
	switch {
	case i < 0:
		pod.Status.Conditions = append(pod.Status.Conditions, next)
	case conditions[i].Status != next.Status:
		conditions[i] = next
	}
}
