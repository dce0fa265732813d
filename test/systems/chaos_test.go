//go:build e2e

package systems

import (
	"flag"
	"testing"

	"quorate.dev/quorate/test/internal/chaos"
)

func TestChaos(t *testing.T) {
	asked := false
	if flag.Visit(func(f *flag.Flag) { asked = asked || f.Name == "chaos" }); !asked {
		t.Skip("make chaos runs this")
	}
	var r *run
	system := chaos.System{Name: *only, Workload: "quorumset/" + *only}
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
	r.expectNoLoss(r.under("faults of the controller", func() { c.Run(*chaos.Lasts/3, chaos.ControllerFaults...) }))
	r.Must(r.under("faults of members too", func() {
		c.Run(*chaos.Lasts*2/3, chaos.AllFaults...)
		r.rest()
	}).lost)
}
