package valkey

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

const clusterProfile = "valkey-cluster"

// ClusterFamily is the catalogue's entry for cluster mode. That has the same images, so [Family] recognises it.
var ClusterFamily = system.Family{
	Profiles: []system.Profile{{
		Name: clusterProfile, Policy: v1alpha1.PolicyOneAtATime,
		// A node that has lost its nodes.conf is a new one, which the cluster does not know.
		Data:   system.DataNotCopied,
		Driver: v1alpha1.MembershipSpec{ValkeyCluster: &v1alpha1.ValkeyClusterDriver{}},
		Remove: "move away any slots of " + system.MemberName + ", and give its node ID to valkey-cli --cluster del-node",
		NotTogether: "the nodes of a cluster know each other by address, and find no peer once all have new ones; " +
			"suspend Quorate, delete the pods, and run CLUSTER MEET if they stay apart",
	}},
	Products:    []system.Product{{Name: "Valkey Cluster", Port: 6379, DataPath: "/data"}},
	Profile:     clusterProfile,
	Replication: system.Shards,
	Connect:     connectCluster,
	Validate:    validateCluster,
}

func validateCluster(m *v1alpha1.MembershipSpec, path *field.Path) field.ErrorList {
	if m.ValkeyCluster == nil || m.Mode != v1alpha1.MembershipManaged {
		return nil
	}
	return field.ErrorList{
		field.Invalid(path.Child("mode"), m.Mode, "Quorate moves no slots, so it cannot add or remove a node; use Static"),
	}
}
