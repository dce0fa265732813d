package mysqlclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const (
	// mostBytes caps all that a server sends over one connection.
	mostBytes   = 64 << 10
	mostColumns = 16
	// decodedWeight is how many times its size a reply takes once it is rows.
	decodedWeight = 4

	// A packet's header has three bytes of length, and then its number in the exchange.
	headerSize, sequenceAt = 4, 3
	// A request for TLS is the fixed start of a login, whose first four bytes are the client's capabilities.
	tlsRequestSize = 32
	capabilityTLS  = 1 << 11
	errorPacket    = 0xff
)

// packets checks each packet before the library sees it,
// since that allocates whatever length or number of columns it is told.
// To see the packets, it has to start TLS itself. The library then believes that the connection is plain.
type packets struct {
	// Conn stays the plain connection, which the library may close at any time.
	net.Conn
	ctx context.Context
	// tls is nil for a plain connection.
	tls     *tls.Config
	secured *tls.Conn

	unread   bytes.Reader
	received int
	// greeting is the server's first packet.
	greeting []byte
	// skipped is 1 during a login over TLS, in which the library has not counted the request for TLS.
	skipped byte
	// awaitsResult is set between a statement and the first packet of its answer.
	awaitsResult bool
	// failed keeps the cause, which the library would only log.
	failed atomic.Pointer[error]
}

func (p *packets) failure() error {
	if err := p.failed.Load(); err != nil {
		return *err
	}
	return nil
}

func (p *packets) fail(err error) error {
	p.failed.CompareAndSwap(nil, &err)
	return err
}

func (p *packets) stream() io.ReadWriter {
	if p.secured != nil {
		return p.secured
	}
	return p.Conn
}

func (p *packets) Read(to []byte) (int, error) {
	if p.unread.Len() == 0 {
		packet, err := p.next()
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = errUnreadable
		}
		if err != nil {
			return 0, p.fail(err)
		}
		p.unread.Reset(packet)
	}
	return p.unread.Read(to)
}

func (p *packets) next() ([]byte, error) {
	header := make([]byte, headerSize)
	if _, err := io.ReadFull(p.stream(), header); err != nil {
		return nil, err
	}
	size := int(binary.LittleEndian.Uint32(header) & 0xffffff)
	p.received += headerSize + size
	if size == 0 || p.received > mostBytes {
		return nil, fmt.Errorf("the reply is over %d KiB, or is not MySQL's", mostBytes>>10)
	}
	if err := wire.Reserve(p.ctx, size*decodedWeight); err != nil {
		return nil, err
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(p.stream(), body); err != nil {
		return nil, err
	}
	if p.greeting == nil {
		p.greeting = body
	}
	// This byte is the number of columns. Other values ask for a local file, or announce a further result.
	if first := body[0]; p.awaitsResult && first != errorPacket && (first == 0 || first > mostColumns) {
		return nil, fmt.Errorf("the reply is not a table of up to %d columns", mostColumns)
	}
	p.awaitsResult = false
	header[sequenceAt] -= p.skipped
	return append(header, body...), nil
}

// Write is given one whole packet at a time.
func (p *packets) Write(given []byte) (int, error) {
	packet := slices.Clone(given)
	if p.tls != nil && p.secured == nil {
		if err := p.startTLS(packet); err != nil {
			return 0, p.fail(err)
		}
	}
	if startsCommand := packet[sequenceAt] == 0; startsCommand {
		p.skipped = 0
		p.awaitsResult = true
	}
	packet[sequenceAt] += p.skipped
	return p.stream().Write(packet)
}

// startTLS sends only the start of the login, which has neither the user nor the password.
// It marks the login as one over TLS.
func (p *packets) startTLS(login []byte) error {
	if !offersTLS(p.greeting) || len(login) < headerSize+tlsRequestSize {
		return driver.Refused(errors.New("the server does not offer TLS"))
	}
	capabilities := login[headerSize:]
	binary.LittleEndian.PutUint32(capabilities, binary.LittleEndian.Uint32(capabilities)|capabilityTLS)
	request := append([]byte{tlsRequestSize, 0, 0, login[sequenceAt]}, capabilities[:tlsRequestSize]...)
	if _, err := p.Conn.Write(request); err != nil {
		return err
	}
	p.secured = tls.Client(p.Conn, p.tls)
	p.skipped = 1
	return p.secured.HandshakeContext(p.ctx)
}

// offersTLS reads the server's capabilities.
// They follow its version, the connection's ID, and the start of a challenge.
func offersTLS(greeting []byte) bool {
	const capabilitiesAt = 4 + 8 + 1
	_, rest, _ := bytes.Cut(greeting, []byte{0})
	return len(rest) >= capabilitiesAt+2 && binary.LittleEndian.Uint16(rest[capabilitiesAt:])&capabilityTLS != 0
}
