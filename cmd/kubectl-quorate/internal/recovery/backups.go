package recovery

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/system"
)

// Backup is one run of a CronJob that has succeeded.
type Backup struct {
	CronJob string `json:"cronJob"`
	// At is zero for a CronJob that has yet to succeed.
	At time.Time `json:"at,omitzero"`
	// File is written CLAIM:PATH, as restore takes it. It is empty if the CronJob's command does not show it.
	File string `json:"file,omitempty"`
}

// backups has the latest first. A user who may not list CronJobs gets none.
func (s *System) backups(ctx context.Context) (found []Backup, _ error) {
	jobs, err := s.Kube.BatchV1().CronJobs(s.Name).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for i := range jobs.Items {
		if job := &jobs.Items[i]; backsUp(job, s.Set) {
			found = append(found, backupsOf(job)...)
		}
	}
	slices.SortStableFunc(found, func(a, b Backup) int { return b.At.Compare(a.At) })
	return found, nil
}

// backsUp knows a set's own tasks by their kind, and any other CronJob, such as a chart's, by its name.
func backsUp(job *batchv1.CronJob, set *v1alpha1.QuorumSet) bool {
	if job.Labels[v1alpha1.LabelSet] != "" {
		return slices.ContainsFunc(set.Spec.Tasks, func(task v1alpha1.Task) bool {
			return task.Kind == v1alpha1.TaskBackup && set.TaskName(&task) == job.Name
		})
	}
	rest, related := strings.CutPrefix(job.Name, set.Name+"-")
	return related && system.HasWord(rest, "backup", "backups", "snapshot", "snapshots", "snapshotter")
}

func backupsOf(job *batchv1.CronJob) (found []Backup) {
	for number, at := range render.Generations(job) {
		found = append(found, Backup{CronJob: job.Name, At: at, File: fileOf(job, strconv.Itoa(number))})
	}
	last := job.Status.LastSuccessfulTime
	switch {
	case len(found) > 0:
		return found
	case last == nil:
		return []Backup{{CronJob: job.Name}}
	default:
		return []Backup{{CronJob: job.Name, At: last.Time, File: fileOf(job, "$")}}
	}
}

// fileOf finds the last word of a CronJob's command that is a path on a claim.
// It is "" if that has a variable other than the generation.
func fileOf(job *batchv1.CronJob, generation string) (file string) {
	const variable = render.GenerationVariable
	numbered := strings.NewReplacer(
		"$("+variable+")", generation,
		"${"+variable+"}", generation,
		"$"+variable, generation,
		`"`, "",
		"'", "",
	)
	pod := &job.Spec.JobTemplate.Spec.Template.Spec
	for _, container := range pod.Containers {
		command := strings.Join(slices.Concat(container.Command, container.Args), " ")
		for word := range strings.FieldsSeq(numbered.Replace(command)) {
			if claim, within := onClaim(pod, &container, word); claim != "" && within != "." {
				file = claim + ":" + within
			}
		}
	}
	if strings.Contains(file, "$") {
		return ""
	}
	return file
}

// onClaim finds the claim that a container has a path on, and that path within the claim.
// The claim is "" if there is none.
func onClaim(pod *corev1.PodSpec, container *corev1.Container, file string) (claim, within string) {
	deepest := -1
	for _, mount := range container.VolumeMounts {
		rest, below := strings.CutPrefix(path.Clean(file)+"/", path.Clean(mount.MountPath)+"/")
		if below && len(mount.MountPath) > deepest {
			deepest = len(mount.MountPath)
			claim = claimOf(pod, mount.Name)
			within = path.Join(".", mount.SubPath, rest)
		}
	}
	return claim, within
}

// claimOf names the claim behind one of a pod's volumes, or returns "".
func claimOf(pod *corev1.PodSpec, volume string) string {
	for _, v := range pod.Volumes {
		if v.Name == volume && v.PersistentVolumeClaim != nil {
			return v.PersistentVolumeClaim.ClaimName
		}
	}
	return ""
}

// ParseBackup reads CLAIM:PATH. The path stays within the claim.
func ParseBackup(text string) (claim, file string, _ error) {
	claim, file, _ = strings.Cut(text, ":")
	file = path.Clean("/" + file)
	if claim == "" || file == "/" {
		return "", "", fmt.Errorf("%q is no backup; "+
			"write CLAIM:PATH, with the path within the claim, as kubectl quorate diagnose lists it", text)
	}
	return claim, file, nil
}
