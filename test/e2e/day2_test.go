//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

// BenchmarkDay2 makes the same changes to the same etcd, as a StatefulSet, and with the
// driver as a QuorumSet and under a guard. Leadership starts on each member in turn.
func BenchmarkDay2(b *testing.B) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nCHANGE\tKIND\tRESTARTS\tRAFT TERMS\tLONGEST GAP\tSECONDS")
	rollouts := map[string]float64{}
	for _, kind := range []string{"statefulset", "quorumset", "quorumguard"} {
		d := day2{env{framework.New(b, local)}, kind}
		d.Apply(d.etcdStatefulSet())
		d.Kubectl("rollout", "status", "statefulset/etcd")
		switch kind {
		case "quorumguard":
			d.guardEtcd()
		case "quorumset":
			d.Kubectl("annotate", "statefulset/etcd", "quorate.dev/spec={profile: etcd, membership: {etcd: {}}}")
			d.Plugin("", "adopt", "etcd", "--yes")
		}
		row := func(change string, do func()) float64 {
			d.settle()
			before, term, finish, began := d.Pods("etcd"), d.term(), d.write(load.NewEtcd(nil), "etcd", 3), time.Now()
			do()
			seconds := time.Since(began).Seconds()
			gap := finish().Round(time.Millisecond)
			fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%s\t%.1f\n", change, kind, len(before.Restarted(d.Pods("etcd"))), d.term()-term, gap, seconds)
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
					d.Kubectl("wait", kind+"/etcd", "--for=condition=Degraded")
				}
			}, d.settle)
		})
		d.Kubectl("delete", d.workload(), "etcd", "--cascade=foreground")
	}
	_ = table.Flush()
	b.ReportMetric(rollouts["quorumset"]/rollouts["statefulset"], "rollout-time/statefulset")
	b.ReportMetric(rollouts["quorumguard"]/rollouts["statefulset"], "guarded-rollout-time/statefulset")
}

type day2 struct {
	env
	kind string
}

// workload is the kind that has the template.
func (d day2) workload() string { return strings.Replace(d.kind, "quorumguard", "statefulset", 1) }

func (d day2) change(path, value string) {
	d.Kubectl("patch", d.workload(), "etcd", "--type=json", "-p", fmt.Sprintf(`[{"op":"add","path":"/spec/template/%s","value":%s}]`, path, value))
}

func (d day2) changeEnv(n int) {
	d.change("spec/containers/0/env/-", fmt.Sprintf(`{"name":"EDIT%d","value":"1"}`, n))
}

func (d day2) settle() {
	if d.kind != "statefulset" {
		d.Settled("etcd")
	} else {
		d.Kubectl("rollout", "status", "statefulset/etcd", "--timeout", framework.Patience.String())
	}
}

func (d day2) members() (list memberList) {
	d.Must(json.Unmarshal([]byte(d.Kubectl("exec", "etcd-0", "--", "etcdctl", "-w", "json", "member", "list")), &list))
	return list
}

func (d day2) term() int { return d.members().Header.Term }

func (d day2) lead(ordinal int) {
	for _, m := range d.members().Members {
		if m.Name == fmt.Sprint("etcd-", ordinal) {
			endpoints := strings.Join(load.Hosts("etcd", d.Namespace, 3), ":2379,") + ":2379"
			d.Kubectl("exec", "etcd-0", "--", "etcdctl", "--endpoints", endpoints, "move-leader", strconv.FormatUint(m.ID, 16))
		}
	}
	if d.kind != "statefulset" {
		d.Kubectl("wait", d.kind+"/etcd", fmt.Sprint("--for=jsonpath={.status.leader}=etcd-", ordinal))
	}
}
