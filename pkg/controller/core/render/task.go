package render

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// CronJob runs a task against the given members, of which there is at least one.
func CronJob(set *v1alpha1.QuorumSet, task *v1alpha1.Task, peers []driver.Peer, suspended bool) *batchv1.CronJob {
	job := &batchv1.CronJob{ObjectMeta: set.ChildMeta(set.TaskName(task))}
	job.Spec = batchv1.CronJobSpec{Schedule: task.Schedule, ConcurrencyPolicy: batchv1.ForbidConcurrent}
	if task.TimeZone != "" {
		job.Spec.TimeZone = &task.TimeZone
	}
	job.Spec.JobTemplate.Spec = batchv1.JobSpec{
		ActiveDeadlineSeconds: task.ActiveDeadlineSeconds,
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: set.TaskLabels(task), Annotations: task.Annotations},
			Spec:       taskPod(set, task, peers),
		},
	}
	// The live object has defaults and injections, so only a digest can be compared.
	data, _ := json.Marshal(job.Spec) // API types always encode.
	job.Annotations = map[string]string{v1alpha1.AnnotationDigest: fmt.Sprintf("%.8x", sha256.Sum256(data))}
	job.Spec.Suspend = &suspended
	return job.DeepCopy()
}

// taskPod takes from the members only what it needs to be admitted and to pull its image wherever they are.
func taskPod(set *v1alpha1.QuorumSet, task *v1alpha1.Task, peers []driver.Peer) corev1.PodSpec {
	template := &set.Spec.Template.Spec
	main := &template.Containers[v1alpha1.MainContainer(&set.Spec.Template)]
	var hosts []string
	for _, peer := range peers {
		hosts = append(hosts, peer.Host)
	}
	env := []corev1.EnvVar{
		{Name: "QUORATE_TASK_KIND", Value: string(task.Kind)}, {Name: "QUORATE_INTENSITY", Value: task.Intensity},
		{Name: "QUORATE_HOST", Value: hosts[0]}, {Name: "QUORATE_PEERS", Value: strings.Join(hosts, ",")},
	}
	if task.Generations > 0 {
		env = append(env, corev1.EnvVar{Name: GenerationVariable, Value: "1"})
	}
	return corev1.PodSpec{
		Containers: []corev1.Container{{
			Name: "task", Image: cmp.Or(task.Image, main.Image), Command: task.Command, Env: append(env, task.Env...),
			VolumeMounts: task.VolumeMounts, Resources: task.Resources, SecurityContext: main.SecurityContext,
		}},
		Volumes:            task.Volumes,
		RestartPolicy:      corev1.RestartPolicyNever,
		ServiceAccountName: cmp.Or(task.ServiceAccountName, template.ServiceAccountName),
		SecurityContext:    template.SecurityContext,
		ImagePullSecrets:   template.ImagePullSecrets,
		Tolerations:        slices.Concat(template.Tolerations, set.Spec.Placement.DedicatedNodes.Tolerations),
	}
}
