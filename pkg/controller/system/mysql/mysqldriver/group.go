package mysqldriver

import (
	"errors"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/util/version"

	"quorate.dev/quorate/pkg/controller/system/mysql/mysqlclient"
)

const selectMembers = `SELECT MEMBER_ID AS id, MEMBER_ID = @@server_uuid AS self, MEMBER_STATE AS state, MEMBER_ROLE AS role,
MEMBER_VERSION AS version, COUNT_TRANSACTIONS_IN_QUEUE + COUNT_TRANSACTIONS_REMOTE_IN_APPLIER_QUEUE AS backlog
FROM performance_schema.replication_group_members LEFT JOIN performance_schema.replication_group_member_stats USING (MEMBER_ID)`

// The values of MEMBER_STATE.
const (
	online      = "ONLINE"
	recovering  = "RECOVERING"
	unreachable = "UNREACHABLE"
	failed      = "ERROR"
)

// server is one row of a member's list.
type server struct {
	id, state string
	primary   bool
	// version is nil for a server that is in no group.
	version *version.Version
	// backlog counts the transactions that it has received, and has yet to apply.
	backlog uint64
}

// group is the servers that one member sees, by their IDs.
// It has that member itself, unless the plugin has never started.
type group struct {
	self    server
	servers map[string]server
}

var uuid = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

func groupOf(rows []mysqlclient.Row) (group, error) {
	g := group{servers: map[string]server{}}
	for _, row := range rows {
		if row["id"] == "" {
			continue // A plugin that has never started lists one row with no ID.
		}
		listed := server{id: row["id"], state: row["state"], primary: row["role"] == "PRIMARY"}
		listed.version, _ = version.ParseGeneric(row["version"])
		listed.backlog, _ = strconv.ParseUint(row["backlog"], 10, 64) // A server has none until it has sent its statistics.
		if !uuid.MatchString(listed.id) || (listed.state == online && listed.version == nil) {
			return group{}, errors.New("replication_group_members has a server with no valid ID or version")
		}
		g.servers[listed.id] = listed
		if row["self"] == "1" {
			g.self = listed
		}
	}
	return g, nil
}

func (g group) count(is func(server) bool) (n int) {
	for _, listed := range g.servers {
		if is(listed) {
			n++
		}
	}
	return n
}

func (s server) reachable() bool { return s.state == online || s.state == recovering }

// serves reports whether the member is online with a majority. One that is cut off goes on calling itself online.
func (g group) serves() bool {
	return g.self.state == online && 2*g.count(server.reachable) > len(g.servers)
}

func (g group) multiPrimary() bool { return g.count(func(s server) bool { return s.primary }) > 1 }

func (g group) leads() bool { return g.serves() && g.self.primary && !g.multiPrimary() }

// withTimeout is the first version whose hand-off can be kept from waiting for ever on an open transaction.
var withTimeout = version.MustParseGeneric("8.0.29")

// electable reports whether a server can be made the primary. Only one of the group's lowest version can.
func (g group) electable(id string) bool {
	candidate := g.servers[id]
	if candidate.state != online || candidate.version.LessThan(withTimeout) {
		return false
	}
	older := func(other server) bool { return other.version != nil && other.version.LessThan(candidate.version) }
	return g.count(older) == 0
}
