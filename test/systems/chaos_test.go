//go:build e2e

package systems

import (
	"flag"
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/internal/chaos"
)

func chaosAsked() (asked bool) {
	flag.Visit(func(f *flag.Flag) { asked = asked || f.Name == "chaos" })
	return asked
}

func TestChaos(t *testing.T) {
	if !chaosAsked() {
		t.Skip("make chaos runs this")
	}
	var r *run
	var rest func()
	system := chaos.System{Name: *only, Workload: "quorumset/" + *only, PeerTimeout: systems[*only].peerTimeout}
	_, charted := charts[*only]
	switch {
	case !chaos.Guarded(t):
		r = start(t, *only)
		rest = func() { r.rest() }
	case !charted:
		example := start(t, *only).guardExample()
		r = example.run
		rest = example.rest
		system.Workload = "statefulset/" + *only
	default:
		release := installRelease(t, *only, 4)
		release.guard()
		r = release.run
		rest = release.rest
		system.Workload = "statefulset/" + *only
	}
	r.controller.Stop()
	r.Kubectl("-n", framework.SystemNamespace, "apply", "-f", framework.Root("manifests", "install.yaml"))
	r.Kubectl("-n", framework.SystemNamespace, "rollout", "status", "deployment", "--timeout", framework.Patience.String())
	r.AwaitGuarded(r.name)
	c := chaos.Start(r.Env, system)
	run := func(what string, lasts time.Duration, faults []chaos.Fault) outcome {
		return r.under(what, func() {
			c.Run(lasts, faults...)
			for n := range int32(3) {
				r.Await(r.name, "has updated another member", func(s *v1alpha1.QuorumSetStatus) bool {
					return s.UpdatedReplicas > n
				})
			}
			rest()
		})
	}
	r.expectNoLoss(run("faults of the controller", *chaos.Lasts/3, chaos.ControllerFaults))
	o := run("faults of members too", *chaos.Lasts*2/3, chaos.AllFaults)
	if !r.asynchronous {
		r.Must(o.lost)
	}
	c.ExpectTimeline()
}
