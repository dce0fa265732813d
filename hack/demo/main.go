// Command demo shows Quorate on a throwaway cluster, and fails if anything that
// it shows does not hold.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/image"
)

func main() {
	keep := flag.Bool("keep", false, "leave the cluster and the controller running")
	simulated := flag.Bool("simulated", false, "use simulated nodes even where real ones can run")
	picture := flag.String("picture", "", "an SVG file in which to draw the writes during each rollout")
	flag.Parse()

	opts := cluster.Options{Kind: cluster.Real, Images: []image.Recipe{image.Etcd}, Keep: *keep}
	nodes := "real nodes, running a real etcd"
	if err := cluster.RealSupported(); err != nil {
		opts.Kind = cluster.Simulated
		nodes = fmt.Sprintf("simulated nodes, where pods run nothing (%v)", err)
	} else if *simulated {
		opts.Kind = cluster.Simulated
		nodes = "simulated nodes, where pods run nothing"
	}
	os.Exit(cluster.Main(opts, func(ctx context.Context, c *cluster.Cluster) int {
		fmt.Printf("Kubernetes %s is up in three zones, on %s.\n", c.Version, nodes)
		d := &demo{Cluster: c}
		err := d.tell(ctx)
		if err == nil && *picture != "" {
			err = draw(*picture, d.runs)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "The demo failed:", err)
			return 1
		}
		return 0
	}))
}
