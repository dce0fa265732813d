// Package driver defines what Quorate asks of a system, and holds what all drivers share.
package driver

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Driver talks to one set's system. It connects only to the addresses of the peers that it is given, and
// returns soon after its context is done. Every call is safe to repeat, and is confirmed by a later Observe.
type Driver interface {
	// Observe asks those of the set's members that are running.
	Observe(ctx context.Context, members []Peer) View
	// Do makes a call. A follow-up that the driver does not have is done already, and the
	// member that one is about may not be among the members any more.
	Do(ctx context.Context, call Call, members []Peer) error
}

// Kind is one way to drive a system, which a field of a MembershipSpec names.
type Kind struct {
	New func(Config) (Driver, error)
	// Timeout bounds an observation or a call. It is zero for three exchanges.
	Timeout time.Duration
}

// Config is what a driver is made from.
type Config struct {
	// Spec has its defaults applied.
	Spec      *v1alpha1.MembershipSpec
	Access    Access
	Namespace string
	Exec      ExecFunc
}

// ExecFunc runs a command in a container, and fails unless it exits with zero.
type ExecFunc func(ctx context.Context, namespace, pod, container string, command []string, stdout, stderr io.Writer) error

// Access is what a set's Secrets hold.
type Access struct {
	// TLS is nil for plain connections.
	TLS                *tls.Config
	Username, Password string
	// Token is a recipe's, and the rest is for Valkey's Sentinels.
	Token                              string
	SentinelUsername, SentinelPassword string
}

// TLSFor is the configuration for one member, or nil.
func (a Access) TLSFor(peer Peer) *tls.Config {
	config := a.TLS.Clone()
	if config != nil && config.ServerName == "" {
		config.ServerName = peer.Host
	}
	return config
}

// Address is where a member listens on a port.
func Address(peer Peer, port int32) string {
	return net.JoinHostPort(peer.IP, strconv.Itoa(int(port)))
}

// HostOf is an address with no scheme, user or port.
func HostOf(address string) string {
	host := address[strings.LastIndexAny(address, "/@")+1:]
	if bare, _, err := net.SplitHostPort(host); err == nil {
		host = bare
	}
	return strings.TrimSuffix(host, ".")
}

// NameOf names the member that a system knows by a pod's name, a DNS name or an IP address, with or without a scheme,
// a user and a port. A pod under the same Service gets its name even if it is not a member now.
// Anything else is left as it is.
func NameOf(address string, members []Peer) string {
	host := HostOf(address)
	pod, domain, qualified := strings.Cut(host, ".")
	for _, m := range members {
		_, own, known := strings.Cut(m.Host, ".")
		switch {
		case host == m.Name || (host == m.IP && host != ""):
			return m.Name
		case qualified && known && strings.HasPrefix(own+".", domain+"."):
			return pod
		case pod == m.Name && !known: // Replies that were saved by hand come with no DNS names.
			return pod
		}
	}
	return address
}

// Timeout is how long a system's own protocol gets for one exchange.
const Timeout = 3 * time.Second

// mostAtOnce bounds the connections of one observation.
const mostAtOnce = 32

// Answer is what one member said, or why it did not.
type Answer[T any] struct {
	Peer
	Value T
	Err   error
}

// AskEach asks the members that are running, several at once, and gives each the same time to answer.
func AskEach[T any](
	ctx context.Context, members []Peer, timeout time.Duration, ask func(context.Context, Peer) (T, error),
) []*Answer[T] {
	var answers []*Answer[T]
	var asking errgroup.Group
	asking.SetLimit(mostAtOnce)
	for _, peer := range members {
		if peer.IP == "" {
			continue
		}
		answer := &Answer[T]{Peer: peer}
		answers = append(answers, answer)
		asking.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			defer Recover(ctx, &answer.Err)
			answer.Value, answer.Err = ask(ctx, peer)
			return nil
		})
	}
	_ = asking.Wait() // Each answer has its own error.
	return answers
}

// Recover turns a panic into an error, and logs its stack, so that one system's odd
// answer does not end the work on every other. It has to be deferred.
func Recover(ctx context.Context, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the driver panicked: %v", cause)
		klog.FromContext(ctx).Error(*err, "Recovered from a panic", "stack", string(debug.Stack()))
	}
}

// Rivals is the hold for two or more members that say that they lead.
func Rivals(leaders []string) string {
	last := len(leaders) - 1
	return strings.Join(leaders[:last], ", ") + " and " + leaders[last] + " each claim to lead"
}
