//go:build e2e

package e2e

import (
	"context"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/test/framework"
)

// controllers is two processes that share a lease.
type controllers struct {
	binary  string
	running []*cluster.Process
}

func startControllers(ctx context.Context, c *cluster.Cluster) (*controllers, error) {
	binary, err := framework.Build(ctx, c, "quorate-controller")
	if err != nil {
		return nil, err
	}
	all := &controllers{binary: binary}
	return all, all.add(c)
}

func (all *controllers) add(c *cluster.Cluster) error {
	process, err := c.Start("quorate", all.binary)
	all.running = append(all.running, process)
	return err
}

// killLeader relies on the oldest process leading, as it had the lease first.
func (all *controllers) killLeader() error {
	leader := all.running[0]
	all.running = all.running[1:]
	return leader.Kill()
}

// suspendControllers stops the suite's controllers until the test ends.
func (e env) suspendControllers() {
	for len(replicas.running) > 0 {
		e.Must(replicas.killLeader())
	}
	e.T.Cleanup(func() { e.Must(replicas.add(local)) })
}
