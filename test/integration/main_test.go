// Package integration tests the controller against a real control plane, on simulated nodes.
package integration

import (
	"context"
	"flag"
	"io"
	"testing"

	"k8s.io/klog/v2"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/test/framework"
)

var local *cluster.Cluster

func TestMain(m *testing.M) {
	flag.Parse()
	klog.LogToStderr(false)
	klog.SetOutput(io.Discard)
	options := cluster.Options{
		Kind: cluster.Simulated, Nodes: 9, LoopbackPods: true,
		// Endpoints cannot hold a loopback address, so these two would only fail and try again.
		ControllerManagerArgs: []string{"--controllers=*,-endpoint,-endpointslice"},
	}
	framework.Main(m, options, func(ctx context.Context, c *cluster.Cluster) error {
		local = c
		if *restricted {
			return startConfining(ctx)
		}
		return nil
	})
}
