// Package cluster runs a throwaway Kubernetes cluster on this machine, for the
// demo, the tests and the benchmarks. The control plane is always real; the
// nodes are either simulated or real kubelets in private namespaces.
//
// [Main] is the way in. docs/local-clusters.md describes the whole.
package cluster

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/hack/cluster/internal/cgroup"
)

// Kind says what runs the pods.
type Kind int

const (
	// Simulated nodes report pods as running, run nothing and need no privileges.
	Simulated Kind = iota
	// Real nodes each have a kubelet and a containerd. See [RealSupported].
	Real
)

func (k Kind) String() string {
	if k == Real {
		return "real"
	}
	return "simulated"
}

// DefaultVersion is the Kubernetes version used unless another is asked for.
const DefaultVersion = "1.34.3"

// Options describe a cluster. The zero value is six simulated nodes in three zones.
type Options struct {
	Kind Kind
	// Nodes are named node1 and up, and dealt in turn to zone-a, zone-b and so
	// on. A negative Nodes means no nodes; a negative Zones, no zone labels.
	Nodes, Zones int
	// Version is a Kubernetes release, or one of the minor versions 1.31 and 1.34 to 1.37.
	// $QUORATE_KUBE_VERSION overrides it.
	Version string
	// These follow the harness's own flags, and so override them.
	ControllerManagerArgs, APIServerArgs []string
	// Audit has the API server log requests, for [Cluster.Audit].
	Audit bool
	// LoopbackPods gives simulated pods addresses in 127.128.0.0/9, on which a test can listen in their place.
	LoopbackPods bool
	// Images are loaded on every real node, as image.Busybox always is.
	Images []image.Recipe
	// Keep leaves the cluster running once the body has returned, with the
	// processes from [Cluster.Start], until [Kept.Down].
	Keep bool
}

func (o Options) withDefaults() (Options, error) {
	o.Nodes = cmp.Or(o.Nodes, 6)
	o.Zones = cmp.Or(o.Zones, 3)
	o.Version = strings.TrimPrefix(cmp.Or(os.Getenv("QUORATE_KUBE_VERSION"), o.Version, DefaultVersion), "v")
	switch {
	case !releaseVersion.MatchString(o.release()):
		return o, fmt.Errorf("version %q is not a Kubernetes release; write it like %s", o.Version, DefaultVersion)
	case o.Kind == Real && o.emulation() != nil:
		return o, fmt.Errorf("a kubelet cannot emulate version %s; name a release, as in %[1]s.0", o.Version)
	case o.Zones > 26:
		return o, fmt.Errorf("%d zones are too many: they are named zone-a to zone-z", o.Zones)
	case o.Kind == Real && o.Nodes > maxRealNodes:
		return o, fmt.Errorf("%d real nodes are too many: there are addresses for %d", o.Nodes, maxRealNodes)
	}
	return o, nil
}

// A Cluster is a running cluster.
type Cluster struct {
	Kind Kind
	// Version is the Kubernetes version, such as 1.34.3.
	Version string
	// Dir holds logs and all state, and is removed with the cluster.
	Dir string
	// Kubeconfig is the path of an administrator's kubeconfig. It is also
	// $KUBECONFIG for the body and its children.
	Kubeconfig string
	// Config has a rate limit too high to matter.
	Config *rest.Config
	Client kubernetes.Interface
	// APIServer is the API server's URL, for the body and for real pods alike.
	APIServer string
	// HostIP is where the API server and real pods reach a port that the body opens.
	HostIP string

	opts        Options
	plan        plan
	certificate []byte
	hierarchies []cgroup.Hierarchy
	realNodes   map[string]*realNode
	// internal is the harness's client, which shares no rate limit with Client.
	internal kubernetes.Interface
	// detached is set once the cluster is meant to outlive the launcher.
	detached atomic.Bool

	mu        sync.Mutex
	processes []*Process
	// essential are the processes without which waiting is pointless.
	essential []*Process
	stopped   bool
}

// Kubectl returns a command that runs the cluster's own kubectl against it.
func (c *Cluster) Kubectl(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, c.plan.Programs["kubectl"], args...)
	// No flag may come before the name of a plugin.
	command.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig)
	return command
}

// Program is the path of one of the cluster's own programs, such as kube-controller-manager.
func (c *Cluster) Program(name string) string { return c.plan.Programs[name] }

func (c *Cluster) path(elements ...string) string {
	return filepath.Join(c.Dir, filepath.Join(elements...))
}

func (c *Cluster) require(kind Kind, operation string) error {
	if c.Kind != kind {
		return fmt.Errorf("%s needs %s nodes, and this cluster has %s ones", operation, kind, c.Kind)
	}
	return nil
}
