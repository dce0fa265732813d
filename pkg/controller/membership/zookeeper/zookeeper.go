// Package zookeeper drives a ZooKeeper ensemble through its client port:
// four-letter words tell each server's state, and dynamic reconfiguration
// changes the list of servers.
package zookeeper

import (
	"context"
	"crypto/tls"
	"errors"
	"net"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
)

// mostBytes caps a reply. The longest is a leader's mntr: 100 kB with two followers.
const mostBytes = 1 << 20

type ensemble struct {
	spec   *v1alpha1.ZooKeeperDriver
	access driver.Access
}

// New returns the driver for a spec whose ports have been defaulted.
func New(spec *v1alpha1.ZooKeeperDriver, access driver.Access) driver.Driver {
	return ensemble{spec, access}
}

func (ensemble) HandOff(context.Context, member.Peer, member.Peer) error {
	return errors.New("ZooKeeper has no command that moves leadership")
}

func (e ensemble) dial(ctx context.Context, peer member.Peer) (net.Conn, error) {
	// An empty address would mean the controller's own host.
	if peer.IP == "" {
		return nil, errors.New(peer.Name + " is not running")
	}
	address := driver.Address(peer, e.spec.ClientPort)
	if config := e.access.TLSFor(peer); config != nil {
		return (&tls.Dialer{Config: config}).DialContext(ctx, "tcp", address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
