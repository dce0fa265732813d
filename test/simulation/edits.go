package simulation

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

const (
	// edited is the variable that edits change. Two of its values break a pod.
	edited                     = "EDIT"
	refusedValue, missingValue = "refused", "missing"
	badImage                   = "bad"
)

// variable is the value of one of the main container's variables.
func variable(spec *corev1.PodSpec, name string) string {
	env := spec.Containers[0].Env
	i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name })
	switch {
	case i < 0:
		return ""
	case env[i].ValueFrom != nil:
		return missingValue
	default:
		return env[i].Value
	}
}

// broken reports whether the checks before a restart can tell that a pod would not start.
func broken(spec *corev1.PodSpec) bool {
	value := variable(spec, edited)
	return value == refusedValue || value == missingValue
}

func describe(spec *corev1.PodSpec) string {
	main := spec.Containers[0]
	memory := main.Resources.Requests.Memory().String()
	cpu := main.Resources.Requests.Cpu().String()
	return "env=" + variable(spec, edited) + " image=" + main.Image + " memory=" + memory + " cpu=" + cpu
}

func (s *workload) edit(change func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container)) {
	s.history = append(s.history, s.set().Spec)
	s.canaries = nil
	apply := func(set *v1alpha1.QuorumSet) {
		set.Generation++
		change(&set.Spec, &set.Spec.Template.Spec.Containers[0])
	}
	if s.guarded() {
		s.values = clone(s.values)
		apply(s.values)
		s.upgrade()
	} else {
		s.sets.edit(s.name, apply)
	}
	spec := &s.set().Spec
	s.keep(func(s *workload) { s.applyPlain(spec) })
	s.wasStopped = s.wasStopped || spec.Size() == 0
	if spec.Size() > 0 {
		s.fewestAsked = min(s.fewestAsked, spec.Size())
	}
	s.unguarded = s.unguarded || spec.Size() == 0
	s.note("edit", s.name, fmt.Sprint("replicas=", spec.Size()), string(spec.Membership.Mode),
		describe(&spec.Template.Spec), spec.Template.Labels[editedLabel], string(spec.UpdateStrategy.Type))
}

func (s *workload) setEnv(v corev1.EnvVar) {
	v.Name = edited
	s.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Env = []corev1.EnvVar{v} })
}

func (s *workload) editEnv() { s.setEnv(corev1.EnvVar{Value: pick(s.world, "1", "2", "3")}) }

func (s *workload) editImage() {
	s.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) {
		main.Image = pick(s.world, "db:1", "db:2", "db:3")
	})
}

// editQuietly makes a change that needs no restart.
func (s *workload) editQuietly() {
	s.edit(func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container) {
		switch s.rng.IntN(3) {
		case 0:
			spec.Template.Labels[fmt.Sprint("added-", len(spec.Template.Labels))] = "yes"
		case 1:
			spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(s.version))
		default:
			main.Resources.Requests[corev1.ResourceMemory] = resource.MustParse(fmt.Sprint(s.version, "Mi"))
		}
		spec.RevisionHistoryLimit = new(int32(0))
	})
}

func (s *workload) breakTemplate() {
	switch s.rng.IntN(3) {
	case 0:
		s.setEnv(corev1.EnvVar{Value: refusedValue})
	case 1:
		s.setEnv(corev1.EnvVar{ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: "absent"},
				Key:                  "key",
			},
		}})
	default:
		s.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Image = badImage })
	}
}

func (s *workload) editStrategy() {
	s.note("partition or OnDelete")
	s.edit(func(spec *v1alpha1.QuorumSetSpec, _ *corev1.Container) {
		rolling := appsv1.StatefulSetUpdateStrategy{}
		if s.guarded() && !s.bare && s.chance(50) {
			rolling = onlyTheType
		}
		spec.UpdateStrategy = pick(s.world, rolling,
			appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			appsv1.StatefulSetUpdateStrategy{
				RollingUpdate: &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(pick[int32](s.world, 1, 2, 9))},
			})
	})
}

func (s *workload) resize(replicas int32, mode v1alpha1.MembershipMode) {
	s.edit(func(spec *v1alpha1.QuorumSetSpec, _ *corev1.Container) {
		spec.Replicas = &replicas
		spec.Membership.Mode = mode
		if mode != v1alpha1.MembershipManaged {
			spec.Membership.ReplaceAfter = ""
		}
		s.allowRebuilding(spec)
	})
}

// scale leaves alone a Static system that has yet to be founded, since its list is
// then the user's to get right.
func (s *workload) scale() {
	if s.mode != v1alpha1.MembershipStatic || s.founded || s.listless {
		s.resize(pick[int32](s.world, 1, 2, 3, 3, 4, 5, 5, 7), s.mode)
	}
}

// toggleStop scales to zero and keeps the members, as the manual says to, or undoes that.
func (s *workload) toggleStop() {
	switch {
	case s.set().Spec.Size() == 0:
		s.revert()
	case s.driven():
		s.note("the set is stopped")
		s.resize(0, v1alpha1.MembershipStatic)
	default:
		s.resize(0, "")
	}
}

// revert takes the last edit back.
func (s *workload) revert() {
	if len(s.history) > 0 {
		s.note("an edit is reverted")
		earlier := s.history[len(s.history)-1]
		s.edit(func(spec *v1alpha1.QuorumSetSpec, _ *corev1.Container) { *spec = *earlier.DeepCopy() })
	}
}

func paused(set *v1alpha1.QuorumSet) bool {
	return set.Annotations[v1alpha1.AnnotationPaused] == "true"
}

func (s *workload) togglePause() {
	s.annotate(v1alpha1.AnnotationPaused, fmt.Sprint(!paused(s.set())))
	s.note("pause", s.name, fmt.Sprint(paused(s.set())))
}

func (s *workload) ask(what, annotation string) {
	s.withPod(func(pod *corev1.Pod) {
		s.note(what, pod.Name)
		if annotation == v1alpha1.AnnotationForce && pod.Spec.NodeName == "" {
			delete(s.hostsSeen, pod.Name) // That is how a user gives up on the node that has a member's data.
		}
		if annotation != v1alpha1.AnnotationReplace {
			s.keep(onPod(pod.Name, func(s *workload, pod *corev1.Pod) { s.takeUnasked(pod, "a user deletes") }))
		}
		s.replaced[pod.Name] = s.replaced[pod.Name] || annotation == v1alpha1.AnnotationReplace
		s.pods.edit(pod.Name, func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, annotation, "true") })
	})
}

func (s *workload) askRestart() { s.ask("a restart is asked for", v1alpha1.AnnotationRestart) }

func (s *workload) askForce() { s.ask("force is asked for", v1alpha1.AnnotationForce) }

func (s *workload) askReplacement() {
	if s.managed() {
		s.ask("a replacement is asked for", v1alpha1.AnnotationReplace)
	}
}
