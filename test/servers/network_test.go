//go:build e2e && linux

package servers

import (
	"net"
	"slices"
)

// needOwnNetwork skips a test on a machine that has other addresses than loopback,
// since the given listener cannot be kept off them.
//
// Call it after the last fetch: a network namespace has no route out, so the run that is skipped fills the cache.
func (s *system) needOwnNetwork(listener string) {
	s.Helper()
	addresses, err := net.InterfaceAddrs()
	s.must(err)
	if slices.ContainsFunc(addresses, func(a net.Addr) bool { return !a.(*net.IPNet).IP.IsLoopback() }) {
		s.Skipf("%s listens on every address, so this needs a network namespace of its own, as make servers gives it",
			listener)
	}
}
