package v1alpha1

import (
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
)

// Size is the number of members that the spec asks for.
func (s *QuorumSetSpec) Size() int { return int(ptr.Deref(s.Replicas, 1)) }

// FirstOrdinal is the number of the first member.
func (s *QuorumSetSpec) FirstOrdinal() int {
	return int(ptr.Deref(s.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
}

// RollingUpdate is the spec's rolling update settings, empty if it has none.
func (s *QuorumSetSpec) RollingUpdate() appsv1.RollingUpdateStatefulSetStrategy {
	return ptr.Deref(s.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
}

// Retention is the spec's claim retention policy, empty if it has none.
func (s *QuorumSetSpec) Retention() appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy {
	return ptr.Deref(s.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
}

// AsSet is the set itself, for code that also serves guards.
func (q *QuorumSet) AsSet() *QuorumSet { return q }

// MemberName is the name of the pod with the given ordinal.
func (q *QuorumSet) MemberName(ordinal int) string { return q.Name + "-" + strconv.Itoa(ordinal) }

// ClaimName is the name of a member's claim from the given template.
func (q *QuorumSet) ClaimName(template string, ordinal int) string {
	return template + "-" + q.MemberName(ordinal)
}

// BudgetName is the name of the set's PodDisruptionBudget.
func (q *QuorumSet) BudgetName() string { return q.Name + "-quorate" }

// RosterName is the name of the ConfigMap that holds the set's roster.
func (q *QuorumSet) RosterName() string { return q.Name + "-quorate" }

// ChildMeta is the metadata of an object that the set controls.
func (q *QuorumSet) ChildMeta(name string) metav1.ObjectMeta {
	return childMeta(q, QuorumSetKind, LabelSet, name)
}

func childMeta(owner metav1.Object, kind schema.GroupVersionKind, label, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: owner.GetNamespace(), Labels: map[string]string{label: owner.GetName()},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)},
	}
}

// SplitOrdinal splits the name of a member or claim into its prefix and ordinal.
func SplitOrdinal(name string) (prefix string, ordinal int, ok bool) {
	i := strings.LastIndexByte(name, '-')
	if i < 0 {
		return "", 0, false
	}
	ordinal, err := strconv.Atoi(name[i+1:])
	return name[:i], ordinal, err == nil && strconv.Itoa(ordinal) == name[i+1:]
}

// Ordinal is the number at the end of the name of a member or claim.
func Ordinal(name string) int {
	_, ordinal, _ := SplitOrdinal(name)
	return ordinal
}

// Asked reports whether an object has an annotation that asks for something,
// with any value but "false".
func Asked(object *metav1.ObjectMeta, annotation string) bool {
	value, set := object.Annotations[annotation]
	return set && !strings.EqualFold(value, "false")
}

// StatefulSetNames lists the StatefulSets that the guard covers.
func (g *QuorumGuard) StatefulSetNames() []string {
	if len(g.Spec.StatefulSets) == 0 {
		return []string{g.Name}
	}
	return g.Spec.StatefulSets
}

// ChildMeta is the metadata of an object that the guard controls.
func (g *QuorumGuard) ChildMeta(name string) metav1.ObjectMeta {
	return childMeta(g, QuorumGuardKind, LabelGuard, name)
}

// AsSet is what the guard has in common with a QuorumSet, for code that serves
// both. It shares the guard's memory, and has no template.
func (g *QuorumGuard) AsSet() *QuorumSet {
	spec := &g.Spec
	return &QuorumSet{ObjectMeta: g.ObjectMeta, Status: g.Status.QuorumSetStatus, Spec: QuorumSetSpec{
		Profile:    spec.Profile,
		Version:    spec.Version,
		Disruption: spec.Disruption,
		Rotation:   spec.Rotation,
		Membership: spec.Membership,
		Placement:  PlacementSpec{TopologyKey: spec.Placement.TopologyKey},
	}}
}

// Versions lists the StatefulSets that the guard covers and that exist. Find returns nil for one that does not.
func (g *QuorumGuard) Versions(find func(name string) *appsv1.StatefulSet) (versions []StatefulSetStatus) {
	for _, name := range g.StatefulSetNames() {
		if set := find(name); set != nil {
			versions = append(versions, StatefulSetStatus{Name: name, UID: set.UID, Generation: set.Generation})
		}
	}
	return versions
}

// AsObservedSet is AsSet for whoever reads status. An edit of a StatefulSet gives a guard no
// new generation, so a status from before one has no observed generation here.
func (g *QuorumGuard) AsObservedSet(find func(name string) *appsv1.StatefulSet) *QuorumSet {
	set := g.AsSet()
	ready := meta.FindStatusCondition(g.Status.Conditions, ConditionReady)
	// The status of a spec that is not valid describes an earlier spec's StatefulSets.
	if (ready == nil || ready.Reason != string(ReasonInvalidSpec)) &&
		!slices.Equal(g.Versions(find), g.Status.StatefulSets) {
		set.Status.ObservedGeneration = 0
	}
	return set
}
