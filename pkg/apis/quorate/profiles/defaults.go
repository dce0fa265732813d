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
	spec.ResourcePolicy = profile.Resources(spec.ResourcePolicy)
	spec.Placement = profile.Placement(spec.Placement)
	if spec.Managed() {
		spec.Placement.ScaleIn = cmp.Or(spec.Placement.ScaleIn, v1alpha1.ScaleInFullestDomain)
	}
	spec.Placement.ScaleIn = cmp.Or(spec.Placement.ScaleIn, v1alpha1.ScaleInHighestOrdinal)
	spec.Rotation.ProgressDeadlineSeconds = cmp.Or(spec.Rotation.ProgressDeadlineSeconds, 600)
	spec.Rotation.OnFailure = cmp.Or(spec.Rotation.OnFailure, v1alpha1.OnFailureRetry)
	spec.Membership = *spec.Membership.DeepCopy()
	defaultDriver(&spec.Membership)
	return &copied
}

func defaultDriver(m *v1alpha1.MembershipSpec) {
	if d := m.Etcd; d != nil {
		d.ClientPort, d.PeerPort = cmp.Or(d.ClientPort, 2379), cmp.Or(d.PeerPort, 2380)
	}
	if d := m.ZooKeeper; d != nil {
		d.ClientPort, d.PeerPort, d.ElectionPort = cmp.Or(d.ClientPort, 2181), cmp.Or(d.PeerPort, 2888), cmp.Or(d.ElectionPort, 3888)
	}
	if d := m.Hooks; d != nil {
		d.TimeoutSeconds = cmp.Or(d.TimeoutSeconds, 10)
	}
}

// Placement fills in those of a placement's fields that shape a pod.
func (p Profile) Placement(own v1alpha1.PlacementSpec) v1alpha1.PlacementSpec {
	own.TopologyKey = cmp.Or(own.TopologyKey, corev1.LabelTopologyZone)
	own.Hosts = cmp.Or(own.Hosts, p.Hosts)
	return own
}

// Resources fills in a resource policy.
func (p Profile) Resources(own v1alpha1.ResourcePolicy) v1alpha1.ResourcePolicy {
	return cmp.Or(own, p.ResourcePolicy, v1alpha1.ResourcesAny)
}
