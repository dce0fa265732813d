package recovery

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// Diagnose only reads. It needs no quorum and no controller.
func (s *System) Diagnose(ctx context.Context) (*Diagnosis, error) {
	d, snapshot, err := s.examine(ctx)
	if err != nil {
		return nil, err
	}
	if d.Backups, err = s.backups(ctx); err != nil {
		return nil, err
	}
	// A user who may not read the record still gets the rest.
	if r, _ := s.readRecord(ctx); r.unfinished() {
		d.Unfinished = s.commandOf(r)
		return d, nil
	}
	if len(d.knowingLeader()) == 0 {
		d.WayBack = s.wayBack(d)
		d.MakersSteps = s.profile().Recovery.Steps
		return d, nil
	}
	for _, m := range d.with(Empty) {
		if !snapshot.Member(m.Name).WithoutData {
			text := "If " + m.Name + " does not get a copy of the data by itself, replace it."
			d.WayBack = append(d.WayBack, shell.Advice{Text: text, Command: shell.Namespace(s.Name).Quorate("replace", m.Name)})
		}
	}
	return d, nil
}

func (s *System) wayBack(d *Diagnosis) (advice []shell.Advice) {
	quorate := shell.Namespace(s.Name).Quorate
	advice = append(advice, shell.Advice{
		Text: "If the members are only down, bring their nodes and volumes back. That loses nothing.",
	})
	survivor, refusal := d.Survivor("")
	switch {
	case s.canRecover() != nil:
	case refusal != nil:
		advice = append(advice, shell.Advice{Text: "A recovery would be refused: " + refusal.Error() + "."})
	default:
		text := "If their data is gone for good, make a new cluster from " + survivor + ". " + MayLoseWrites
		advice = append(advice, shell.Advice{Text: text, Command: quorate("recover", s.Reference, "--from", survivor)})
	}
	if s.canRestore() == nil && len(d.Backups) > 0 && d.Backups[0].File != "" {
		text := "Or go back to the latest backup, and lose all that was written since."
		advice = append(advice, shell.Advice{Text: text, Command: quorate("restore", s.Reference, "--from", d.Backups[0].File)})
	}
	return advice
}

// examine asks each member, and judges those that do not answer by their pods, nodes and claims.
func (s *System) examine(ctx context.Context) (*Diagnosis, *member.Snapshot, error) {
	snapshot, err := s.snapshot(ctx)
	if err != nil {
		return nil, nil, err
	}
	var answers []*driver.Answer[driver.Position]
	var closed closedPorts
	config, unasked := s.driverConfig(ctx)
	if unasked == nil {
		route := wire.Route{Dial: closed.watching(s.dialer())}
		answers, unasked = prober.Inspect(wire.With(ctx, route), config, snapshot.Peers())
	}
	d := &Diagnosis{Majority: snapshot.Voters()/2 + 1}
	for _, m := range snapshot.Members {
		answer := &driver.Answer[driver.Position]{Err: unasked}
		if i := slices.IndexFunc(answers, func(a *driver.Answer[driver.Position]) bool { return a.Name == m.Name }); i >= 0 {
			answer = answers[i]
		} else if snapshot.Peer(m).IP == "" || unasked == nil {
			answer.Err = errNotRunning
		}
		if _, isClosed := closed.Load(m.Name); isClosed && answer.Err != nil {
			answer.Err = errNotListening
		}
		d.Members = append(d.Members, describe(snapshot, m, answer.Value, answer.Err))
	}
	d.Finding = d.finding()
	return d, snapshot, nil
}

var (
	errNotRunning   = errors.New("it is not running")
	errNotListening = errors.New("its container runs, and no server listens in it")
)

// describe takes a member's answer, or why there is none.
func describe(s *member.Snapshot, m *member.Member, position driver.Position, unasked error) Member {
	described := Member{Name: m.Name, Data: Unknown}
	if m.Pod != nil {
		described.Node = m.Pod.Spec.NodeName
	}
	if unasked == nil {
		described.Position = &position
		described.Data = Kept
		if position.Empty {
			described.Data = Empty
		}
		return described
	}
	if s.LostData(m) || m.WithoutData {
		described.Data = Empty
	}
	described.NotAsked = unasked.Error()
	// A pod that is being deleted is given no address, and its server may take long to stop.
	terminating := m.Scheduled() && !m.Live()
	node := unconfirmedNode(s, m)
	switch {
	case len(s.Nodes) == 0:
		described.NotAsked += ", and you may not list nodes"
		described.MayRun = true
	case node != "":
		described.NotAsked = outOfTouch(node)
		described.MayRun = true
	case terminating:
		described.NotAsked = "it is terminating"
		described.MayRun = true
	case errors.Is(unasked, errNotRunning):
		if m.Why != "" {
			described.NotAsked = "it " + m.Why
		}
	default:
		described.MayRun = !errors.Is(unasked, errNotListening)
	}
	return described
}

// unconfirmedNode names a node that is out of touch, and on which a pod of the member may be running. That
// pod may have been deleted by force, so the node may show it only by having the member's volume. Otherwise it is "".
func unconfirmedNode(s *member.Snapshot, m *member.Member) string {
	var reaching []*corev1.Node
	for _, node := range s.Nodes {
		if len(m.Volumes) > 0 && placement.Reaches(node, m.Volumes) {
			reaching = append(reaching, node)
		}
	}
	for _, node := range s.Nodes {
		isOff := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeOutOfService
		})
		if member.NodeReady(node) || isOff {
			continue
		}
		isOnlyHost := len(reaching) == 1 && reaching[0] == node
		hasVolume := slices.ContainsFunc(m.Volumes, func(v *corev1.PersistentVolume) bool { return uses(node, v) })
		if node == m.Node || isOnlyHost || hasVolume {
			return node.Name
		}
	}
	return ""
}

func outOfTouch(node string) string {
	return fmt.Sprintf("node %s is out of touch; once that machine is off, delete its Node or give it the taint %s",
		node, corev1.TaintNodeOutOfService)
}

func uses(node *corev1.Node, volume *corev1.PersistentVolume) bool {
	return volume.Spec.CSI != nil &&
		slices.ContainsFunc(node.Status.VolumesInUse, func(name corev1.UniqueVolumeName) bool {
			return strings.HasSuffix(string(name), volume.Spec.CSI.Driver+"^"+volume.Spec.CSI.VolumeHandle)
		})
}

// closedPorts has the names of the members whose nodes say that nothing listens on the driver's port.
// The drivers' own errors do not show that, since their libraries word them.
type closedPorts struct{ sync.Map }

func (c *closedPorts) watching(dial wire.Dialer) wire.Dialer {
	return func(ctx context.Context, peer driver.Peer, port int32) (net.Conn, error) {
		conn, err := dial(ctx, peer, port)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, func() { c.Store(peer.Name, true) }}, nil
	}
}

type watchedConn struct {
	net.Conn
	refused func()
}

func (c watchedConn) Read(p []byte) (int, error)  { return c.note(c.Conn.Read(p)) }
func (c watchedConn) Write(p []byte) (int, error) { return c.note(c.Conn.Write(p)) }

func (c watchedConn) note(n int, err error) (int, error) {
	if err != nil && strings.Contains(strings.ToLower(err.Error()), "connection refused") {
		c.refused()
	}
	return n, err
}
