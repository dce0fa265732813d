// Package etcddriver drives etcd through its v3 client.
package etcddriver

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/etcd"
)

type cluster struct {
	spec   *v1alpha1.EtcdDriver
	access driver.Access
}

// Kind makes the driver.
var Kind = driver.Kind{New: func(c driver.Config) (driver.Driver, error) {
	return &cluster{c.Spec.Etcd, c.Access}, nil
}}

// acts are given the entry in the list of the member that a call is about, which is nil if it has none.
var acts = map[driver.Verb]func(*session, driver.Peer, *etcdserverpb.Member) error{
	driver.Join: (*session).join, driver.Leave: (*session).leave, driver.HandOff: (*session).handOff,
}

func (e *cluster) Do(ctx context.Context, call driver.Call, _ []driver.Peer) error {
	act := acts[call.Verb]
	if act == nil {
		return nil
	}
	s := &session{cluster: e, ctx: ctx, peer: call.Via}
	defer s.close()
	status, err := s.status()
	if err != nil {
		return fmt.Errorf("asking %s: %w", call.Via.Name, err)
	}
	list, err := s.members(status.Version)
	if err != nil {
		return fmt.Errorf("listing members: %w", err)
	}
	for _, entry := range list {
		if isEntryOf(entry, call.About) {
			return act(s, call.About, entry)
		}
	}
	return act(s, call.About, nil)
}

// isEntryOf matches by peer URL too, because a member that has yet to start has no name.
func isEntryOf(entry *etcdserverpb.Member, peer driver.Peer) bool {
	byURL := func(peerURL string) bool {
		parsed, err := url.Parse(peerURL)
		if err != nil {
			return false
		}
		host := parsed.Hostname()
		return strings.HasPrefix(peer.Host+".", strings.TrimSuffix(host, ".")+".") || (peer.IP != "" && host == peer.IP)
	}
	return entry.Name == peer.Name || slices.ContainsFunc(entry.PeerURLs, byURL)
}

// join adds a learner, and on a later call promotes it.
func (s *session) join(joiner driver.Peer, entry *etcdserverpb.Member) error {
	switch {
	case entry == nil:
		return s.do(func(c *clientv3.Client) (any, error) {
			return c.MemberAddAsLearner(s.ctx, []string{etcd.PeerURL(s.spec, joiner)})
		})
	case entry.IsLearner:
		return s.do(func(c *clientv3.Client) (any, error) { return c.MemberPromote(s.ctx, entry.ID) })
	}
	return nil
}

func (s *session) leave(_ driver.Peer, entry *etcdserverpb.Member) error {
	if entry == nil {
		return nil
	}
	return s.do(func(c *clientv3.Client) (any, error) { return c.MemberRemove(s.ctx, entry.ID) })
}

func (s *session) handOff(successor driver.Peer, entry *etcdserverpb.Member) error {
	if entry == nil {
		return fmt.Errorf("%s is not in etcd's list of members", successor.Name)
	}
	if status, err := s.status(); err != nil || status.Leader != status.Header.MemberId {
		return err
	}
	err := s.do(func(c *clientv3.Client) (any, error) { return c.MoveLeader(s.ctx, entry.ID) })
	if errors.Is(err, rpctypes.ErrNotLeader) {
		return nil
	}
	return err
}
