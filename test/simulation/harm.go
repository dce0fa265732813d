package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

const (
	// editedLabel is the label that edits change. Under one value, a network policy cuts the pod off.
	editedLabel, isolated = "edit", "isolated"
	// starved is the CPU, in thousandths, on which no server works.
	starved = 1
	// badSecret is data with which no server starts.
	badSecret = "bad"
	// noticeTime is how long a change in place has to be watched in a pod with no readiness probe.
	noticeTime = 10 * time.Second
)

// exposure is something new that the controller has given to a member that served.
type exposure struct {
	// risk is what a change in place did that can harm, and harm what in it really does.
	risk, harm string
	// edit describes the whole template that a restart gave it.
	edit    string
	at      time.Time
	inPlace bool
}

// editHarmfully makes a change that needs no restart and can harm a member. One in three does.
func (s *workload) editHarmfully() {
	harms := s.chance(33)
	s.edit(func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container) {
		cpu := pick[int64](s.world, 250, 500, 1000)
		label := fmt.Sprint(s.version)
		if harms {
			cpu, label = starved, isolated
		}
		if s.chance(50) {
			main.Resources.Requests[corev1.ResourceCPU] = *resource.NewMilliQuantity(cpu, resource.DecimalSI)
		} else {
			spec.Template.Labels[editedLabel] = label
		}
	})
}

func cpuOf(spec *corev1.PodSpec) int64 {
	return spec.Containers[0].Resources.Requests.Cpu().MilliValue()
}

// sickness says why a server that runs in such a pod does not work, or returns "".
func sickness(labels map[string]string, spec *corev1.PodSpec) string {
	switch {
	case labels[editedLabel] == isolated:
		return "a label that cuts it off"
	case cpuOf(spec) == starved:
		return "too little CPU"
	}
	return ""
}

// riskOf says what in a patch can harm a member, or returns "".
func riskOf(old, next *corev1.Pod) string {
	switch {
	case old.Labels[editedLabel] != next.Labels[editedLabel]:
		return "the label " + next.Labels[editedLabel]
	case cpuOf(&next.Spec) < cpuOf(&old.Spec):
		return fmt.Sprint(cpuOf(&next.Spec), "m of CPU")
	}
	return ""
}

func (s *workload) checkRiskyPatch(old, next *corev1.Pod, risk string) {
	member := old.Name
	// A resize is the second write of a change, which is seen through once it has begun.
	begins := old.Labels[editedLabel] != next.Labels[editedLabel]
	if !s.serving(member) || (!begins && s.resizedIll[old.UID]) {
		return
	}
	s.note("a change in place that can harm", member, risk)
	if begins {
		s.checkUnpaused(member)
	}
	s.unless(UnseenStart, !s.seenUp(member), func() {
		s.unless(WrongAnswer, s.misled, func() {
			if begins {
				s.unless(FailedProbe, s.failedItsProbe(member), func() { s.checkWindow(member) })
			}
			s.checkWatched(member, risk)
			s.expose(member, exposure{risk: risk, harm: sickness(next.Labels, &next.Spec), inPlace: true})
		})
	})
}

// noteResize records whether a member's server worked when the controller announced its resize.
func (s *workload) noteResize(old, next *corev1.Pod) {
	announced := next.Annotations[v1alpha1.AnnotationInPlace]
	if announced != old.Annotations[v1alpha1.AnnotationInPlace] && strings.Contains(announced, `"resize"`) {
		// One that comes with a new image was judged as a restart.
		withImage := strings.Contains(announced, `"replace"`)
		s.resizedIll[old.UID] = !s.serving(old.Name) || !s.seenUp(old.Name) || withImage
	}
}

// checkWatched fails if another member has had the same change for less time than a probe needs to notice harm.
func (s *workload) checkWatched(member, risk string) {
	for _, other := range slices.Sorted(maps.Keys(s.exposed)) {
		// Kubernetes keeps times in whole seconds.
		earlier := s.exposed[other]
		switch {
		case other == member || !live(s.pods.items[other]):
		case !s.pods.items[member].CreationTimestamp.Time.Before(earlier.at.Truncate(time.Second)):
		case earlier.risk == risk && s.now().Sub(earlier.at) < noticeTime-time.Second:
			s.violate(OneFirst, "%s gets %s %s after %s", member, risk, s.now().Sub(earlier.at), other)
		}
	}
}

// checkOneFirst judges the restart of a member that serves, by what its next pod would suffer.
func (s *workload) checkOneFirst(pod *corev1.Pod, wanted *corev1.PodTemplateSpec, updates bool) {
	harm := ""
	switch {
	case len(s.secrets) > 0 && s.secrets[s.shown].data == badSecret:
		harm = "data with which no server starts"
	case !updates:
	case wanted.Spec.Containers[0].Image == badImage:
		harm = "an image that does not exist"
	default:
		harm = sickness(wanted.Labels, &wanted.Spec)
	}
	s.expose(pod.Name, exposure{harm: harm, edit: describe(&wanted.Spec)})
}

// expose fails if the same harm has reached another member, which has not recovered.
func (s *workload) expose(member string, now exposure) {
	for _, other := range slices.Sorted(maps.Keys(s.exposed)) {
		earlier := s.exposed[other]
		switch {
		case other == member || now.harm == "" || earlier.harm != now.harm:
		case !s.wanted(other) && !live(s.pods.items[other]):
		case !s.keepsList() && !s.served[other], s.keepsList() && s.peerOf(other) == nil:
		case s.excused(UnseenIllness, earlier.inPlace && ready(s.pods.cached.items[other])):
		case s.excused(NoQuorum, s.longWithoutQuorum() && !s.showsHarm(member, now.harm)):
		case s.excused(FailedProbe, s.failsByAllAccounts(member)):
		// It is the first to try another edit, which may be what mends it.
		case s.excused(FailedProbe, s.failedItsProbe(member) && !now.inPlace && now.edit != earlier.edit):
		default:
			s.violate(OneFirst, "%s is given %s, which has broken %s", member, now.harm, other)
		}
	}
	now.at = s.now()
	s.exposed[member] = now
}

// showsHarm reports whether the driver gets an answer from a member, and from none of those that a harm has reached.
func (s *workload) showsHarm(member, harm string) bool {
	for other, earlier := range s.exposed {
		if earlier.harm == harm && s.answers(other) {
			return false
		}
	}
	return s.answers(member)
}

func (s *workload) answers(member string) bool {
	if s.probe.given == nil {
		return false
	}
	report, asked := s.probe.given.Reports[member]
	return asked && !report.Silent
}

// recovered ends a member's exposure, once its server works.
func (s *workload) recovered(member string) { delete(s.exposed, member) }
