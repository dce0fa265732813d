package vault

import (
	"cmp"
	"strings"

	"quorate.dev/quorate/pkg/controller/system"
)

var recovery = system.Recovery{
	Steps: []string{
		"Stop every server but the one with the highest applied index, and make sure that none of them can start again with its data.",
		"On that server, write raft/peers.json in the data directory, with only its own id and cluster address. Restart it and unseal it.",
		"Start the others with empty data directories, and unseal each once it has joined.",
		"With no survivor, initialise one new server, run vault operator raft snapshot restore -force, and unseal it with the original keys.",
	},
	FromSurvivor: func(s system.Seed) []string { return seed(s, fromSurvivor) },
	FromBackup:   func(s system.Seed) []string { return seed(s, fromBackup) },
	DataDir: func(e *system.Evidence) string {
		return e.Value("VAULT_RAFT_PATH", "BAO_RAFT_PATH", "storage.raft.path")
	},
	Rejoins:      true,
	WouldNotJoin: wouldNotJoin,
	AtEachStart:  "unseal it with the keys that its data had, unless it unseals itself",
}

// wouldNotJoin has no objection to a server with no retry_join, which stays uninitialised until a person joins it.
func wouldNotJoin(e *system.Evidence) string {
	if !onRaft(e) {
		return "its storage is not Raft"
	}
	return ""
}

func seed(s system.Seed, script string) []string {
	// The makers' chart puts the pod's name in for this word before it starts the server.
	setting := func(name string) string { return strings.ReplaceAll(s.Value(name), "HOSTNAME", s.Self.Name) }
	return s.Script(identity+script, setting("storage.raft.node_id"),
		cmp.Or(setting("cluster_addr"), "https://"+s.Self.Host+":8201"))
}

// identity follows Vault, in which a variable wins over the configuration. With neither, the ID is in the file node-id.
const identity = `id=${BAO_RAFT_NODE_ID:-${VAULT_RAFT_NODE_ID:-$1}}
address=${BAO_CLUSTER_ADDR:-${VAULT_CLUSTER_ADDR:-$2}}
`

// fromSurvivor leaves the file that Vault reads once, when it is next unsealed, and then deletes.
const fromSurvivor = `test -f "$source/vault.db"
copy_source
[ -n "$id" ] || id=$(cat "$data/node-id")
printf '[{"id": "%s", "address": "%s", "non_voter": false}]' "$id" "${address#*//}" >"$data/raft/peers.json"
sync
`

// fromBackup restores into a server of its own on loopback. That server's key is of no use afterwards: the
// snapshot replaces all its storage, so it seals itself, and only the keys of the backup open it again.
const fromBackup = `vault=$(command -v vault || command -v bao)
for name in $(env | sed -n 's/^\(VAULT_[A-Z_]*\|BAO_[A-Z_]*\)=.*/\1/p' | grep -v LICENSE); do unset "$name"; done
export HOME=$scratch VAULT_ADDR=http://127.0.0.1:8200 VAULT_API_ADDR=http://127.0.0.1:8200 VAULT_CLIENT_TIMEOUT=1h
export VAULT_RAFT_PATH="$data" VAULT_RAFT_NODE_ID="$id" VAULT_CLUSTER_ADDR="$address"
cat >$scratch/server.hcl <<END
disable_mlock = true
storage "raft" {}
listener "tcp" {
  address              = "127.0.0.1:8200"
  tls_disable          = true
  max_request_size     = -1
  max_request_duration = "1h"
}
END
test -r "$source" || { echo "$source is missing, or the user that the members run as may not read it"; exit 1; }
is_sealed() { "$vault" status | grep -q '^Sealed *true'; }
start_server "$vault" server -config=$scratch/server.hcl
await is_sealed
"$vault" operator init -key-shares=1 -key-threshold=1 >$scratch/keys
"$vault" operator unseal "$(sed -n 's/^Unseal Key 1: //p' $scratch/keys)" >/dev/null
export VAULT_TOKEN="$(sed -n 's/^Initial Root Token: //p' $scratch/keys)"
await "$vault" read sys/storage/raft/configuration
"$vault" operator raft snapshot restore -force "$source"
await is_sealed
# A restore that fails seals the server too.
grep -q 'restored user snapshot' $scratch/log || { tail -n 5 $scratch/log; exit 1; }
stop_server
`
