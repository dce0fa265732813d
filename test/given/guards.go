package given

import (
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// StatefulSet is [Set] as a StatefulSet under OnDelete, after the given edits.
func StatefulSet(name string, replicas int32, edits ...Edit) *appsv1.StatefulSet {
	set := Set(name, replicas)
	set.Spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	statefulSet := &appsv1.StatefulSet{TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}}
	store(statefulSet, set)
	EditStatefulSet(statefulSet, edits...)
	return statefulSet
}

// EditStatefulSet makes a set's edits on a StatefulSet.
func EditStatefulSet(statefulSet *appsv1.StatefulSet, edits ...Edit) {
	spec := &statefulSet.Spec
	set := &v1alpha1.QuorumSet{ObjectMeta: statefulSet.ObjectMeta, Spec: v1alpha1.QuorumSetSpec{
		Replicas:             spec.Replicas,
		Selector:             spec.Selector,
		Template:             spec.Template,
		VolumeClaimTemplates: spec.VolumeClaimTemplates,
		ServiceName:          spec.ServiceName,
		PodManagementPolicy:  spec.PodManagementPolicy,
		UpdateStrategy:       spec.UpdateStrategy,
		MinReadySeconds:      spec.MinReadySeconds,
		Ordinals:             spec.Ordinals,
	}}
	All(edits...)(set)
	store(statefulSet, set)
}

func store(statefulSet *appsv1.StatefulSet, set *v1alpha1.QuorumSet) {
	to, from := &statefulSet.Spec, &set.Spec
	statefulSet.ObjectMeta = set.ObjectMeta
	to.Replicas = from.Replicas
	to.Selector = from.Selector
	to.Template = from.Template
	to.VolumeClaimTemplates = from.VolumeClaimTemplates
	to.ServiceName = from.ServiceName
	to.PodManagementPolicy = from.PodManagementPolicy
	to.UpdateStrategy = from.UpdateStrategy
	to.MinReadySeconds = from.MinReadySeconds
	to.Ordinals = from.Ordinals
}

// Strategy replaces the update strategy.
func Strategy(kind appsv1.StatefulSetUpdateStrategyType) Edit {
	return func(set *v1alpha1.QuorumSet) { set.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: kind} }
}

// Guard is a guard over the named StatefulSets, or with none over its namesake.
func Guard(name string, statefulSets ...string) *v1alpha1.QuorumGuard {
	return &v1alpha1.QuorumGuard{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: v1alpha1.QuorumGuardKind.Kind},
		ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.QuorumGuardSpec{StatefulSets: statefulSets},
	}
}
