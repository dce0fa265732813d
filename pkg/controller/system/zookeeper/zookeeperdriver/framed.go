package zookeeperdriver

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
)

const (
	lengthSize = 4
	// headerSize is the fixed part that begins every reply, the handshake's too.
	headerSize = 16
)

// framed passes on only replies of a sane length. The library believes what it is told: it allocates any
// length, and a reply shorter than a header panics on a goroutine of its own, which would end the controller.
type framed struct {
	net.Conn
	unread bytes.Reader
}

func (f *framed) Read(p []byte) (int, error) {
	if f.unread.Len() == 0 {
		frame, err := readFrame(f.Conn)
		if err != nil {
			return 0, err
		}
		f.unread.Reset(frame)
	}
	return f.unread.Read(p)
}

// readFrame returns one reply, with the length that precedes it.
func readFrame(r io.Reader) ([]byte, error) {
	frame := make([]byte, lengthSize)
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(frame)
	if size < headerSize || size > mostBytes {
		return nil, fmt.Errorf("a reply of %d bytes", size)
	}
	frame = append(frame, make([]byte, size)...)
	if _, err := io.ReadFull(r, frame[lengthSize:]); err != nil {
		return nil, err
	}
	// In each reply that the driver asks for, what follows the header is a
	// field that begins with its own length, or with -1 if it is absent.
	if body := frame[lengthSize+headerSize:]; len(body) >= lengthSize {
		if claimed := int32(binary.BigEndian.Uint32(body)); int(claimed) > len(body)-lengthSize {
			return nil, fmt.Errorf("a field of %d bytes in a reply of %d", claimed, size)
		}
	}
	return frame, nil
}
