package simulation

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

func (w *world) set() *v1alpha1.QuorumSet { return w.sets.items[name] }

func (w *world) managed() bool {
	return w.driven() && w.set().Spec.Membership.Mode == v1alpha1.MembershipManaged
}

func (w *world) addSet() {
	set := given.Set(name, pick[int32](w, 1, 2, 3, 3, 3, 4, 5, 5, 6))
	set.Namespace = namespace
	spec := &set.Spec
	spec.PodManagementPolicy, spec.MinReadySeconds = pick(w, appsv1.ParallelPodManagement, appsv1.OrderedReadyPodManagement), pick[int32](w, 0, 0, 0, 2)
	spec.Disruption = v1alpha1.DisruptionSpec{Policy: pick(w, v1alpha1.PolicyQuorum, v1alpha1.PolicyDomain, v1alpha1.PolicyOneAtATime)}
	spec.Placement = v1alpha1.PlacementSpec{ScaleIn: pick(w, v1alpha1.ScaleInHighestOrdinal, v1alpha1.ScaleInFullestDomain)}
	spec.Rotation = v1alpha1.RotationSpec{InPlaceImages: pick(w, nil, []string{"main"})}
	spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenScaled: pick(w, appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType),
	}
	mode := pick(w, "", "", "", v1alpha1.MembershipStatic, v1alpha1.MembershipManaged, v1alpha1.MembershipManaged)
	if mode != "" {
		spec.Disruption.Policy, spec.Membership = v1alpha1.PolicyQuorum, v1alpha1.MembershipSpec{Mode: mode, Etcd: &v1alpha1.EtcdDriver{}}
	}
	spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Mi")}
	w.fewestAsked = spec.Size()
	w.sets.add(set)
	w.note("a set", fmt.Sprint("of ", spec.Size()), string(spec.Disruption.Policy), string(mode), string(spec.Placement.ScaleIn), string(spec.Retention().WhenScaled))
}

// variable is the value of one of the main container's variables.
func variable(spec *corev1.PodSpec, name string) string {
	env := spec.Containers[0].Env
	switch i := slices.IndexFunc(env, func(v corev1.EnvVar) bool { return v.Name == name }); {
	case i < 0:
		return ""
	case env[i].ValueFrom != nil:
		return missingValue
	default:
		return env[i].Value
	}
}

func describe(spec *corev1.PodSpec) string {
	main := spec.Containers[0]
	return fmt.Sprintf("env=%s image=%s memory=%s", variable(spec, edited), main.Image, main.Resources.Requests.Memory())
}

func (w *world) edit(change func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container)) {
	set := w.sets.edit(name, func(set *v1alpha1.QuorumSet) {
		set.Generation++
		change(&set.Spec, &set.Spec.Template.Spec.Containers[0])
	})
	w.fewestAsked = min(w.fewestAsked, set.Spec.Size())
	w.note("edit", fmt.Sprint("replicas=", set.Spec.Size()), describe(&set.Spec.Template.Spec))
}

func (w *world) setEnv(v corev1.EnvVar) {
	v.Name = edited
	w.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Env = []corev1.EnvVar{v} })
}

func (w *world) editEnv() { w.setEnv(corev1.EnvVar{Value: pick(w, "1", "2", "3")}) }

func (w *world) editImage() {
	w.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Image = pick(w, "db:1", "db:2", "db:3") })
}

// editQuietly makes a change that needs no restart.
func (w *world) editQuietly() {
	w.edit(func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container) {
		switch w.rng.IntN(3) {
		case 0:
			spec.Template.Labels["edit"] = fmt.Sprint(w.version)
		case 1:
			spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(w.version))
		default:
			main.Resources.Requests[corev1.ResourceMemory] = resource.MustParse(fmt.Sprint(w.version, "Mi"))
		}
	})
}

func (w *world) breakTemplate() {
	switch w.rng.IntN(3) {
	case 0:
		w.setEnv(corev1.EnvVar{Value: refusedValue})
	case 1:
		w.setEnv(corev1.EnvVar{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: "absent"}, Key: "key"}}})
	default:
		w.edit(func(_ *v1alpha1.QuorumSetSpec, main *corev1.Container) { main.Image = badImage })
	}
}

// scale leaves Static membership alone, where the system's list is the user's to change.
func (w *world) scale() {
	if !w.driven() || w.managed() {
		w.edit(func(spec *v1alpha1.QuorumSetSpec, _ *corev1.Container) {
			spec.Replicas = new(pick[int32](w, 1, 2, 3, 3, 4, 5, 5, 7))
		})
	}
}
