//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"quorate.dev/quorate/test/load"
)

func TestEveryNodeDrainsWithEtcdServing(t *testing.T) {
	long(t)
	e := start(t)
	before := e.plainEtcd()
	history := e.Watch("etcd")
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	for _, node := range strings.Fields(e.Kubectl("get", "nodes", "-o", "jsonpath={.items[*].metadata.name}")) {
		e.Drain(node)()
	}
	e.AwaitReplaced("etcd", before)
	e.expectNoOutage(finish())
	e.expectOneDownAtMost(history)
}
