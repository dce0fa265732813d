// Package chaos disrupts a real system at random while Quorate keeps it, and checks
// that no voluntary disruption costs it its quorum.
package chaos

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/test/framework"
)

var (
	// Lasts is how long a run is to take.
	Lasts = flag.Duration("chaos", 3*time.Minute, "how long TestChaos disrupts its system")
	kind  = flag.String("kind", "QuorumSet", "what keeps the system in TestChaos: QuorumSet or QuorumGuard")
)

// Guarded reports whether the system is to be a StatefulSet under a guard.
func Guarded(t testing.TB) bool {
	if *kind != "QuorumSet" && *kind != "QuorumGuard" {
		t.Helper()
		t.Fatalf("there is no kind %q; choose QuorumSet or QuorumGuard", *kind)
	}
	return *kind == "QuorumGuard"
}

// System is what is disrupted. Its pods have the label app=Name.
type System struct {
	Name string
	// Workload is the QuorumSet or the StatefulSet, as kubectl names it.
	Workload string
	// Scales is set if its size may change between three and five.
	Scales bool
	// PeerTimeout is how long the system takes to notice that a member is cut off, if that is more than a few seconds.
	PeerTimeout time.Duration
	// Voters names the members that a quorum is counted from. If it is nil, they are the pods at the start.
	Voters func(context.Context) ([]string, error)
}

// Chaos is a system, and two replicas of the controller that keep it.
type Chaos struct {
	*framework.Env
	System
	// Size is the number of members that was last asked for.
	Size int

	replicas *replicas
	oracle   *oracle
	edits    int
	// refused has the plain deletes that Quorate refused.
	refused moments
	// deleted is set once a plain delete has been admitted.
	deleted atomic.Bool
}

// Start needs Quorate to be installed, and any controller of the test's own to have stopped.
func Start(e *framework.Env, system System) *Chaos {
	installed := &replicas{Env: e}
	return &Chaos{Env: e, System: system, Size: 3, replicas: installed, oracle: startOracle(e, system, installed)}
}

// Run makes rollouts, drains, plain deletes and changes of size all at once, and beside them the given faults in turn.
func (c *Chaos) Run(lasts time.Duration, faults ...Fault) {
	ctx, cancel := context.WithTimeout(c.T.Context(), lasts)
	defer cancel()
	const deletes = "pairs of plain deletes"
	var actors sync.WaitGroup
	judged := c.oracle.count()
	// An act runs between once and three times its interval after the last of its kind has ended.
	repeat := func(what string, interval time.Duration, act func(round int) error) {
		actors.Go(func() {
			done, failed := 0, 0
			wait.JitterUntilWithContext(ctx, func(context.Context) {
				done++
				if act(done) != nil {
					failed++
				}
			}, interval, 2, true)
			c.T.Logf("%d %s, of which %d did not go through", done, what, failed)
			// Members that are slow to start, and have faults too, may leave no moment at which a delete can be admitted.
			// It is then enough that one was admitted in an earlier run.
			excused := what == deletes && c.deleted.Load()
			if failed == done && !excused {
				c.T.Errorf("no %s went through", what)
			}
		})
	}
	repeat("rollouts", 30*time.Second, func(int) error {
		c.edits++
		return c.patch(`{"op":"add","path":"/spec/template/spec/containers/0/envFrom",`+
			`"value":[{"configMapRef":{"name":"edit-%d","optional":true}}]}`, c.edits)
	})
	if c.Scales {
		repeat("changes of size", 30*time.Second, func(int) error {
			// This picks one of the two other sizes from three to five.
			c.Size = 3 + (c.Size+1+rand.IntN(2))%3
			return c.patch(`{"op":"add","path":"/spec/replicas","value":%d}`, c.Size)
		})
	}
	nodes := strings.Fields(c.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}"))
	repeat("drains", 10*time.Second, func(int) error { return c.drain(nodes[rand.IntN(len(nodes))]) })
	repeat(deletes, 10*time.Second, func(int) error { return c.deleteTwo() })
	made := map[string]int{}
	repeat("faults", 10*time.Second, func(round int) error {
		fault := faults[(round-1)%len(faults)]
		err := fault.make(ctx, c)
		if err == nil {
			made[fault.name]++
		} else {
			c.T.Logf("no %s: %v", fault.name, err)
		}
		return err
	})
	actors.Wait()
	c.T.Logf("the faults were %v; %s", made, c.oracle)
	if c.oracle.count() == judged {
		c.T.Error("no pod was taken away, so that shows nothing")
	}
}

// deleteTwo asks for two members at once, whatever else is going on. It fails if neither delete is admitted.
func (c *Chaos) deleteTwo() error {
	up := c.shuffledUp()
	var deleting sync.WaitGroup
	var admitted atomic.Bool
	for _, pod := range up[:min(2, len(up))] {
		deleting.Go(func() {
			request := c.Kube.CoreV1().RESTClient().Delete().Namespace(pod.Namespace).Resource("pods").Name(pod.Name)
			err := request.MaxRetries(0).Do(c.T.Context()).Error()
			switch {
			case err == nil:
				admitted.Store(true)
				c.deleted.Store(true)
			case apierrors.IsTooManyRequests(err):
				c.refused.add(pod.Name)
			case !apierrors.IsNotFound(err):
				c.T.Errorf("the delete of %s gave %v", pod.Name, err)
			}
		})
	}
	deleting.Wait()
	return framework.Unless(admitted.Load(), "no delete was admitted")
}

// drain leaves Quorate's own pods, so that one replica is up while the other has a fault.
func (c *Chaos) drain(node string) error {
	_, err := c.TryKubectl("", "drain", node, "--pod-selector", "app="+c.Name, "--delete-emptydir-data", "--timeout=1m")
	if _, err := c.TryKubectl("", "uncordon", node); err != nil {
		c.T.Error(err)
	}
	return err
}

func (c *Chaos) patch(operation string, value int) error {
	_, err := c.TryKubectl("", "patch", c.Workload, "--type=json", "-p", "["+fmt.Sprintf(operation, value)+"]")
	return err
}
