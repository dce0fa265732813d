package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PlacementSpec says where members live. It adds to the template's own
// scheduling rules, and never overrides them.
type PlacementSpec struct {
	// TopologyKey is the node label that tells failure domains apart. It cannot
	// be changed. Default: topology.kubernetes.io/zone.
	// +optional
	TopologyKey string `json:"topologyKey,omitempty"`

	// Domains lists the failure domains, or racks. One that still has members
	// can be removed only under Managed membership. Default: those found on the nodes that suit the template.
	// +optional
	// +listType=atomic
	Domains []Domain `json:"domains,omitempty"`

	// Hosts keeps members off each other's nodes: always (Required), where
	// possible (Preferred), by evening out their numbers (Spread), or not at all
	// (None). Default: the profile's, else Preferred.
	// +optional
	// +kubebuilder:validation:Enum=Required;Preferred;Spread;None
	Hosts Hosts `json:"hosts,omitempty"`

	// PeerSelector selects the pods that hosts keeps apart. Default: the set's own.
	// +optional
	PeerSelector *metav1.LabelSelector `json:"peerSelector,omitempty"`

	// DedicatedNodes keeps members on nodes that are set aside for them.
	// +optional
	DedicatedNodes DedicatedNodes `json:"dedicatedNodes,omitzero"`

	// ScaleIn chooses who leaves when the set shrinks: the HighestOrdinal, or a
	// member of the FullestDomain, which leaves gaps in the ordinals. Default:
	// FullestDomain under Managed membership, else HighestOrdinal.
	// +optional
	// +kubebuilder:validation:Enum=HighestOrdinal;FullestDomain
	ScaleIn ScaleIn `json:"scaleIn,omitempty"`
	// Rebalance is Manual, the default, or Auto, which needs Managed membership. Under
	// Auto, a healthy set moves members until its domains are even. That DELETES the
	// claims that cannot follow them.
	// +optional
	// +kubebuilder:validation:Enum=Manual;Auto
	Rebalance Rebalance `json:"rebalance,omitempty"`
}

// Domain is one failure domain.
type Domain struct {
	// Name becomes the quorate.dev/domain label of the domain's pods.
	Name string `json:"name"`

	// NodeSelector selects the domain's nodes. Default: those whose topologyKey
	// label is the domain's name.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Tolerations are added to the template's.
	// +optional
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// Resources replace those of the main container.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`
}

// HasResources reports whether the domain replaces the main container's resources.
func (d *Domain) HasResources() bool {
	return len(d.Resources.Requests)+len(d.Resources.Limits)+len(d.Resources.Claims) > 0
}

// DedicatedNodes describes nodes that are labelled and tainted for one purpose.
type DedicatedNodes struct {
	// NodeSelectorTerms are alternatives, of which a member's node must meet
	// one, as well as what the template requires.
	// +optional
	// +listType=atomic
	NodeSelectorTerms []corev1.NodeSelectorTerm `json:"nodeSelectorTerms,omitempty"`

	// Tolerations are added to the template's.
	// +optional
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}

// Hosts is how members are kept off each other's nodes.
type Hosts string

// The ways to keep members apart.
const (
	HostsRequired  Hosts = "Required"
	HostsPreferred Hosts = "Preferred"
	HostsSpread    Hosts = "Spread"
	HostsNone      Hosts = "None"
)

// ScaleIn is how the member to remove is chosen.
type ScaleIn string

// The ways to choose. Under both, members marked for removal go first.
const (
	ScaleInHighestOrdinal ScaleIn = "HighestOrdinal"
	ScaleInFullestDomain  ScaleIn = "FullestDomain"
)

// Rebalance says who moves members to even out the domains.
type Rebalance string

// A move deletes the member's claims if they cannot follow it.
const (
	RebalanceManual Rebalance = "Manual"
	RebalanceAuto   Rebalance = "Auto"
)
