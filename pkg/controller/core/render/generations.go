package render

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// GenerationVariable has the number that a backup's next run is to put in its file's name.
const GenerationVariable = VariablePrefix + "GENERATION"

// Generations has when each generation of a CronJob's backup was made, with its latest success.
func Generations(job *batchv1.CronJob) map[int]time.Time {
	made := map[int]time.Time{}
	// With a damaged annotation, the count starts again.
	if json.Unmarshal([]byte(job.Annotations[v1alpha1.AnnotationGenerations]), &made) != nil || made == nil {
		made = map[int]time.Time{}
	}
	current := generationOf(job)
	last := job.Status.LastSuccessfulTime
	if current == nil || last == nil {
		return made
	}
	recorded := slices.ContainsFunc(slices.Collect(maps.Values(made)), func(at time.Time) bool {
		return !at.Before(last.Time)
	})
	if number, err := strconv.Atoi(current.Value); err == nil && !recorded {
		made[number] = last.UTC()
	}
	return made
}

// NextGeneration has a wanted CronJob write over the oldest of so many backups that the live one has made.
// A run that fails leaves the number as it is, so failures never use up the good backups.
func NextGeneration(wanted, live *batchv1.CronJob, keep int) {
	made := Generations(live)
	maps.DeleteFunc(made, func(number int, _ time.Time) bool { return number > keep })
	oldest := 1
	for number := 2; number <= keep; number++ {
		if made[number].Before(made[oldest]) {
			oldest = number
		}
	}
	generationOf(wanted).Value = strconv.Itoa(oldest)
	if len(made) > 0 {
		data, _ := json.Marshal(made) // Numbers and times always encode.
		metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, v1alpha1.AnnotationGenerations, string(data))
	}
}

// generationOf is nil for a CronJob that keeps no generations.
func generationOf(job *batchv1.CronJob) *corev1.EnvVar {
	for _, container := range job.Spec.JobTemplate.Spec.Template.Spec.Containers {
		if i := slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == GenerationVariable }); i >= 0 {
			return &container.Env[i]
		}
	}
	return nil
}
