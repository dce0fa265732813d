//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"testing"
	"text/tabwriter"
	"time"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

// BenchmarkDay2 makes the same changes to the demo's etcd, as a StatefulSet, and with the
// driver as a QuorumSet and under a guard. Leadership starts on each member in turn.
func BenchmarkDay2(b *testing.B) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCHANGE\tKIND\tRESTARTS\tRAFT TERMS\tLONGEST GAP\tSECONDS")
	rollouts := map[string]float64{}
	for _, kind := range []string{"statefulset", "quorumset", "quorumguard"} {
		d := day2{env{framework.New(b, local)}, kind}
		d.runningStatefulSet()
		switch kind {
		case "quorumguard":
			d.guardEtcd()
		case "quorumset":
			d.Kubectl("annotate", "statefulset/etcd", "quorate.dev/spec={profile: etcd, membership: {etcd: {}}}")
			d.Plugin("", "adopt", "etcd", "--yes")
		}
		row := func(change string, do func()) float64 {
			d.settle()
			before := d.Pods("etcd")
			term := d.term()
			finish := d.write(load.NewEtcd(nil), "etcd", 3)
			began := time.Now()
			do()
			seconds := time.Since(began).Seconds()
			gap := finish().Round(time.Millisecond)
			restarts := len(before.Restarted(d.Pods("etcd")))
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%.1f\n", change, kind, restarts, d.term()-term, gap, seconds)
			return seconds
		}
		row("a label", func() { d.change("metadata/labels/edit", `"1"`); d.settle() })
		row("more memory", func() { d.change("spec/containers/0/resources/limits/memory", `"1Gi"`); d.settle() })
		for i := range 3 {
			d.lead(i)
			rollouts[kind] += row(fmt.Sprintf("env, led by etcd-%d", i), func() { d.changeEnv(i); d.settle() })
		}
		row("env during a drain", func() {
			last := framework.Pods{"etcd-2": d.Pods("etcd")["etcd-2"]}
			d.changeDuringDrain(func() { d.changeEnv(3) }, func() {
				if kind == "statefulset" {
					d.AwaitReplaced("etcd", last)
				} else {
					d.KubectlWait(kind+"/etcd", "--for=condition=Degraded")
				}
			}, d.settle)
		})
		d.Kubectl("delete", d.workload(), "etcd", "--cascade=foreground")
	}
	_ = table.Flush()
	b.ReportMetric(rollouts["quorumset"]/rollouts["statefulset"], "rollout-time/statefulset")
	b.ReportMetric(rollouts["quorumguard"]/rollouts["statefulset"], "guarded-rollout-time/statefulset")
}
