package profiles

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Defaulted is a shallow copy of a set with Quorate's own fields filled in.
// Explicit fields win over the profile.
func Defaulted(set *v1alpha1.QuorumSet) *v1alpha1.QuorumSet {
	copied := *set
	spec, profile := &copied.Spec, Of(set.Spec.Profile)
	spec.Disruption.Policy = cmp.Or(spec.Disruption.Policy, profile.Policy)
	spec.Disruption.WhenNoneSpare = cmp.Or(spec.Disruption.WhenNoneSpare, profile.WhenNoneSpare)
	spec.Placement = profile.Placement(spec.Placement)
	spec.Placement.ScaleIn = cmp.Or(spec.Placement.ScaleIn, v1alpha1.ScaleInHighestOrdinal)
	spec.Rotation.ProgressDeadlineSeconds = cmp.Or(spec.Rotation.ProgressDeadlineSeconds, 600)
	spec.Rotation.OnFailure = cmp.Or(spec.Rotation.OnFailure, v1alpha1.OnFailureRetry)
	return &copied
}

// Placement fills in those of a placement's fields that shape a pod.
func (p Profile) Placement(own v1alpha1.PlacementSpec) v1alpha1.PlacementSpec {
	own.TopologyKey = cmp.Or(own.TopologyKey, corev1.LabelTopologyZone)
	own.Hosts = cmp.Or(own.Hosts, p.Hosts)
	return own
}
