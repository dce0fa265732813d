package valkeydriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"

	"quorate.dev/quorate/pkg/controller/system/wire"
)

// These hold for all the replies on one connection.
// A Sentinel takes 40 items and about 1 KiB for each primary that it monitors.
const (
	mostBytes = 1 << 20
	mostItems = 1 << 16
	// The client takes about so much memory for an item, and for each list or map, which it reads by calling itself.
	itemWeight, listWeight = 96, 512
)

var (
	errLength = errors.New("the reply declares an impossible length")
	errBytes  = fmt.Errorf("the reply is over %d MiB", mostBytes>>20)
	errItems  = fmt.Errorf("the reply has more than %d items", mostItems)
)

// declaration is what may be the length of a string or a list.
type declaration struct {
	// kind is the character before the digits, or zero if there is no length.
	kind     byte
	negative bool
	length   int
}

// bounded refuses lengths that the client would allocate on trust, and so lets no member end the controller.
type bounded struct {
	net.Conn
	ctx context.Context
	// reading is the length that is being read.
	reading declaration
	// ended is the length before the last character, if that character has ended one.
	ended declaration
	// These are sums: of the bytes read, and of the bytes, items and lists declared.
	read, bytes, items, lists int
}

func (b *bounded) weight() int { return max(b.read, b.bytes) + b.items*itemWeight + b.lists*listWeight }

func (b *bounded) Read(p []byte) (int, error) {
	n, err := b.Conn.Read(p)
	before := b.weight()
	for _, c := range p[:n] {
		if err := b.take(c); err != nil {
			return 0, err
		}
	}
	if err := wire.Reserve(b.ctx, b.weight()-before); err != nil {
		return 0, err
	}
	return n, err
}

// take counts a length where the client would: its digits are followed by one character, and a line feed. Texts have
// the likes of offset=123456789,lag=0 and [77->-292f8b], which are no lengths.
func (b *bounded) take(c byte) error {
	b.read++
	ended, now := b.ended, &b.reading
	b.ended = declaration{}
	inLength := now.kind != 0
	switch {
	case b.read > mostBytes:
		return errBytes
	case inLength && c >= '0' && c <= '9':
		now.length = min(10*now.length+int(c-'0'), mostBytes+1)
		return nil
	case inLength && c == '?': // The parts of a streamed reply would go uncounted.
		return errLength
	case inLength && c == '-' && now.length == 0 && !now.negative:
		now.negative = true
		return nil
	case c == '\n':
		last := *now
		*now = declaration{}
		return cmp.Or(b.declare(ended), b.declare(last))
	}
	b.ended = *now
	*now = declaration{}
	if strings.IndexByte("$*%~>|=!", c) >= 0 {
		now.kind = c
	}
	return nil
}

func (b *bounded) declare(d declaration) error {
	switch d.kind {
	case 0:
		return nil
	case '$', '=', '!':
		b.bytes += d.length
	default:
		b.items += d.length
		b.lists++
	}
	switch {
	case d.negative && d.length > 1:
		return errLength
	case b.bytes > mostBytes:
		return errBytes
	case b.items > mostItems:
		return errItems
	}
	return nil
}
