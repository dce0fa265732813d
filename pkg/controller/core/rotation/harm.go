package rotation

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// informational are the labels and annotations that only describe a pod. Nothing is expected to act on them.
var informational = []string{
	"helm.sh/chart", "chart", "heritage", "app.kubernetes.io/version", "app.kubernetes.io/managed-by",
	"kubernetes.io/change-cause", "kubernetes.io/description",
}

// Harmful reports whether a change that is made in place can make a member ill: it takes
// something away from the pod, or changes something that a Service or a policy may go by.
func (d Diff) Harmful() bool {
	return altered(d.From.Labels, d.To.Labels) || altered(d.From.Annotations, d.To.Annotations) || d.cutsResources() ||
		d.cutsTolerations()
}

func altered(from, to map[string]string) bool {
	for key, was := range from {
		is, kept := to[key]
		if (!kept || is != was) && !slices.Contains(informational, key) && !slices.Contains(restartStamps, key) {
			return true
		}
	}
	return false
}

// cutsResources is true of a first limit too, since that takes the place of none.
func (d Diff) cutsResources() bool {
	for _, to := range d.To.Spec.Containers {
		from := container(&d.From.Spec, to.Name)
		if from == nil {
			continue
		}
		for _, name := range resizableResources {
			if to.Resources.Requests.Name(name, "").Cmp(from.Resources.Requests[name]) < 0 {
				return true
			}
			was, hadLimit := from.Resources.Limits[name]
			if is, hasLimit := to.Resources.Limits[name]; hasLimit && (!hadLimit || is.Cmp(was) < 0) {
				return true
			}
		}
	}
	return false
}

// cutsTolerations reports whether a pod may be evicted sooner from a node that has a taint.
func (d Diff) cutsTolerations() bool {
	return slices.ContainsFunc(addedTolerations(d.From, d.To), func(added corev1.Toleration) bool {
		if added.TolerationSeconds == nil {
			return false
		}
		extends := func(old corev1.Toleration) bool {
			return old.MatchToleration(&added) && old.TolerationSeconds != nil &&
				*old.TolerationSeconds <= *added.TolerationSeconds
		}
		return !slices.ContainsFunc(d.From.Spec.Tolerations, extends)
	})
}

// unprobedSeconds is how long a member that has no readiness probe is watched.
const unprobedSeconds = 10

// NoticeSeconds is how long the slowest readiness probe needs to notice that a member has fallen ill.
func (d Diff) NoticeSeconds() int32 {
	var longest int32
	for _, c := range slices.Concat(d.To.Spec.InitContainers, d.To.Spec.Containers) {
		if probe := c.ReadinessProbe; probe != nil {
			// A probe that times out delays the next.
			longest = max(longest, probe.FailureThreshold*max(probe.PeriodSeconds, probe.TimeoutSeconds)+probe.TimeoutSeconds)
		}
	}
	if longest == 0 {
		return unprobedSeconds
	}
	return longest
}
