package etcddriver

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// Inspect gives the index that the member knows to be committed.
// Its term is left out, since that grows with each failed election.
func (e *cluster) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	// A login goes through Raft, so with no leader only the metrics can be had. Those do not have the cluster's ID.
	if e.access.Username != "" {
		if position, err := e.positionInMetrics(ctx, peer); err == nil && !position.KnowsLeader {
			return position, nil
		}
	}
	s := &session{cluster: e, ctx: ctx, peer: peer}
	defer s.close()
	status, err := s.status()
	if err != nil {
		return driver.Position{}, err
	}
	position := positionOf(status.Leader != 0, int64(status.RaftIndex), status.Header.Revision)
	if !position.Empty {
		position.Cluster = strconv.FormatUint(status.Header.ClusterId, 16)
	}
	return position, nil
}

// positionOf takes a store for empty while it is at its first revision, which is before any write.
func positionOf(knowsLeader bool, index, revision int64) driver.Position {
	if revision <= 1 {
		return driver.Position{KnowsLeader: knowsLeader, Empty: true}
	}
	return driver.Position{KnowsLeader: knowsLeader, Index: &index, Revision: revision}
}

func (e *cluster) positionInMetrics(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	request := wire.HTTP{Method: http.MethodGet, Port: e.spec.ClientPort, Path: "/metrics", Limit: 4 << 20}
	reply, err := request.Send(ctx, driver.Access{TLS: e.access.TLS}, peer)
	if err != nil {
		return driver.Position{}, err
	}
	gauge := func(name string) int64 {
		_, rest, _ := strings.Cut(string(reply.Body), "\n"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, parseErr := strconv.ParseFloat(text, 64)
		if parseErr != nil {
			err = errors.New("its metrics have no " + name)
		}
		return int64(value)
	}
	knowsLeader := gauge("etcd_server_has_leader") != 0
	index := gauge("etcd_server_proposals_applied_total")
	revision := gauge("etcd_debugging_mvcc_current_revision")
	return positionOf(knowsLeader, index, revision), err
}
