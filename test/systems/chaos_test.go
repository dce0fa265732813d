//go:build e2e

package systems

import (
	"flag"
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/internal/chaos"
)

func TestChaos(t *testing.T) {
	asked := false
	if flag.Visit(func(f *flag.Flag) { asked = asked || f.Name == "chaos" }); !asked {
		t.Skip("make chaos runs this")
	}
	var r *run
	system := chaos.System{Name: *only, Workload: "quorumset/" + *only, PeerTimeout: systems[*only].peerTimeout}
	switch {
	case !chaos.Guarded(t):
		r = start(t, *only)
	case charts[*only] == "":
		t.Fatalf("there is no chart of %s to guard; choose etcd, nats or vault", *only)
	default:
		r = newRun(t, *only)
		r.service, system.Workload = charts[*only], "statefulset/"+*only
		r.installChart()
		r.guardChart()
	}
	r.controller.Stop()
	c := chaos.Start(r.Env, system)
	run := func(what string, lasts time.Duration, faults []chaos.Fault) outcome {
		return r.under(what, func() {
			c.Run(lasts, faults...)
			for n := range int32(3) {
				r.Await(r.name, "has updated another member", func(s *v1alpha1.QuorumSetStatus) bool { return s.UpdatedReplicas > n })
			}
			r.rest()
		})
	}
	r.expectNoLoss(run("faults of the controller", *chaos.Lasts/3, chaos.ControllerFaults))
	if o := run("faults of members too", *chaos.Lasts*2/3, chaos.AllFaults); !r.asynchronous {
		r.Must(o.lost)
	}
}
