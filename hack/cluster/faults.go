package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// partitionRules drop what passes between a node, or its pods, and every other node and pod.
const partitionRules = `table inet partition {
	set others { type ipv4_addr; flags interval; elements = { %s } }
	chain inbound { type filter hook prerouting priority -400; ip saddr @others drop; }
	chain outbound { type filter hook postrouting priority -400; ip daddr @others drop; }
}`

// Partition cuts a real node off from the others until heal is called. It still reaches the
// control plane and the host, so Kubernetes notices nothing unless a probe fails.
func (c *Cluster) Partition(ctx context.Context, name string) (heal func() error, err error) {
	if _, err := c.realNode(name, "Partition"); err != nil {
		return nil, err
	}
	var others []string
	for number := 1; number <= c.opts.Nodes; number++ {
		if nodeName(number) != name {
			others = append(others, nodeIP(number), podRange(number))
		}
	}
	heal = func() error { return c.nft(context.WithoutCancel(ctx), name, "delete table inet partition") }
	return heal, c.nft(ctx, name, fmt.Sprintf(partitionRules, strings.Join(others, ", ")))
}

func (c *Cluster) nft(ctx context.Context, node, rules string) error {
	root := c.plan.Programs["nftables"]
	libraries, _ := filepath.Glob(filepath.Join(root, "usr/lib/*-linux-*")) // The pattern is valid.
	cmd := exec.CommandContext(ctx, "nsenter", "--net=/run/netns/"+node, filepath.Join(root, "usr/sbin/nft"), "-f", "-")
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+strings.Join(libraries, ":"))
	cmd.Stdin = strings.NewReader(rules)
	return runQuietly(cmd)
}

// SignalContainer sends a signal to every process of a container on a real node. The ID is as a pod's status has it.
func (c *Cluster) SignalContainer(id string, signal os.Signal) error {
	if err := c.require(Real, "SignalContainer"); err != nil {
		return err
	}
	_, id, _ = strings.Cut(id, "://")
	// The host has its own process namespace, so these are all the cluster's.
	groups, _ := filepath.Glob("/proc/[0-9]*/cgroup") // The pattern is valid.
	var signalled int
	for _, path := range groups {
		var pid int
		_, _ = fmt.Sscanf(path, "/proc/%d/", &pid) // The pattern has matched.
		group, err := os.ReadFile(path)
		if err != nil || id == "" || !strings.Contains(string(group), id) {
			continue
		}
		if process, err := os.FindProcess(pid); err == nil && process.Signal(signal) == nil {
			signalled++
		}
	}
	if signalled == 0 {
		return errors.New("no process runs in container " + id)
	}
	return nil
}
