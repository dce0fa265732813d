package validation

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // The controller's image has no time zones of its own.

	"github.com/robfig/cron/v3"
	appsv1 "k8s.io/api/apps/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// longestCronJobName is Kubernetes' limit.
const longestCronJobName = 52

const mostGenerations = 100

func validateTasks(set *v1alpha1.QuorumSet) (errs field.ErrorList) {
	selector, selectorErr := metav1.LabelSelectorAsSelector(set.Spec.Selector)
	for i := range set.Spec.Tasks {
		task := &set.Spec.Tasks[i]
		path := specPath.Child("tasks").Index(i)
		errs = append(errs, dnsLabel(path.Child("name"), task.Name)...)
		if slices.ContainsFunc(set.Spec.Tasks[:i], func(earlier v1alpha1.Task) bool { return earlier.Name == task.Name }) {
			errs = append(errs, repeated(path.Child("name"), task.Name, "give each task a name of its own, whatever its kind"))
		}
		if name := set.TaskName(task); len(name) > longestCronJobName {
			errs = append(errs, field.Invalid(path.Child("name"), task.Name,
				fmt.Sprintf("the CronJob %s would have over %d characters; shorten it", name, longestCronJobName)))
		}
		if selectorErr == nil && !selector.Empty() && selector.Matches(labels.Set(set.TaskLabels(task))) {
			errs = append(errs, field.Forbidden(path,
				"spec.selector would match this task's pods too; the selector has to require a label that they lack"))
		}
		errs = slices.Concat(errs, validateKind(path, task), validateSchedule(path, task), validateTaskPod(path, task))
	}
	return errs
}

func validateTaskPod(path *field.Path, task *v1alpha1.Task) field.ErrorList {
	errs := append(metavalidation.ValidateLabels(task.Labels, path.Child("labels")),
		apivalidation.ValidateAnnotations(task.Annotations, path.Child("annotations"))...)
	for _, key := range slices.Sorted(maps.Keys(task.Labels)) {
		if strings.HasPrefix(key, v1alpha1.GroupName+"/") || key == appsv1.StatefulSetPodNameLabel {
			errs = append(errs,
				field.Forbidden(path.Child("labels").Key(key), "the pod would be taken for a member; use another key"))
		}
	}
	if seconds := task.ActiveDeadlineSeconds; seconds != nil && *seconds < 1 {
		errs = append(errs, field.Invalid(path.Child("activeDeadlineSeconds"), *seconds, "use 1 or more, or leave it out"))
	}
	return errs
}

func validateKind(path *field.Path, task *v1alpha1.Task) field.ErrorList {
	errs := oneOf(path.Child("kind"), task.Kind, v1alpha1.TaskBackup, v1alpha1.TaskRepair)
	if task.Kind == "" {
		errs = append(errs, field.Required(path.Child("kind"), "use Backup or Repair"))
	}
	if n := task.Generations; n < 0 || n > mostGenerations {
		errs = append(errs,
			field.Invalid(path.Child("generations"), n, fmt.Sprintf("use 1 to %d, or leave it out", mostGenerations)))
	} else if n > 0 && task.Kind == v1alpha1.TaskRepair {
		errs = append(errs, field.Invalid(path.Child("generations"), n, "only a Backup has generations; remove it"))
	}
	intensity, err := strconv.ParseFloat(task.Intensity, 64)
	switch {
	case task.Intensity == "":
	case err != nil || intensity < 0 || math.IsNaN(intensity) || math.IsInf(intensity, 0):
		errs = append(errs,
			field.Invalid(path.Child("intensity"), task.Intensity, `use a finite number that is not negative, such as "0.5"`))
	case task.Kind == v1alpha1.TaskBackup:
		errs = append(errs,
			field.Invalid(path.Child("intensity"), task.Intensity, "only a Repair has an intensity; remove it"))
	}
	return errs
}

func validateSchedule(path *field.Path, task *v1alpha1.Task) (errs field.ErrorList) {
	if strings.Contains(task.Schedule, "TZ") {
		errs = append(errs, field.Invalid(path.Child("schedule"), task.Schedule, "put the zone in timeZone instead"))
	} else if _, err := cron.ParseStandard(task.Schedule); err != nil {
		errs = append(errs,
			field.Invalid(path.Child("schedule"), task.Schedule, fmt.Sprintf(`%v; write it like "0 3 * * *"`, err)))
	}
	if _, err := time.LoadLocation(task.TimeZone); err != nil || task.TimeZone == "Local" {
		errs = append(errs,
			field.Invalid(path.Child("timeZone"), task.TimeZone, "use a name from the time zone database, such as Europe/Paris"))
	}
	return errs
}
