package zookeeperdriver

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

const mostServers = 1000

// config is an ensemble's committed list of servers.
type config struct {
	servers []server
	version int64
}

type server struct {
	id    int64
	host  string
	votes bool
}

func (s server) String() string { return fmt.Sprintf("server.%d", s.id) }

func (s server) unspecified() bool {
	address, err := netip.ParseAddr(s.host)
	return err == nil && address.IsUnspecified()
}

// is reports whether a server's line names a member, by a short name, a full name or an address.
func (s server) is(peer driver.Peer) bool {
	if address, err := netip.ParseAddr(s.host); err == nil {
		own, _ := netip.ParseAddr(peer.IP) // One that is not running has none, and matches nothing.
		return address == own
	}
	label, _, _ := strings.Cut(s.host, ".")
	return strings.EqualFold(label, peer.Name)
}

// find returns a member's line. Two lines may share a first label while servers
// move between namespaces, so the member's full name counts for more.
func (c config) find(peer driver.Peer) (server, bool) {
	if s, found := c.first(func(s server) bool { return s.host == peer.Host }); found {
		return s, true
	}
	return c.first(func(s server) bool { return s.is(peer) })
}

func (c config) first(matches func(server) bool) (server, bool) {
	if i := slices.IndexFunc(c.servers, matches); i >= 0 {
		return c.servers[i], true
	}
	return server{}, false
}

// parseConfig reads the text of /zookeeper/config.
func parseConfig(text string) (config, error) {
	var c config
	versioned := false
	for line := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(line, "=")
		if id, isServer := strings.CutPrefix(key, "server."); isServer {
			s, ok := parseServer(id, value)
			if _, repeated := c.first(func(other server) bool { return other.id == s.id }); !ok || repeated {
				return config{}, fmt.Errorf("entry %d of %s is malformed, or repeats an id", len(c.servers)+1, configPath)
			}
			if len(c.servers) == mostServers {
				return config{}, fmt.Errorf("%s has more than %d servers", configPath, mostServers)
			}
			c.servers = append(c.servers, s)
		} else if key == "version" {
			// A negative version would make a reconfiguration unconditional.
			version, err := strconv.ParseUint(value, 16, 63)
			c.version = int64(version)
			versioned = err == nil
		}
	}
	if len(c.servers) == 0 || !versioned {
		return config{}, errors.New(configPath + " lacks servers or a version; set standaloneEnabled=false on every server")
	}
	return c, nil
}

// parseServer reads host:port:port[|host:port:port...][:role][;client address].
func parseServer(id, value string) (server, bool) {
	addresses, _, _ := strings.Cut(value, ";")
	host, _, hasPorts := strings.Cut(addresses, ":")
	if bracketed, isIPv6 := strings.CutPrefix(addresses, "["); isIPv6 {
		host, _, hasPorts = strings.Cut(bracketed, "]:")
	}
	number, err := strconv.ParseInt(id, 10, 64)
	return server{number, host, !strings.HasSuffix(addresses, ":observer")}, err == nil && hasPorts && host != ""
}
