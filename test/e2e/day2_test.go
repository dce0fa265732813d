//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

type day2 struct {
	env
	kind string
}

// workload is the kind that has the template.
func (d day2) workload() string { return strings.Replace(d.kind, "quorumguard", "statefulset", 1) }

func (d day2) change(path, value string) {
	d.Kubectl("patch", d.workload(), "etcd", "--type=json", "-p",
		fmt.Sprintf(`[{"op":"add","path":"/spec/template/%s","value":%s}]`, path, value))
}

func (d day2) changeEnv(n int) {
	d.change("spec/containers/0/env/-", fmt.Sprintf(`{"name":"EDIT%d","value":"1"}`, n))
}

// settle waits for Quorate, and for kubectl rollout status where that applies.
func (d day2) settle() {
	if d.kind != "statefulset" {
		d.Settled("etcd")
	}
	if d.workload() == "statefulset" &&
		d.Kubectl("get", "statefulset/etcd", "-o", "jsonpath={.spec.updateStrategy.type}") != "OnDelete" {
		d.Kubectl("rollout", "status", "statefulset/etcd", "--timeout", framework.Patience.String())
	}
}

func (d day2) members() (list memberList) {
	d.Must(json.Unmarshal([]byte(d.Kubectl("exec", "etcd-0", "--", "etcdctl", "-w", "json", "member", "list")), &list))
	return list
}

func (d day2) term() int { return d.members().Header.Term }

func (d day2) lead(ordinal int) {
	members := d.members().Members
	for _, m := range members {
		if m.Name == fmt.Sprint("etcd-", ordinal) {
			endpoints := strings.Join(load.Hosts("etcd", d.Namespace, len(members)), ":2379,") + ":2379"
			d.Kubectl("exec", "etcd-0", "--", "etcdctl", "--endpoints", endpoints, "move-leader", strconv.FormatUint(m.ID, 16))
		}
	}
	if d.kind != "statefulset" {
		d.KubectlWait(d.kind+"/etcd", fmt.Sprint("--for=jsonpath={.status.leader}=etcd-", ordinal))
	}
}
