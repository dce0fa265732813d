package caches

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/test/given"
)

func TestStatefulSetsAreCachedWithNoTemplate(t *testing.T) {
	set := given.StatefulSet("kv", 3)
	set.Labels = map[string]string{"rollout-group": "kv", "app": "kv"}
	set.Annotations = map[string]string{"note": "long"}
	trimStatefulSet(set)
	hasTemplates := len(set.Spec.Template.Spec.Containers) > 0 ||
		len(set.Spec.VolumeClaimTemplates[0].Spec.AccessModes) > 0
	if hasTemplates || len(set.Annotations) > 0 || len(set.Labels) != 1 || *set.Spec.Replicas != 3 {
		t.Errorf("it is cached as %+v", set)
	}
}

func TestPodsKeepWhyAContainerLastEnded(t *testing.T) {
	ended := &corev1.ContainerStateTerminated{ExitCode: 137, Reason: "OOMKilled", Message: "a long log"}
	pod := &corev1.Pod{}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{
		{LastTerminationState: corev1.ContainerState{Terminated: ended}},
	}
	trimPod(pod)
	kept := pod.Status.ContainerStatuses[0].LastTerminationState.Terminated
	if kept == nil || kept.ExitCode != 137 || kept.Reason != "OOMKilled" || kept.Message != "" {
		t.Errorf("it is cached as %+v", kept)
	}
}
