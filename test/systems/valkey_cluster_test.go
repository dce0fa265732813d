//go:build e2e

package systems

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

var valkeyCluster = system{
	image:        valkeyImage,
	client:       load.NewValkeyCluster,
	user:         "default",
	found:        foundValkeyCluster,
	replies:      "valkey/cluster",
	members:      6,
	shards:       3,
	unmanaged:    true,
	asynchronous: true,
	noPosition:   true,
}

// foundValkeyCluster runs the command that the example gives.
func foundValkeyCluster(r *run) {
	create := []string{"exec", r.name + "-0", "--", "valkey-cli", "--cluster", "create"}
	for ordinal := range r.size() {
		create = append(create, fmt.Sprintf("%s-%d.%s:6379", r.name, ordinal, r.service))
	}
	r.Eventually("the cluster is made", func() error {
		_, err := r.TryKubectl("", append(create, "--cluster-replicas", "1", "--cluster-yes")...)
		return err
	})
}

// deleteLeader is for a system whose leaders hand off before a plain delete too.
func (r *run) deleteLeader() {
	before := r.Pods(r.name)
	leader := r.leaders(r.T.Context())[0]
	o := r.under("the delete of a leader", func() {
		r.Eventually(leader+" is deleted", func() error {
			err := r.Kube.CoreV1().Pods(r.Namespace).Delete(r.T.Context(), leader, metav1.DeleteOptions{})
			r.T.Logf("the delete of %s gave %v", leader, err)
			return err
		})
		if leaders := r.leaders(r.T.Context()); leaders == nil || slices.Contains(leaders, leader) {
			r.T.Errorf("once the delete of %s was admitted, the leaders were %v", leader, leaders)
		}
		r.AwaitReplaced(r.name, framework.Pods{leader: before[leader]})
		r.rest()
	})
	r.expectNoLoss(o)
	r.ExpectRestarted(r.name, before, leader)
}
