//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

// ensemble is the ZooKeeper example, and a client that shares no code with the driver.
type ensemble struct {
	env
	client *load.ZooKeeper
}

func startEnsemble(t *testing.T, size int) ensemble {
	t.Helper()
	e := ensemble{start(t), load.NewZooKeeper(t.Context())}
	e.Kubectl("create", "secret", "generic", "zk-superuser", "--from-literal=username=super",
		"--from-literal=password="+rand.Text())
	edits := strings.NewReplacer("zookeeper:3.8.4", image.ZooKeeper.Name, "replicas: 3", fmt.Sprint("replicas: ", size))
	e.Apply(edits.Replace(e.Read("manifests", "examples", "zookeeper.yaml")))
	e.expectVoters(size)
	return e
}

func (e ensemble) host(member string) string {
	return member + ".zk." + e.Namespace + ".svc.cluster.local."
}

// expectVoters waits for the set to settle, and holds its status against its
// pods and against each server's own list.
func (e ensemble) expectVoters(size int) {
	e.T.Helper()
	var names, want []string
	for _, m := range e.Settled("zk").Status.Members {
		names = append(names, m.Name)
		want = append(want, m.Name+" participant")
	}
	if pods := e.Pods("zk").Names(); len(names) != size || !slices.Equal(names, pods) {
		e.T.Fatalf("status lists %v and the pods are %v, want %d of each", names, pods, size)
	}
	for _, name := range names {
		var got []string
		e.Eventually(name+" gives its list", func() (err error) {
			got, err = e.client.Servers(e.T.Context(), e.host(name))
			return err
		})
		if !slices.Equal(got, want) {
			e.T.Fatalf("%s lists %q, want %q", name, got, want)
		}
	}
}

func (e ensemble) epoch() (epoch int64) {
	e.T.Helper()
	e.Eventually("the leader takes a write", func() (err error) {
		epoch, err = e.client.Epoch(e.T.Context(), e.host(e.Get("zk").Status.Leader))
		return err
	})
	return epoch
}

func TestZooKeeperFollowsScale(t *testing.T) {
	long(t)
	e := startEnsemble(t, 1)
	// Growth skips the ordinals of members that have left, since their claims remain.
	finish := e.write(e.client, "zk", 8)
	for _, size := range []int{3, 5, 3, 5} {
		began := time.Now()
		e.Kubectl("scale", "quorumset/zk", fmt.Sprint("--replicas=", size))
		e.expectVoters(size)
		t.Logf("%v after %s, in epoch %d", e.Pods("zk").Names(), time.Since(began).Round(100*time.Millisecond), e.epoch())
	}
	finish()
}

func TestZooKeeperRolloutCostsOneElection(t *testing.T) {
	long(t)
	e := startEnsemble(t, 3)
	before := e.Pods("zk")
	epoch := e.epoch()
	began := time.Now()
	history := e.Watch("zk")
	finish := e.write(e.client, "zk", 3)
	leader := e.Get("zk").Status.Leader
	e.Edit("zk", given.Image("quorate.local/zookeeper:3.8-r2"))
	e.expectVoters(3)
	t.Logf("recreated %v in %s; %s led", history.Created(), time.Since(began).Round(100*time.Millisecond), leader)
	finish()
	e.ExpectRestarted("zk", before, before.Names()...)
	if elections := e.epoch() - epoch; elections != 1 {
		t.Errorf("the rollout cost %d elections, want 1", elections)
	}
	if created := e.AwaitCreated(history, 3); len(created) != 3 || created[2] != leader {
		t.Errorf("recreated %v, want each once and the leader, %s, last", created, leader)
	}
}
