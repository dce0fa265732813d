//go:build e2e

package systems

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

// TestChart takes a release through its life under a guard, with no change to its strategy or its budget.
// Its parts run in order, and -run can choose among them.
func TestChart(t *testing.T) {
	for name := range strings.SplitSeq(*only, ",") {
		if _, charted := charts[name]; !charted {
			continue
		}
		for _, version := range []int{3, 4} {
			t.Run(fmt.Sprintf("%s/helm%d", name, version), func(t *testing.T) {
				if testing.Short() && version == 3 {
					t.Skip("not in the short suite")
				}
				r := installRelease(t, name, version)
				r.guard()
				for _, part := range []struct {
					name    string
					applies bool
					run     func(release)
				}{
					{"good upgrade", true, release.goodUpgrade},
					{"bad upgrade", true, release.badUpgrade},
					{"two deletes at once", true, func(r release) { r.twoDeletes(r.rest) }},
					{"drain during an upgrade", !testing.Short(), release.drainDuringUpgrade},
					{"five to three", true, release.shrink},
					{"five to three under Managed", !r.unmanaged, release.shrinkManaged},
				} {
					if part.applies && !t.Failed() {
						t.Run(part.name, func(t *testing.T) { part.run(r.in(t)) })
					}
				}
				if !t.Failed() {
					r.uninstall()
				}
			})
		}
	}
}

// helmWaits is false under OnDelete, where Helm takes a StatefulSet for ready whatever its pods run.
func (r release) helmWaits() bool { return r.strategy("type") != "OnDelete" }

func (r release) goodUpgrade() {
	before := r.Pods(r.name)
	o := r.under("a good upgrade", func() {
		r.Must(r.upgrade(r.setNewEnv(), "--wait", "--timeout=10m"))
		if !r.helmWaits() {
			r.Plugin("", "status", r.name, "--watch", "--timeout=10m")
		}
		for name, pod := range r.Pods(r.name) {
			if !framework.Up(pod) {
				r.T.Errorf("the wait has ended, and %s is not up", name)
			}
		}
		r.ExpectRestarted(r.name, before, before.Names()...)
		r.rest()
	})
	if r.helmWaits() && r.strategy("rollingUpdate") == "" {
		// Members then restart in Kubernetes' order, so the leader may not be the last.
		r.expectNoLoss(o)
	} else {
		r.expectSmooth(o)
	}
}

func (r release) badUpgrade() {
	before := r.Pods(r.name)
	r.expectNoLoss(r.under("a bad upgrade", func() {
		if r.helmWaits() {
			// The rollback has as long as the upgrade.
			err := r.upgrade(r.setTag("misspelt"), "--atomic", "--timeout=1m")
			rolledBack := err != nil && strings.Contains(err.Error(), "has been rolled back")
			r.Must(framework.Unless(rolledBack, "the upgrade ended with %v", err))
		} else {
			r.Must(r.upgrade(r.setTag("misspelt")))
			r.Eventually("a member cannot start", func() error {
				waits := r.Kubectl("get", "pods", "-o", "jsonpath={..waiting.reason}")
				return framework.Unless(strings.Contains(waits, "ImagePullBackOff"), "the containers wait for %q", waits)
			})
			r.Must(r.helm("rollback", r.name))
		}
		r.rest()
	}))
	if restarted := before.Restarted(r.Pods(r.name)); len(restarted) != 1 {
		r.T.Errorf("restarted %v, want one member", restarted)
	}
	if images := r.Kubectl("get", "statefulsets,pods", "-o", "jsonpath={..image}"); strings.Contains(images, "misspelt") {
		r.T.Errorf("the images are %s", images)
	}
}

// drainDuringUpgrade asks for a second member while the first is restarting.
func (r release) drainDuringUpgrade() {
	before := r.Pods(r.name)
	r.expectNoLoss(r.under("a drain during an upgrade", func() {
		history := r.Watch(r.name)
		r.Must(r.upgrade(r.setNewEnv()))
		r.Eventually("the rollout has begun", func() error {
			return framework.Unless(history.MostDown() > 0, "no member is down")
		})
		names := before.Names()
		drained := names[slices.IndexFunc(names, history.Up)]
		if err := r.Evict(drained); !apierrors.IsTooManyRequests(err) {
			r.T.Errorf("the eviction of %s gave %v", drained, err)
		}
		r.Drain(before[drained].Spec.NodeName)()
		r.rolled(before)
		r.rest()
	}))
}

// grow adds two members with empty volumes.
func (r release) grow() {
	for claim := range strings.FieldsSeq(r.Kubectl("get", "pvc", "-o", "name")) {
		if v1alpha1.Ordinal(claim) >= 3 {
			r.Kubectl("delete", claim)
		}
	}
	r.Must(r.upgrade(r.setReplicas(5)))
	r.KubectlWait("statefulset/"+r.name, "--for=jsonpath={.status.readyReplicas}=5")
	r.awaitSize(5)
	if r.name == "vault" {
		giveVaultToken(r.run, "quorumguard")
	}
	r.Settled(r.name)
}

// shrink removes a server from the system's list only when status says so.
func (r release) shrink() {
	r.grow()
	if r.name == "nats" {
		r.Eventually("the stream has two of its three replicas on the members that leave", func() error {
			return load.PlaceNATSStream(r.T.Context(), r.hosts(1)[0], "nats-3", "nats-4")
		})
	}
	r.expectShrunk(func() {
		if r.name == "nats" {
			r.expectStreamKept()
		}
		var removed []string
		for range 2 {
			pod := r.awaitRemovalAdvice(removed)
			r.Eventually(pod+" is removed", func() error { return r.chart.remove(r.T.Context(), r.hosts(1)[0], r.login, pod) })
			removed = append(removed, pod)
		}
	})
}

// awaitRemovalAdvice returns the next pod for which status gives the system's own command.
func (r release) awaitRemovalAdvice(removed []string) (pod string) {
	r.Await(r.name, "gives the command that removes a server", func(s *v1alpha1.QuorumSetStatus) bool {
		for _, condition := range s.Conditions {
			found := r.chart.removal.FindStringSubmatch(condition.Message)
			if found != nil && !slices.Contains(removed, found[1]) {
				r.T.Logf("%s is %s, for %s: %s", condition.Type, condition.Status, condition.Reason, condition.Message)
				pod = found[1]
				return true
			}
		}
		return false
	})
	return pod
}

// expectStreamKept waits for the guard to stop before nats-3, which the meta group could spare and the stream cannot.
func (r release) expectStreamKept() {
	why := r.AwaitReason(r.name, v1alpha1.ConditionStalled, v1alpha1.ReasonDataNotKept)
	r.T.Log(why)
	pods := r.Pods(r.name)
	if !framework.Up(pods["nats-3"]) || framework.Up(pods["nats-4"]) || !r.chart.removal.MatchString(why) {
		r.T.Fatalf("the guard has stopped with the pods %v; want it to have removed only nats-4, and to give the command",
			pods.Names())
	}
	r.Eventually("the stream takes a write", func() error { return r.store.Write(r.T.Context(), r.hosts(1)[0], "kept") })
}

func (r release) shrinkManaged() {
	r.grow()
	r.Kubectl("patch", "quorumguard", r.name, "--type=merge", "-p", `{"spec":{"membership":{"mode":"Managed"}}}`)
	r.Settled(r.name)
	r.expectShrunk(func() {})
}

// expectShrunk goes from five members to three under writes, with whatever the user has to do meanwhile.
func (r release) expectShrunk(meanwhile func()) {
	before := r.Pods(r.name)
	o := r.under("five to three", func() {
		r.Must(r.upgrade(r.setReplicas(3)))
		meanwhile()
		r.Eventually("three pods are left", func() error {
			return framework.Unless(len(r.Pods(r.name)) == 3, "there are more")
		})
		r.awaitSize(3)
		r.rest()
	})
	r.Must(o.lost)
	r.ExpectRestarted(r.name, before, r.name+"-3", r.name+"-4")
}

func (r release) uninstall() {
	r.Must(r.helm("uninstall", r.name))
	r.Eventually("no pod and no budget is left", func() error {
		left := r.Kubectl("get", "statefulsets,pods,pdb", "-o", "name")
		return framework.Unless(left == "", "there are %s", left)
	})
	if claims := strings.Fields(r.Kubectl("get", "pvc", "-o", "name")); len(claims) < 3 {
		r.T.Errorf("the claims are %v", claims)
	}
	r.AwaitReason(r.name, v1alpha1.ConditionReady, v1alpha1.ReasonStatefulSetMissing)
}
