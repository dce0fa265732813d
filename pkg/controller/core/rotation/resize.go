package rotation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

var resizableResources = []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory}

// resizable reports whether a running container can take a new request or limit, and would notice.
func resizable(c change) bool {
	name := corev1.ResourceName(c.key)
	old := &c.From.Spec.Containers[c.index]
	container := &c.To.Spec.Containers[c.index]
	section := Requests
	if strings.HasSuffix(c.pattern, "limits[*]") {
		section = Limits
	}
	was, had := section.Of(old.Resources)[name]
	is, has := section.Of(container.Resources)[name]
	lessMemory := name == corev1.ResourceMemory && (is.Cmp(was) < 0 || (!had && section == Limits))
	// Normalising has left only the policies that restart the container.
	restarts := slices.ContainsFunc(container.ResizePolicy, func(p corev1.ContainerResizePolicy) bool {
		return p.ResourceName == name
	})
	return slices.Contains(resizableResources, name) && has && !lessMemory && !restarts && c.To.Spec.Resources == nil &&
		c.spec.ResourcePolicy != v1alpha1.ResourcesDedicatedCPU &&
		QOS(&c.From.Spec) == QOS(&c.To.Spec) && !readsResource(&c.To.Spec, container.Name, section.Field(name))
}

// QOS is the class of a normalised pod.
func QOS(spec *corev1.PodSpec) corev1.PodQOSClass {
	some, guaranteed := false, true
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, name := range resizableResources {
			request, limit := c.Resources.Requests[name], c.Resources.Limits[name]
			some = some || !request.IsZero() || !limit.IsZero()
			guaranteed = guaranteed && !limit.IsZero() && request.Equal(limit)
		}
	}
	switch {
	case guaranteed:
		return corev1.PodQOSGuaranteed
	case some:
		return corev1.PodQOSBurstable
	}
	return corev1.PodQOSBestEffort
}

func readsResource(spec *corev1.PodSpec, container, field string) bool {
	reads := func(ref *corev1.ResourceFieldSelector, within string) bool {
		return ref != nil && ref.Resource == field &&
			(ref.ContainerName == container || (ref.ContainerName == "" && within == container))
	}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		if slices.ContainsFunc(c.Env,
			func(e corev1.EnvVar) bool { return e.ValueFrom != nil && reads(e.ValueFrom.ResourceFieldRef, c.Name) }) {
			return true
		}
	}
	return slices.ContainsFunc(downwardFiles(spec), func(f corev1.DownwardAPIVolumeFile) bool {
		return reads(f.ResourceFieldRef, "")
	})
}

func downwardFiles(spec *corev1.PodSpec) []corev1.DownwardAPIVolumeFile {
	var files []corev1.DownwardAPIVolumeFile
	for _, volume := range spec.Volumes {
		if volume.DownwardAPI != nil {
			files = append(files, volume.DownwardAPI.Items...)
		}
		if volume.Projected != nil {
			for _, source := range volume.Projected.Sources {
				if source.DownwardAPI != nil {
					files = append(files, source.DownwardAPI.Items...)
				}
			}
		}
	}
	return files
}

// Resized is a copy of a member's pod in which the containers that await a resize have
// the CPU and memory of a normalised template. It is nil if they have them already.
func Resized(m *member.Member, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod := m.Pod.DeepCopy()
	for _, name := range m.InPlace.Resize {
		live := container(&pod.Spec, name)
		wanted := container(&template.Spec, name)
		if live != nil && wanted != nil {
			overlay(&live.Resources.Requests, wanted.Resources.Requests, Requests, m.InPlace.Keep[name])
			overlay(&live.Resources.Limits, wanted.Resources.Limits, Limits, m.InPlace.Keep[name])
		}
	}
	if same(pod.Spec.Containers, m.Pod.Spec.Containers) {
		return nil
	}
	return pod
}

// Section is the requests or the limits of a container.
type Section string

// The sections, as the downward API names them.
const (
	Requests Section = "requests"
	Limits   Section = "limits"
)

// Of is a container's values in the section.
func (s Section) Of(resources corev1.ResourceRequirements) corev1.ResourceList {
	if s == Limits {
		return resources.Limits
	}
	return resources.Requests
}

// Field names one value, as in limits.memory.
func (s Section) Field(name corev1.ResourceName) string { return string(s) + "." + string(name) }

// withResize adds a container to those that await a resize. A value that somebody else has given
// it, as an autoscaler does, is kept unless the template cuts that value or raises it higher.
func withResize(pending member.InPlace, live *corev1.Container, from, to corev1.ResourceRequirements) member.InPlace {
	resizing := slices.Contains(pending.Resize, live.Name)
	var keep []string
	for _, section := range []Section{Requests, Limits} {
		for _, name := range resizableResources {
			was := section.Of(from)[name]
			is := section.Of(to)[name]
			has := section.Of(live.Resources)[name]
			foreign := !has.Equal(was)
			if resizing {
				// The difference may be only the resize that it awaits.
				foreign = slices.Contains(pending.Keep[live.Name], section.Field(name))
			}
			raised := !was.IsZero() && is.Cmp(was) > 0
			if foreign && (is.Equal(was) || (raised && has.Cmp(is) > 0)) {
				keep = append(keep, section.Field(name))
			}
		}
	}
	if !resizing {
		pending.Resize = append(slices.Clip(pending.Resize), live.Name)
	}
	kept := map[string][]string{}
	maps.Copy(kept, pending.Keep)
	delete(kept, live.Name)
	if keep != nil {
		kept[live.Name] = keep
	}
	pending.Keep = kept
	return pending
}

func overlay(live *corev1.ResourceList, wanted corev1.ResourceList, section Section, keep []string) {
	for _, name := range resizableResources {
		if quantity, set := wanted[name]; set && !slices.Contains(keep, section.Field(name)) {
			if *live == nil {
				*live = corev1.ResourceList{}
			}
			(*live)[name] = quantity
		}
	}
}

func container(spec *corev1.PodSpec, name string) *corev1.Container {
	if i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == name }); i >= 0 {
		return &spec.Containers[i]
	}
	return nil
}

// ResizeDone reports whether the containers run with the resources that their pod asks for.
func ResizeDone(m *member.Member) bool {
	for _, name := range m.InPlace.Resize {
		live := container(&m.Pod.Spec, name)
		actual := member.ContainerStatus(m.Pod, name).Resources
		if live == nil {
			continue
		}
		if actual == nil || slices.ContainsFunc(resizableResources, func(r corev1.ResourceName) bool {
			return !enforced(r, live.Resources.Requests[r], actual.Requests[r]) ||
				!enforced(r, live.Resources.Limits[r], actual.Limits[r])
		}) {
			return false
		}
	}
	return true
}

// enforced allows for a kubelet's rounding: a cgroup takes whole bytes, and has a least share and quota of CPU.
func enforced(name corev1.ResourceName, asked, actual resource.Quantity) bool {
	const leastMilliCPU = 10
	if name == corev1.ResourceCPU {
		return asked.MilliValue() == actual.MilliValue() ||
			(asked.MilliValue() < actual.MilliValue() && actual.MilliValue() <= leastMilliCPU)
	}
	return asked.Value() == actual.Value()
}

// resizePatience is how long a kubelet may put a resize off.
const resizePatience = 30 * time.Second

// ResizeRefusal is a kubelet's objection to a resize, or "", and the time from which it counts as final.
func ResizeRefusal(m *member.Member) (why string, final time.Time) {
	for _, kind := range []corev1.PodConditionType{corev1.PodResizePending, corev1.PodResizeInProgress} {
		c := member.PodCondition(m.Pod, kind)
		if c.Status != corev1.ConditionTrue || c.Reason == "" ||
			(c.ObservedGeneration > 0 && c.ObservedGeneration < m.Pod.Generation) {
			continue
		}
		if c.Reason != corev1.PodReasonInfeasible {
			final = m.InPlace.Since.Add(resizePatience)
		}
		return fmt.Sprintf("%s: %s", c.Reason, c.Message), final
	}
	return "", final
}
