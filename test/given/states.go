package given

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// states are the words that may follow a member's zone.
var states = map[string]func(facts *member.Facts, ordinal int){
	"new": func(*member.Facts, int) {}, // Restarted onto the update revision.
	"unready": func(f *member.Facts, i int) { // Its server has failed its probe for a minute.
		f.Pods[Name(i)].Status.Conditions[0].Status = corev1.ConditionFalse
		f.Pods[Name(i)].Status.ContainerStatuses[0].Ready = false
	},
	"sidecar": func(f *member.Facts, i int) { f.Pods[Name(i)].Status.Conditions[0].Status = corev1.ConditionFalse }, // Only that is not ready.
	"briefly": func(f *member.Facts, i int) { // Its fault is five seconds old.
		f.Pods[Name(i)].Status.Conditions[0].LastTransitionTime = metav1.NewTime(Now.Add(-5 * time.Second))
	},
	"wasReady": func(f *member.Facts, i int) { // Its container passed its probe for an hour before that.
		f.Pods[Name(i)].Status.ContainerStatuses[0].State.Running.StartedAt = metav1.NewTime(Now.Add(-time.Hour))
	},
	"down": func(f *member.Facts, i int) {
		f.Pods[Name(i)].Status.Conditions[0].Status = corev1.ConditionFalse
		f.Pods[Name(i)].Status.ContainerStatuses[0].State = corev1.ContainerState{
			Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"},
		}
	},
	"fresh":       func(f *member.Facts, i int) { preview.Run(f.Pods[Name(i)], Now) },
	"failed":      func(f *member.Facts, i int) { f.Pods[Name(i)].Status = corev1.PodStatus{Phase: corev1.PodFailed} },
	"terminating": func(f *member.Facts, i int) { f.Pods[Name(i)].DeletionTimestamp = new(metav1.NewTime(Now)) },
	"gone":        func(f *member.Facts, i int) { delete(f.Pods, Name(i)) },
	"leaving":     func(f *member.Facts, i int) { f.StoredRoster.Members[Name(i)].Phase = phase.Leaving },
	"former": func(f *member.Facts, i int) { // Only its claims are left.
		delete(f.Pods, Name(i))
		delete(f.StoredRoster.Members, Name(i))
	},
	"restart":  asks(v1alpha1.AnnotationRestart),
	"force":    asks(v1alpha1.AnnotationForce),
	"replace":  asks(v1alpha1.AnnotationReplace),
	"joining":  func(f *member.Facts, i int) { f.StoredRoster.Members[Name(i)].Phase = phase.Joining },
	"removing": func(f *member.Facts, i int) { f.StoredRoster.Members[Name(i)].Phase = phase.Removing },
	"cordoned": func(f *member.Facts, i int) { f.Nodes[f.Pods[Name(i)].Spec.NodeName].Spec.Unschedulable = true },
	"marked":   asks(v1alpha1.AnnotationRemove),
	"unbound": func(f *member.Facts, i int) {
		for _, claim := range f.Claims[Name(i)] {
			claim.Spec.VolumeName = ""
			claim.Status = corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimPending}
		}
	},
	"unschedulable": func(f *member.Facts, i int) {
		pod := f.Pods[Name(i)]
		pod.Spec.NodeName = ""
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable,
			Message: "no room", LastTransitionTime: pod.CreationTimestamp,
		}}}
	},
}

func asks(annotation string) func(*member.Facts, int) {
	return func(f *member.Facts, i int) { f.Pods[Name(i)].Annotations[annotation] = "true" }
}
