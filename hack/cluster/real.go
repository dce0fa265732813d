package cluster

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/hack/cluster/internal/cgroup"
)

// realNodeGrace lets a starved kubelet miss six lease renewals in a row.
const realNodeGrace = "15s"

// containerdSocket is in each node's directory.
const containerdSocket = "containerd.sock"

//go:embed node.sh
var nodeScript []byte

var sandboxImage = image.Recipe{
	Name:     "quorate.local/sandbox:1",
	Contents: []image.Content{image.Shell()},
	Cmd:      []string{"sleep", "inf"},
}

type realNode struct {
	number int
	// mu orders StopNode, StartNode and LoadImage.
	mu sync.Mutex
	// process is nil while the node is stopped.
	process *Process
	// missed are the images that were loaded while it was stopped.
	missed []string
}

// RealSupported returns nil, or the reason that real nodes cannot run here.
func RealSupported() error {
	if runtime.GOOS != "linux" {
		return errors.New("they need Linux")
	}
	if os.Geteuid() != 0 {
		return errors.New("they need root")
	}
	for _, program := range []string{"ip", "mount", "nsenter", "unshare", "ldd", "apt-get", "dpkg-deb"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("they need %s on PATH", program)
		}
	}
	if _, err := cgroup.Own(); err != nil {
		return err
	}
	probe := background("sh", "-ec",
		"mount -t proc proc /proc; ip link add br0 type bridge; ip link add veth0 type veth peer name veth1")
	probe.SysProcAttr = hostNamespaces()
	if err := runQuietly(probe); err != nil {
		return fmt.Errorf("they need namespaces, bridges and veth devices: %w", err)
	}
	return nil
}

func (c *Cluster) startRealNodes(ctx context.Context) error {
	err := errors.Join(c.startDNS(), c.createCgroups(), os.WriteFile(c.path("node.sh"), nodeScript, 0o644))
	if err != nil {
		return err
	}
	c.realNodes = map[string]*realNode{}
	group, ctx := errgroup.WithContext(ctx)
	for number := 1; number <= c.opts.Nodes; number++ {
		node := &realNode{number: number, missed: c.plan.Images}
		c.realNodes[nodeName(number)] = node
		group.Go(func() error { return c.boot(ctx, node) })
	}
	return group.Wait()
}

// cgroups returns the cluster's group in each hierarchy, or the named one below it.
func (c *Cluster) cgroups(child string) []string {
	dirs := make([]string, len(c.hierarchies))
	for i, h := range c.hierarchies {
		dirs[i] = filepath.Join(h.Dir, filepath.Base(c.Dir), child)
	}
	return dirs
}

func (c *Cluster) createCgroups() (err error) {
	if c.hierarchies, err = cgroup.Own(); err != nil {
		return err
	}
	dirs := c.cgroups("")
	if err := os.WriteFile(c.path(cgroupsFile), []byte(strings.Join(dirs, "\n")), 0o644); err != nil {
		return err
	}
	for _, dir := range dirs {
		if err := cgroup.Create(dir); err != nil {
			return err
		}
	}
	if c.hierarchies[0].Controllers == "" {
		return cgroup.Delegate(dirs[0])
	}
	return nil
}

func (c *Cluster) nodeCommand(number int) *exec.Cmd {
	name := nodeName(number)
	controllers := make([]string, len(c.hierarchies))
	for i, h := range c.hierarchies {
		controllers[i] = h.Controllers
	}
	cmd := background("nsenter", "--net=/run/netns/"+name, "sh", c.path("node.sh"))
	cmd.SysProcAttr = nodeNamespaces()
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"),
		"TMPDIR=" + c.path("tmp"),
		"KUBECONFIG=" + c.kubeconfigOf(kubelet(name)),
		"NAME=" + name,
		"LABELS=" + labels.Set(c.nodeLabels(number)).String(),
		"IP=" + nodeIP(number),
		"POD_RANGE=" + podRange(number),
		"DNS=" + bridgeIP,
		"DIR=" + c.path(name),
		"LOGS=" + c.path(logsDir),
		"RUNTIME=" + c.plan.Programs["runtime"],
		"KUBELET=" + c.plan.Programs["kubelet"],
		"SANDBOX_IMAGE=" + sandboxImage.Name,
		"CGROUPS=" + strings.Join(c.cgroups(name), "\n"),
		"HIERARCHIES=" + strings.Join(controllers, " "),
	}
	return cmd
}

// renewCgroups gives a node empty groups. Under version 2, one that has children admits no process.
func (c *Cluster) renewCgroups(name string) (err error) {
	for _, dir := range c.cgroups(name) {
		err = errors.Join(err, retry(10*time.Second, func() error { return cgroup.Remove(dir) }), cgroup.Create(dir))
	}
	return err
}

// boot starts a stopped node, and waits until it has its images and takes pods.
func (c *Cluster) boot(ctx context.Context, node *realNode) error {
	name := nodeName(node.number)
	if err := errors.Join(ip(ctx, []string{"link set " + name + " up"}), c.renewCgroups(name)); err != nil {
		return err
	}
	booted := time.Now().Truncate(time.Second)
	process, err := c.startCommand(name, c.nodeCommand(node.number))
	if err := c.watch(process, err); err != nil {
		return err
	}
	defer c.unwatch(process)
	node.process = process
	// After a short outage the node is still marked Ready from before it was stopped.
	err = c.await(ctx, "the kubelet of "+name, func(ctx context.Context) error {
		return c.reportedSince(ctx, name, booted)
	})
	if err != nil {
		return err
	}
	for _, tarball := range node.missed {
		if err := c.importImage(ctx, name, tarball); err != nil {
			return err
		}
	}
	node.missed = nil
	return c.awaitNode(ctx, name, true)
}

func (c *Cluster) reportedSince(ctx context.Context, name string, since time.Time) error {
	node, err := c.internal.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady && !condition.LastHeartbeatTime.Time.Before(since) {
			return nil
		}
	}
	return errors.New("it has not reported since it started")
}

func (c *Cluster) realNode(name, operation string) (*realNode, error) {
	if err := c.require(Real, operation); err != nil {
		return nil, err
	}
	node, ok := c.realNodes[name]
	if !ok {
		return nil, fmt.Errorf("%s: there is no node %q", operation, name)
	}
	return node, nil
}

// StopNode cuts a real node's power: its kubelet, containerd and containers die
// without a word. Kubernetes marks it NotReady about 15 seconds later.
func (c *Cluster) StopNode(ctx context.Context, name string) error {
	node, err := c.realNode(name, "StopNode")
	if err != nil {
		return err
	}
	node.mu.Lock()
	defer node.mu.Unlock()
	if node.process == nil {
		return nil
	}
	// The link goes down first, or the kernel would tell peers of each closed connection.
	if err := ip(ctx, []string{"link set " + name + " down"}); err != nil {
		return err
	}
	if err := node.process.Kill(); err != nil {
		return err
	}
	node.process = nil
	return nil
}

// StartNode restores a real node's power, and waits until it is Ready.
func (c *Cluster) StartNode(ctx context.Context, name string) error {
	node, err := c.realNode(name, "StartNode")
	if err != nil {
		return err
	}
	node.mu.Lock()
	defer node.mu.Unlock()
	if node.process != nil {
		return nil
	}
	return c.boot(ctx, node)
}

// LoadImage loads an image tarball on every real node. Stopped nodes load it
// when they next start.
func (c *Cluster) LoadImage(ctx context.Context, tarball string) error {
	if err := c.require(Real, "LoadImage"); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for name, node := range c.realNodes {
		group.Go(func() error {
			node.mu.Lock()
			defer node.mu.Unlock()
			if node.process == nil {
				node.missed = append(node.missed, tarball)
				return nil
			}
			return c.importImage(ctx, name, tarball)
		})
	}
	return group.Wait()
}

func (c *Cluster) importImage(ctx context.Context, node, tarball string) error {
	args := importArgs(c.path(node, containerdSocket), tarball)
	return runQuietly(exec.CommandContext(ctx, c.path("bin", "ctr"), args...))
}

func importArgs(socket, tarball string) []string {
	return []string{"--address", socket, "--namespace", "k8s.io", "images", "import", tarball}
}
