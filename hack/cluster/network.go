package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Real nodes and the host share a bridge, and each node routes to its own pods.
// Nothing has a default route.
const (
	bridgeIP     = "10.200.0.1"
	maxRealNodes = 200
)

func nodeIP(number int) string   { return fmt.Sprintf("10.200.0.%d", 10+number) }
func podRange(number int) string { return fmt.Sprintf("10.244.%d.0/24", number) }

// hostMounts gives the host its own /proc and /run, and the cluster's DNS.
// /etc/resolv.conf is often a link into the /run that has just been covered.
const hostMounts = `
mount -t proc proc /proc
resolver=$(readlink -m /etc/resolv.conf)
mount -t tmpfs tmpfs /run
case $resolver in /run/*) mkdir -p "${resolver%/*}" && touch "$resolver" ;; esac
if [ -e "$resolver" ]; then mount --bind "$0" "$resolver"; fi
`

func (c *Cluster) setUpNetwork(ctx context.Context) error {
	if os.Getpid() != 1 {
		return errors.New("refusing to change mounts and routes outside private namespaces")
	}
	const resolver = "nameserver " + bridgeIP + "\nsearch svc.cluster.local cluster.local\n"
	if err := os.WriteFile(c.path("resolv.conf"), []byte(resolver), 0o644); err != nil {
		return err
	}
	if err := runQuietly(exec.CommandContext(ctx, "sh", "-ec", hostMounts, c.path("resolv.conf"))); err != nil {
		return err
	}
	commands := []string{
		"link set lo up",
		// With no address of its own, a bridge changes address as its ports come and go.
		"link add br0 address 02:00:0a:c8:00:01 up type bridge",
		"addr add " + bridgeIP + "/24 dev br0",
		"addr add " + apiServiceIP + "/32 dev br0",
	}
	for number := 1; number <= c.opts.Nodes; number++ {
		name := nodeName(number)
		commands = append(commands,
			"netns add "+name,
			fmt.Sprintf("link add %s master br0 up type veth peer name eth0 netns %[1]s", name),
			fmt.Sprintf("route add %s via %s", podRange(number), nodeIP(number)))
	}
	if err := ip(ctx, commands); err != nil {
		return err
	}
	for number := 1; number <= c.opts.Nodes; number++ {
		if err := ip(ctx, c.nodeNetwork(number), "-netns", nodeName(number)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) nodeNetwork(number int) []string {
	commands := []string{
		"link set lo up",
		"addr add " + nodeIP(number) + "/24 dev eth0",
		"link set eth0 up",
		"route add " + apiServiceIP + " via " + bridgeIP,
	}
	for other := 1; other <= c.opts.Nodes; other++ {
		if other != number {
			commands = append(commands, fmt.Sprintf("route add %s via %s", podRange(other), nodeIP(other)))
		}
	}
	return commands
}

// startDNS runs CoreDNS with no cache and a TTL of zero, so that a name
// resolves as soon as its pod has an address.
func (c *Cluster) startDNS() error {
	corefile := fmt.Sprintf(`.:53 {
	bind %s
	kubernetes cluster.local in-addr.arpa {
		kubeconfig %q %s
		pods insecure
		ttl 0
	}
}
`, bridgeIP, c.Kubeconfig, contextName)
	if err := os.WriteFile(c.path("Corefile"), []byte(corefile), 0o644); err != nil {
		return err
	}
	return c.startEssential("coredns", "-conf", c.path("Corefile"))
}

func ip(ctx context.Context, commands []string, flags ...string) error {
	cmd := exec.CommandContext(ctx, "ip", append(flags, "-batch", "-")...)
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	return runQuietly(cmd)
}

// runQuietly shows a command's output only if it fails.
func runQuietly(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, strings.TrimSpace(string(out)))
	}
	return nil
}
