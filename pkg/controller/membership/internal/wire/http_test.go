package wire

import (
	"testing"

	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
)

// Go never takes a proxy from the environment for loopback, so the test checks
// the transport itself.
func TestNoProxy(t *testing.T) {
	if (HTTP{}).transport(t.Context(), driver.Access{}, member.Peer{}).Proxy != nil {
		t.Error("the transport may use a proxy")
	}
}
