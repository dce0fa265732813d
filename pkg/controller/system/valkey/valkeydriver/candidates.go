package valkeydriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// candidates are the replicas that the primary's Sentinel may promote. It chooses
// by priority, and then by offsets that are up to ten seconds old, so each needs every write.
type candidates struct {
	// members are asked for their offsets, and likeliest is the one with the best priority.
	members   []driver.Peer
	likeliest instance
	// others are the addresses of the rest, for which only the primary's word can be had.
	others []string
	// unlisted is set if the Sentinel knows replicas that it does not list, as under replica-announced no.
	unlisted bool
}

// mayBePromoted follows the Sentinel's rule, which passes over a replica that has been silent for five seconds.
func (i instance) mayBePromoted() bool { return i.Priority != 0 && !i.down() && i.SinceReply <= 5000 }

func (i instance) hostPort() string { return net.JoinHostPort(i.Address, i.Port) }

// candidates fails if one of them could not catch up, so that no write is paused in vain.
func (s survey) candidates() (candidates, error) {
	said := s.leader.Value
	c := candidates{unlisted: said.primary.Replicas > len(said.replicas)}
	for _, replica := range said.replicas {
		if !replica.mayBePromoted() {
			continue
		}
		i := slices.IndexFunc(s.answers, func(a *answer) bool { return a.Value.server.runID == replica.RunID })
		if i < 0 {
			if _, linked := said.acknowledged[replica.hostPort()]; !linked {
				return c, fmt.Errorf("the Sentinel of %s could promote a replica that is not connected to it", s.leader.Name)
			}
			c.others = append(c.others, replica.hostPort())
			continue
		}
		member := s.answers[i]
		if member == s.leader {
			return c, fmt.Errorf("the Sentinel of %s also lists it as a replica; run SENTINEL RESET there", member.Name)
		}
		if why := s.fault(member); why != "" {
			return c, fmt.Errorf("%s could be promoted, but %s", member.Name, why)
		}
		if c.members == nil || replica.Priority < c.likeliest.Priority {
			c.likeliest = replica
		}
		c.members = append(c.members, member.Peer)
	}
	if c.members == nil {
		return c, fmt.Errorf("the Sentinel of %s has no member that it could promote", s.leader.Name)
	}
	return c, nil
}

// awaitCandidates returns the primary's offset once every candidate has reached it.
func (v valkey) awaitCandidates(
	ctx context.Context, timeout time.Duration, leader driver.Peer, c candidates,
) (offset int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	primary := v.server(ctx, leader)
	var replicas []*process
	for _, peer := range c.members {
		replicas = append(replicas, v.server(ctx, peer))
	}
	var late string
	err = wait.PollUntilContextCancel(ctx, pollInterval, true, func(context.Context) (bool, error) {
		// The offset is read each time, since a paused primary still sends its replicas a PING now and then.
		now, acknowledged, err := primary.replication()
		if err != nil {
			return false, err
		}
		if !now.primary {
			return false, fmt.Errorf("%s is no longer the primary", leader.Name)
		}
		offset = now.offset
		for _, replica := range replicas {
			late = replica.peer.Name
			own, _, err := replica.replication()
			if err != nil || own.primary || own.replicationID != now.replicationID || own.offset < offset {
				return false, err
			}
		}
		late = "a replica that the driver cannot ask"
		return c.othersHave(offset, acknowledged), nil
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%s did not catch up while writes were paused for %s", cmp.Or(late, "the replicas"), timeout)
	}
	return offset, err
}

func (c candidates) othersHave(offset int64, acknowledged map[string]int64) bool {
	for _, reached := range acknowledged {
		if c.unlisted && reached < offset {
			return false
		}
	}
	return !slices.ContainsFunc(c.others, func(address string) bool { return acknowledged[address] < offset })
}

// replication reads only that section of INFO.
func (p *process) replication() (now server, acknowledged map[string]int64, err error) {
	info, err := p.text("INFO", "replication")
	if err != nil {
		return now, nil, err
	}
	now, err = parseInfo(info)
	return now, parseAcknowledged(info), err
}

// parseAcknowledged gives each replica's offset by its address,
// from lines like slave0:ip=10.0.0.1,port=6379,state=online,offset=7,lag=0.
func parseAcknowledged(info string) map[string]int64 {
	acknowledged := map[string]int64{}
	for key, value := range fieldsOf(info) {
		if !strings.HasPrefix(key, "slave") || !strings.HasPrefix(value, "ip=") {
			continue
		}
		replica := map[string]string{}
		for pair := range strings.SplitSeq(value, ",") {
			name, text, _ := strings.Cut(pair, "=")
			replica[name] = text
		}
		offset, _ := strconv.ParseInt(replica["offset"], 10, 64) // One that cannot be read counts as behind.
		acknowledged[net.JoinHostPort(replica["ip"], replica["port"])] = offset
	}
	return acknowledged
}
