package mongodbdriver

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"go.mongodb.org/mongo-driver/v2/bson"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const (
	// mostBytes caps a reply. The longest is the status of a replica set, which has 50 members at most.
	mostBytes = 256 << 10
	mostDepth = 100
	// decodedWeight is how many times its size a reply takes while it is decoded.
	decodedWeight = 4

	headerSize   = 16
	opCompressed = 2012
)

// framed passes on only replies of a sane length, since the client allocates any length that it is told.
// It ends its link on another, and on a refusal, which under TLS 1.3 comes with the first read.
type framed struct {
	net.Conn
	*link
	unread io.Reader
	left   int
}

func (f *framed) Read(p []byte) (int, error) {
	if f.left == 0 {
		header := make([]byte, headerSize)
		if _, err := io.ReadFull(f.Conn, header); err != nil {
			if driver.IsRefusal(err) {
				f.end(err)
			}
			return 0, err
		}
		size, err := f.admit(header)
		if err != nil {
			f.end(err)
			return 0, err
		}
		f.unread = io.MultiReader(bytes.NewReader(header), f.Conn)
		f.left = size
	}
	n, err := f.unread.Read(p[:min(len(p), f.left)])
	f.left -= n
	return n, err
}

func (f *framed) admit(header []byte) (int, error) {
	size := binary.LittleEndian.Uint32(header)
	op := binary.LittleEndian.Uint32(header[12:])
	// The driver asks for no compression, and a compressed reply has a second length.
	if size < headerSize || size > mostBytes || op == opCompressed {
		return 0, fmt.Errorf("the reply is over %d KiB, or is not MongoDB's", mostBytes>>10)
	}
	return int(size), wire.Reserve(f.ctx, int(size)*decodedWeight)
}

var errUnreadable = errors.New("the reply does not have the form of MongoDB's")

// checkDepth comes before decoding, which calls itself for each level.
func checkDepth(document bson.Raw, depth int) error {
	if depth > mostDepth {
		return fmt.Errorf("the reply is nested more than %d deep", mostDepth)
	}
	values, err := document.Values()
	if err != nil {
		return errUnreadable
	}
	for _, value := range values {
		switch value.Type {
		case bson.TypeEmbeddedDocument, bson.TypeArray:
			if err := checkDepth(value.Value, depth+1); err != nil {
				return err
			}
		case bson.TypeCodeWithScope: // It holds a document too, and no reply has one.
			return errUnreadable
		default:
		}
	}
	return nil
}
