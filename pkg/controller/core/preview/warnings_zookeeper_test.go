package preview_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

func TestWarnsOfZooKeeperIDsAbove255(t *testing.T) {
	from := func(start int32) given.Edit {
		return func(set *v1alpha1.QuorumSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: start} }
	}
	set := given.Set("zk", 3)
	set.Spec.Membership.ZooKeeper = &v1alpha1.ZooKeeperDriver{}
	expectWarning(t, "ZooKeeper's ids end at 255", set, map[string]warningCase{
		"255 members":    {given.Replicas(255), false},
		"256 members":    {given.Replicas(256), true},
		"three from 252": {from(252), false},
		"three from 253": {from(253), true},
		"none from 300":  {given.All(from(300), given.Replicas(0)), false},
		"another system": {given.All(from(300), func(set *v1alpha1.QuorumSet) {
			set.Spec.Membership.ZooKeeper = nil
		}), false},
	})
}
