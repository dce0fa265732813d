package chaos

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/test/framework"
)

// Fault is something that nobody asked for. Making it returns once it is over.
type Fault struct {
	name string
	make func(context.Context, *Chaos) error
}

var (
	// ControllerFaults must cost no member anything.
	ControllerFaults = []Fault{{"kill of the controller", killController}, {"freeze of the controller", freezeController}}
	// AllFaults may cost the quorum, if one strikes while another member is restarting.
	AllFaults = append([]Fault{{"partition", partition}, {"freeze of a member", freezeMember}}, ControllerFaults...)
)

func killController(_ context.Context, c *Chaos) error {
	return c.replicas.killLeader()
}

// freezeController thaws the leader once the other replica leads, with caches that are out of date.
func freezeController(_ context.Context, c *Chaos) error {
	return c.replicas.freezeLeader()
}

func partition(ctx context.Context, c *Chaos) error {
	victim, err := c.victim()
	if err != nil {
		return err
	}
	heal, err := c.Cluster.Partition(context.WithoutCancel(ctx), victim.Spec.NodeName)
	if err != nil {
		c.T.Error(err)
		return err
	}
	c.endure(ctx, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == victim.Spec.NodeName })
	if err = heal(); err != nil {
		c.T.Error(err)
	}
	return err
}

func freezeMember(ctx context.Context, c *Chaos) error {
	victim, err := c.victim()
	if err != nil {
		return err
	}
	i := slices.IndexFunc(victim.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
		return s.Name == victim.Spec.Containers[0].Name
	})
	id := victim.Status.ContainerStatuses[i].ContainerID
	if err := c.Cluster.SignalContainer(id, syscall.SIGSTOP); err != nil {
		return err
	}
	c.endure(ctx, func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.ContainerID == id
		})
	})
	_ = c.Cluster.SignalContainer(id, syscall.SIGCONT) // Its kubelet may have killed it.
	return nil
}

func (c *Chaos) victim() (*corev1.Pod, error) {
	up := c.shuffledUp()
	if len(up) == 0 {
		return nil, errors.New("no member is up")
	}
	return up[0], nil
}

func (c *Chaos) shuffledUp() []*corev1.Pod {
	up := slices.DeleteFunc(c.oracle.current(), func(pod *corev1.Pod) bool { return !framework.Up(pod) })
	rand.Shuffle(len(up), func(i, j int) { up[i], up[j] = up[j], up[i] })
	return up
}

// endure tells the oracle of a fault, and returns half a minute after the time by which Quorate has to know of it.
func (c *Chaos) endure(ctx context.Context, strikes func(*corev1.Pod) bool) {
	knownAt := time.Now().Add(c.PeerTimeout + notice)
	defer c.oracle.during(knownAt, strikes)()
	ctx, cancel := context.WithDeadline(ctx, knownAt.Add(30*time.Second))
	defer cancel()
	<-ctx.Done()
}
