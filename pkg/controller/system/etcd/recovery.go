package etcd

import (
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

var recovery = system.Recovery{
	Steps: []string{
		"Stop every member, and make sure that none can start again with its data.",
		"Take the latest snapshot, or else member/snap/db of the member with the highest Raft index, which needs --skip-hash-check.",
		"For each member run etcdutl snapshot restore on that one file, with the whole --initial-cluster, a new --initial-cluster-token, " +
			"--bump-revision 1000000000 and --mark-compacted.",
		"Start all members on the restored data directories.",
	},
	FromSurvivor: func(s system.Seed) []string {
		return append(restore(s, s.Source+"/member/snap/db"), "--skip-hash-check")
	},
	FromBackup: func(s system.Seed) []string { return restore(s, s.Source) },
	DataDir:    func(e *system.Evidence) string { return e.Value("--data-dir", "ETCD_DATA_DIR", "data-dir") },

	StartTogether: true,
	OnlySets:      true,
	Rejoins:       true,
	WouldNotJoin:  wouldNotJoin,
}

// wouldNotJoin guards against the worst outcome, in which empty members found a cluster of their own.
func wouldNotJoin(e *system.Evidence) string {
	if e.Value("--initial-cluster-state", "ETCD_INITIAL_CLUSTER_STATE", "initial-cluster-state") != "existing" {
		return "it would found a cluster of its own; pause, and set --initial-cluster-state to existing, " +
			"or in a QuorumSet to $(QUORATE_ETCD_INITIAL_CLUSTER_STATE)"
	}
	return ""
}

// revisionMargin is more than the writes of a week at a thousand a second, which the lost members may have taken.
const revisionMargin = 1_000_000_000

// restore makes a cluster with a new ID, which shuts out any old member, and with every member in its list. The others
// start empty and take that list, so they can vote and cannot be elected. It needs no shell, which etcd's image lacks.
func restore(s system.Seed, file string) []string {
	urlOf := func(peer driver.Peer) string { return PeerURL(s.Membership.Etcd, peer) }
	var cluster []string
	for _, peer := range s.Peers {
		cluster = append(cluster, peer.Name+"="+urlOf(peer))
	}
	command := []string{
		"etcdutl", "snapshot", "restore", file,
		// It refuses a directory that has anything in it, even lost+found,
		// unless the path leads through one that does not exist.
		"--data-dir=" + s.DataDir + "/absent/..",
		"--name=" + s.Self.Name, "--initial-advertise-peer-urls=" + urlOf(s.Self),
		"--initial-cluster=" + strings.Join(cluster, ","), "--initial-cluster-token=" + s.ID,
		// A watcher is then told that its revision is compacted, and lists again.
		"--bump-revision=" + strconv.FormatInt(s.Revision+revisionMargin, 10), "--mark-compacted",
	}
	if wal := s.Value("--wal-dir", "ETCD_WAL_DIR", "wal-dir"); wal != "" {
		command = append(command, "--wal-dir="+wal)
	}
	return command
}
