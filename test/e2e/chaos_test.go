//go:build e2e

package e2e

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

var chaosLasts = flag.Duration("chaos", time.Minute, "how long TestChaos disrupts etcd")

// mostOrdinals allows for five members, and for some that are on their way out.
const mostOrdinals = 7

func TestChaos(t *testing.T) {
	long(t)
	e := start(t)
	e.suspendControllers()
	replicas := []*cluster.Process{e.spawn("first"), e.spawn("second")}
	e.managedEtcd(given.DeleteClaimsWhenScaled)
	etcd, hosts, history := load.NewEtcd(nil), load.Hosts("etcd", e.Namespace, mostOrdinals), e.Watch("etcd")
	finishWrites, finishAccesses := e.write(etcd, "etcd", mostOrdinals), load.Contend(t.Context(), etcd, hosts)
	watching, stopWatching := context.WithCancel(t.Context())
	var watcher, actors sync.WaitGroup
	watcher.Go(func() { e.watchQuorum(watching, etcd, hosts, history) })
	defer watcher.Wait()
	defer stopWatching()

	storm, cancel := context.WithTimeout(t.Context(), *chaosLasts)
	defer cancel()
	// An act runs between once and three times its interval after the last of its kind has ended.
	repeat := func(what string, interval time.Duration, act func(round int) error) {
		done, failed := 0, 0
		wait.JitterUntilWithContext(storm, func(context.Context) {
			if done++; act(done) != nil {
				failed++
			}
		}, interval, 2, true)
		if t.Logf("%d %s, of which %d did not go through", done, what, failed); failed == done {
			t.Errorf("no %s went through", what)
		}
	}
	patch := func(format string, value int) error {
		_, err := e.TryKubectl("", "patch", "qs/etcd", "--type=json", "-p", fmt.Sprintf(format, value))
		return err
	}
	nodes, size := strings.Fields(e.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}")), 3
	actors.Go(func() {
		repeat("rollouts", 30*time.Second, func(round int) error {
			return patch(`[{"op":"add","path":"/spec/template/spec/containers/0/env","value":[{"name":"EDIT","value":"%d"}]}]`, round)
		})
	})
	actors.Go(func() {
		repeat("changes of size", 30*time.Second, func(int) error {
			size = 3 + (size+1+rand.IntN(2))%3
			return patch(`[{"op":"add","path":"/spec/replicas","value":%d}]`, size)
		})
	})
	actors.Go(func() {
		repeat("drains", 10*time.Second, func(int) error {
			node := nodes[rand.IntN(len(nodes))]
			_, err := e.TryKubectl("", "drain", node, "--delete-emptydir-data", "--timeout=30s")
			if _, err := e.TryKubectl("", "uncordon", node); err != nil {
				t.Error(err)
			}
			return err
		})
	})
	repeat("kills of a controller", 15*time.Second, func(round int) error {
		i := rand.IntN(len(replicas))
		err := replicas[i].Kill()
		replicas[i] = e.spawn(fmt.Sprint("successor-", round))
		return err
	})
	actors.Wait()

	e.expectEtcdAgrees(size)
	e.expectNoOutage(finishWrites())
	accesses := finishAccesses()
	e.Must(load.CheckLinearizable(accesses))
	answered := slices.DeleteFunc(accesses, func(a load.Access) bool { return a.Failed })
	if t.Logf("%d pods were created; %d answered accesses are linearizable", len(history.Created()), len(answered)); len(answered) == 0 {
		t.Error("that shows nothing")
	}
}

// watchQuorum compares etcd's own list of voters with the pods that are up. It
// catches a loss of quorum that a terminating member hides from the clients.
func (e env) watchQuorum(ctx context.Context, etcd load.Etcd, hosts []string, history *framework.History) {
	sizes := map[int]int{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		ctx, cancel := context.WithTimeout(ctx, 300*time.Millisecond)
		defer cancel()
		host := hosts[rand.IntN(len(hosts))]
		voters, err := etcd.Voters(ctx, host)
		up := slices.DeleteFunc(slices.Clone(voters), func(name string) bool { return !history.Up(name) })
		if again, againErr := etcd.Voters(ctx, host); err != nil || againErr != nil || !slices.Equal(voters, again) {
			return
		}
		if sizes[len(voters)]++; 2*len(up) <= len(voters) {
			e.T.Errorf("at %s only %v of the voters %v are up", time.Now().Format(time.StampMilli), up, voters)
		}
	}, 100*time.Millisecond)
	for _, size := range slices.Sorted(maps.Keys(sizes)) {
		e.T.Logf("the quorum of %d voters was checked %d times", size, sizes[size])
	}
}
