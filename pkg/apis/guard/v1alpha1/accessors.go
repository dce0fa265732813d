package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	quorate "quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// StatefulSetNames lists the StatefulSets that the guard covers.
func (g *QuorumGuard) StatefulSetNames() []string {
	if len(g.Spec.StatefulSets) == 0 {
		return []string{g.Name}
	}
	return g.Spec.StatefulSets
}

// ChildMeta is the metadata of an object that the guard controls.
func (g *QuorumGuard) ChildMeta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:            name,
		Namespace:       g.Namespace,
		Labels:          map[string]string{LabelGuard: g.Name},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(g, QuorumGuardKind)},
	}
}

// AsSet is what the guard has in common with a QuorumSet, for code that serves
// both. It shares the guard's memory, and has no template.
func (g *QuorumGuard) AsSet() *quorate.QuorumSet {
	spec := &g.Spec
	return &quorate.QuorumSet{ObjectMeta: g.ObjectMeta, Status: g.Status.QuorumSetStatus, Spec: quorate.QuorumSetSpec{
		Profile: spec.Profile, Version: spec.Version, Disruption: spec.Disruption, Rotation: spec.Rotation, Membership: spec.Membership,
		Placement: quorate.PlacementSpec{TopologyKey: spec.Placement.TopologyKey},
	}}
}
