//go:build e2e

package e2e

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

const leaseDuration = 15 * time.Second

// suspendControllers stops the installed controllers until the test ends.
func (e env) suspendControllers() {
	e.Kubectl("-n", systemNamespace, "scale", deployment, "--replicas=0")
	e.T.Cleanup(func() { e.Must(install(context.WithoutCancel(e.T.Context()), local)) })
	e.Eventually("the controllers have stopped", func() error {
		pods := e.Kubectl("-n", systemNamespace, "get", "pods", "-o", "name")
		return framework.Unless(pods == "", "there are still %s", pods)
	})
}

func (e env) leaseHolder() string {
	lease, err := e.Kube.CoordinationV1().Leases(e.Namespace).Get(e.T.Context(), controller.Name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

// spawn runs a replica as a process, which unlike a pod can be killed and frozen.
func (e env) spawn(name string) *cluster.Process {
	process, err := local.Start(e.Namespace+"-"+name, image.ControllerBinary(framework.Root()),
		"--leader-elect-resource-namespace", e.Namespace)
	e.Must(err)
	e.T.Cleanup(func() { _ = process.Kill() }) // It may have ended by itself.
	e.Eventually(name+" is in the election", func() error {
		log, err := os.ReadFile(process.LogPath)
		campaigns := strings.Contains(strings.ToLower(string(log)), "attempting to acquire")
		return framework.Unless(campaigns, "its log is %s %v", log, err)
	})
	return process
}

func TestStandbyFinishesARollout(t *testing.T) {
	long(t)
	start(t).suspendControllers()
	for name, test := range map[string]struct {
		signal syscall.Signal
		within time.Duration
	}{
		"of a leader that stops":     {syscall.SIGTERM, leaseDuration / 2},
		"of a leader that is killed": {syscall.SIGKILL, 2 * leaseDuration},
		"of a leader that is frozen": {syscall.SIGSTOP, 2 * leaseDuration},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			leader := e.spawn("leader")
			before := e.managedEtcd()
			holder := e.leaseHolder()
			e.spawn("standby")
			history := e.Watch("etcd")
			finish := e.write(load.NewEtcd(nil), "etcd", 3)
			e.Edit("etcd", given.Env("1"))
			e.Eventually("the rollout has begun", func() error {
				return framework.Unless(history.MostDown() > 0, "no member is down")
			})

			began := time.Now()
			e.Must(leader.Signal(test.signal))
			e.Eventually("the standby leads", func() error {
				now := e.leaseHolder()
				return framework.Unless(now != "" && now != holder, "it does not")
			})
			took := time.Since(began).Round(10 * time.Millisecond)
			t.Logf("the standby took over after %s", took)
			if took > test.within {
				t.Errorf("that is over %s", test.within)
			}
			if test.signal == syscall.SIGSTOP {
				// It thaws with caches in which a second member could go.
				e.AwaitCreated(history, 1)
				e.Must(leader.Signal(syscall.SIGCONT))
				if leader.Wait() == nil {
					t.Error("the deposed leader ended with no error")
				}
			}
			e.Settled("etcd")
			e.expectNoOutage(finish())
			e.ExpectRestarted("etcd", before, before.Names()...)
			e.expectOneDownAtMost(history)
			if len(e.AwaitCreated(history, 3)) != 3 {
				t.Errorf("created %v", history.Created())
			}
		})
	}
}
