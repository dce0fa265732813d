package consul

import (
	"cmp"

	"quorate.dev/quorate/pkg/controller/system"
)

var recovery = system.Recovery{
	Steps: []string{
		"Stop all servers, and make sure that the lost ones cannot start again with their data.",
		"On the server with the highest last log term and index, write raft/peers.json in the data directory, with only its own ID and address.",
		"Start it, and then the others with empty data directories.",
		"With no survivor, start a new cluster of the same version, and run consul snapshot restore.",
	},
	FromSurvivor: func(s system.Seed) []string { return s.Script(fromSurvivor, s.Value("-node-id", "node_id")) },
	FromBackup: func(s system.Seed) []string {
		return s.Script(fromBackup, s.Value("-node-id", "node_id"), cmp.Or(s.Value("-datacenter", "datacenter"), "dc1"))
	},
	DataDir: func(e *system.Evidence) string { return e.Value("-data-dir", "data_dir") },
	Rejoins: true,
	WouldNotJoin: func(e *system.Evidence) string {
		if e.On("-bootstrap", "bootstrap") || e.Value("-bootstrap-expect", "bootstrap_expect") == "1" {
			return "it would bootstrap a cluster of its own; set bootstrap_expect to the number of servers"
		}
		return ""
	},
}

// In both scripts the server's address in Raft's list is loopback, since the member's pod has no address yet.
// Servers find each other by ID through gossip, and the leader corrects the list once the others have joined.

// fromSurvivor leaves the file that Consul reads once, at its next start, and then deletes.
const fromSurvivor = `test -f "$source/raft/peers.info"
copy_source
rm -f "$data"/serf/*.snapshot
id=${1:-$(cat "$data/node-id")}
printf '[{"id": "%s", "address": "127.0.0.1:8300", "non_voter": false}]' "$id" >"$data/raft/peers.json"
sync
`

// fromBackup restores into a server of its own on loopback.
// That has no ACLs, so it needs no token, and it leaves the mesh's CA alone.
const fromBackup = `for name in $(env | sed -n 's/^\(CONSUL_[A-Z_]*\)=.*/\1/p' | grep -v LICENSE); do unset "$name"; done
consul snapshot inspect "$source" >/dev/null
start_server consul agent -server -bootstrap -bind=127.0.0.1 -data-dir="$data" -node-id="$1" -datacenter="$2" \
	-hcl='connect { enabled = false }' -hcl='peering { enabled = false }' -hcl='disable_update_check = true'
await consul operator raft list-peers
consul snapshot restore "$source"
stop_server
rm -rf "$data/serf"
`
