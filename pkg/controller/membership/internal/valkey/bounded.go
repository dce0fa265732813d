package valkey

import (
	"errors"
	"net"
	"strings"
)

// mostDeclared caps the sum of the lengths that one connection's replies declare.
const mostDeclared = 1 << 20

var errLength = errors.New("the reply declares an impossible length")

// bounded refuses lengths that the client would allocate on trust, and so lets
// no member end the controller.
type bounded struct {
	net.Conn
	inLength, negative bool
	length, declared   int
}

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Conn.Read(p)
	for _, c := range p[:n] {
		if !b.take(c) {
			return 0, errLength
		}
	}
	return n, err
}

func (b *bounded) take(c byte) bool {
	switch {
	case b.inLength && c >= '0' && c <= '9':
		b.length = min(10*b.length+int(c-'0'), mostDeclared+1)
		return true
	case b.inLength && c == '?': // The parts of a streamed reply would go uncounted.
		return false
	case b.inLength && c == '-' && b.length == 0:
		b.negative = true
		return true
	case b.inLength && c != ',': // INFO has the likes of offset=123456789, in its text.
		if b.declared += b.length; b.negative && b.length > 1 {
			return false
		}
	}
	b.inLength, b.negative, b.length = strings.IndexByte("$*%~>|=!", c) >= 0, false, 0
	return b.declared <= mostDeclared
}
