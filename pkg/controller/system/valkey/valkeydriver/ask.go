package valkeydriver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// state is what one member's server and Sentinel say.
type state struct {
	server   server
	primary  instance
	replicas []instance
	// acknowledged has the offset of each replica that is connected to the server, by its address.
	acknowledged map[string]int64
	// usable counts the Sentinels that this one is in touch with, itself included.
	usable int
	// noQuorum is set if the Sentinel could not start a failover.
	noQuorum bool
	// volatile is set unless the server is known to write its data to disk.
	volatile bool
	// coordinated is set for a primary whose Sentinel can fail it over with no loss of writes, unaided.
	coordinated bool
}

// instance is a server as a Sentinel sees it.
type instance struct {
	Name    string `json:"name"`
	Address string `json:"address"`
	Port    string `json:"port,omitempty"`
	// RunID is empty until the Sentinel has reached the server.
	RunID string   `json:"runID,omitempty"`
	Flags []string `json:"flags"`
	// SinceReply is the time since its last good answer to a PING, and DownAfter how long it may give none.
	// Both are in milliseconds.
	SinceReply int `json:"sinceReply,omitempty"`
	DownAfter  int `json:"downAfter,omitempty"`
	// Priority is a replica's, and the rest is a primary's.
	Priority  int `json:"priority,omitempty"`
	Quorum    int `json:"quorum,omitempty"`
	Replicas  int `json:"replicas,omitempty"`
	Sentinels int `json:"sentinels,omitempty"`
}

func (i instance) down() bool { return slices.Contains(i.Flags, "s_down") }

func (i instance) reachable() bool { return !i.down() && !slices.Contains(i.Flags, "disconnected") }

func (i instance) failingOver() bool { return slices.Contains(i.Flags, "failover_in_progress") }

func (v valkey) ask(ctx context.Context, peer driver.Peer) (s state, err error) {
	server := v.server(ctx, peer)
	sentinel := v.sentinel(ctx, peer)
	info, err := wire.Text(ctx, peer, "info", server.info)
	if err != nil {
		return s, err
	}
	if s.server, err = parseInfo(info); err != nil {
		return s, err
	}
	s.acknowledged = parseAcknowledged(info)
	s.volatile = !s.server.appendOnly && !server.hasSavePoints()
	primaries, err := sentinel.instances("primaries", "MASTERS")
	if err != nil {
		return s, err
	}
	if s.primary, err = v.choose(primaries); err != nil {
		return s, err
	}
	if s.replicas, err = sentinel.instances("replicas", "REPLICAS", s.primary.Name); err != nil {
		return s, err
	}
	check, err := wire.Text(ctx, peer, "ckquorum", func() (string, error) {
		text, err := sentinel.text("SENTINEL", "CKQUORUM", s.primary.Name)
		if errors.Is(err, replyError("NOQUORUM")) {
			return "NOQUORUM", nil
		}
		return text, err
	})
	_, unread := fmt.Sscanf(check, "OK %d usable", &s.usable)
	s.noQuorum = unread != nil
	s.coordinated = err == nil && s.server.primary && s.server.coordinates && !sentinel.isOlder()
	return s, err
}

// Inspect gives the replication ID and offset. The ID changes with each failover.
func (v valkey) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	info, err := v.server(ctx, peer).info()
	if err != nil {
		return driver.Position{}, err
	}
	said, err := parseInfo(info)
	return driver.Position{KnowsLeader: said.primary || said.linked, Cluster: said.replicationID, Index: &said.offset}, err
}

// isOlder is false of a Sentinel that will not give its version.
// A hand-off is then tried, which does no harm if it is refused.
func (p *process) isOlder() bool {
	info, err := wire.Text(p.ctx, p.peer, "sentinel", func() (string, error) { return p.text("INFO", "server") })
	return err == nil && !coordinates(fieldsOf(info))
}

func (p *process) text(command ...string) (string, error) {
	message, err := p.do(command...)
	if err != nil {
		return "", err
	}
	// The client leaves the format on the front of a verbatim string.
	text, err := message.ToString()
	return strings.TrimPrefix(text, "txt:"), err
}

// hasSavePoints is false too if the server will not say, as where CONFIG is renamed or not allowed.
// With any save point, a server that is told to stop writes its data out first.
func (p *process) hasSavePoints() bool {
	points, err := wire.Text(p.ctx, p.peer, "save", func() (string, error) {
		message, err := p.do("CONFIG", "GET", "save")
		if err != nil {
			return "", err
		}
		settings, err := message.AsStrMap()
		return settings["save"], err
	})
	return err == nil && strings.TrimSpace(points) != ""
}

func (v valkey) choose(primaries []instance) (instance, error) {
	if name := v.spec.PrimaryName; name != "" {
		primaries = slices.DeleteFunc(primaries, func(primary instance) bool { return primary.Name != name })
	}
	if len(primaries) != 1 {
		return instance{}, fmt.Errorf("its Sentinel monitors %d primaries that could be the set's; check spec.membership.valkey.primaryName",
			len(primaries))
	}
	return primaries[0], nil
}

func (p *process) instances(request string, arguments ...string) ([]instance, error) {
	return wire.Value(p.ctx, p.peer, request, func() (found []instance, err error) {
		message, err := p.do(append([]string{"SENTINEL"}, arguments...)...)
		if err != nil {
			return nil, err
		}
		items, err := message.ToArray()
		for _, item := range items {
			fields, err := item.AsStrMap()
			if err != nil {
				return nil, errors.New("its Sentinel's list of servers does not have the form of one")
			}
			number := func(field string) int {
				n, _ := strconv.Atoi(fields[field]) // Primaries and replicas lack each other's.
				return n
			}
			found = append(found, instance{
				Name:       fields["name"],
				Address:    fields["ip"],
				Port:       fields["port"],
				RunID:      fields["runid"],
				Flags:      strings.Split(fields["flags"], ","),
				SinceReply: number("last-ok-ping-reply"),
				DownAfter:  number("down-after-milliseconds"),
				Priority:   number("slave-priority"),
				Quorum:     number("quorum"),
				Replicas:   number("num-slaves"),
				Sentinels:  number("num-other-sentinels"),
			})
		}
		return found, err
	})
}
