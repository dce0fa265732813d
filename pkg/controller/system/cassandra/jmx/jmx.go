// Package jmx reads attributes of a JVM's MBeans, over Java's RMI, as nodetool does.
package jmx

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// Value is an attribute that is a text, a boolean, or a collection of texts.
type Value struct {
	// Text is "true" or "false" for a boolean.
	Text string `json:"text,omitempty"`
	// Items has a list's items, or a map's keys and values in turn.
	Items []string `json:"items,omitempty"`
}

// method is what RMI calls a method by: a number in the registry, and elsewhere a hash of its signature.
type method struct {
	number int32
	hash   int64
}

var (
	lookup       = method{2, 0x44154dc9d4e63bdf}
	newClient    = method{-1, -1089742558549201240}
	getAttribute = method{-1, -1089783104982388203}
	closeClient  = method{-1, -4742752445160157748}
)

// Attributes reads some attributes of one MBean.
func Attributes(
	ctx context.Context, peer driver.Peer, port int32, access driver.Access, bean string, names []string,
) (map[string]Value, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &session{ctx: ctx, peer: peer, access: access, links: map[int32]*link{}}
	server, err := s.callForStub(stub{port: port}, lookup, appendString(nil, "jmxrmi"))
	if err != nil {
		return nil, err
	}
	credentials := []byte{tagNull}
	if access.Username != "" {
		credentials = appendStrings(nil, access.Username, access.Password)
	}
	client, err := s.callForStub(server, newClient, credentials)
	if err != nil {
		return nil, err
	}
	// The JVM keeps a thread for each client, for two minutes if this fails.
	defer func() { _, _ = s.call(client, closeClient, nil) }()

	values := map[string]Value{}
	for _, name := range names {
		// The last argument is the subject to act for.
		result, err := s.call(client, getAttribute, append(appendString(appendObjectName(nil, bean), name), tagNull))
		if err == nil {
			values[name], err = valueOf(result)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	return values, nil
}

func valueOf(result *object) (value Value, err error) {
	if result == nil {
		return value, nil
	}
	switch result.class {
	case classString:
		value.Text = string(result.data)
	case "java.lang.Boolean":
		value.Text = fmt.Sprint(string(result.data) == "\x01")
	default:
		for _, item := range result.children {
			if item == nil || item.class != classString {
				return value, errUnreadable
			}
			value.Items = append(value.Items, string(item.data))
		}
	}
	return value, nil
}

// stub names an object in the JVM. Its host is not kept, since a driver connects only to the member itself.
type stub struct {
	port int32
	// id is zero for the registry.
	id [22]byte
}

// stubOf reads what a RemoteObject writes: a kind of reference, a host, a port and an ID.
// A socket factory may stand between the last two.
func stubOf(result *object) (found stub, err error) {
	if result == nil {
		return found, errUnreadable
	}
	kind, rest := cutText(result.data)
	if kind == "UnicastRef2" && len(rest) > 0 {
		rest = rest[1:] // This byte says whether there is a socket factory.
	}
	_, rest = cutText(rest)
	if len(rest) < 4+len(found.id) {
		return found, errUnreadable
	}
	port := binary.BigEndian.Uint32(rest)
	if port == 0 || port > 65535 {
		return found, errUnreadable
	}
	found.port = int32(port)
	copy(found.id[:], rest[4:])
	return found, nil
}

// cutText takes a text, which has two bytes of length before it. The rest is empty if the data is too short.
func cutText(data []byte) (text string, rest []byte) {
	if len(data) < 2 {
		return "", nil
	}
	end := 2 + int(binary.BigEndian.Uint16(data))
	if len(data) < end {
		return "", nil
	}
	return string(data[2:end]), data[end:]
}

// session has one connection for each port, since a JVM may serve JMX on another port
// than its registry. The connections are closed when ctx is done.
type session struct {
	ctx    context.Context
	peer   driver.Peer
	access driver.Access
	links  map[int32]*link
}

type link struct {
	conn net.Conn
	in   *bufio.Reader
}

// The bytes of RMI's transport.
const (
	hello                   = "JRMI\x00\x02\x4b"
	helloAccepted           = 0x4e
	messageCall             = 0x50
	messageReturn           = 0x51
	returnedValue           = 1
	returnHeaderSize        = 15
	clientWithNoHostNorPort = "\x00\x00\x00\x00\x00\x00"
)

func (s *session) open(port int32) (*link, error) {
	if known := s.links[port]; known != nil {
		return known, nil
	}
	conn, err := wire.Connect(s.ctx, s.peer, port, s.access)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, hello); err != nil {
		return nil, err
	}
	l := &link{conn: conn, in: bufio.NewReader(conn)}
	// The server answers with the host and the port from which it sees the client come.
	d := newDecoder(s.ctx, l.in)
	if d.byte() != helloAccepted {
		d.fail(errUnreadable)
	}
	d.text()
	d.take(4)
	if d.err != nil {
		return nil, d.err
	}
	s.links[port] = l
	_, err = io.WriteString(conn, clientWithNoHostNorPort)
	return l, err
}

func (s *session) callForStub(on stub, m method, arguments []byte) (stub, error) {
	result, err := s.call(on, m, arguments)
	if err != nil {
		return stub{}, err
	}
	return stubOf(result)
}

func (s *session) call(on stub, m method, arguments []byte) (*object, error) {
	l, err := s.open(on.port)
	if err != nil {
		return nil, err
	}
	header := binary.BigEndian.AppendUint32(on.id[:], uint32(m.number))
	header = binary.BigEndian.AppendUint64(header, uint64(m.hash))
	request := append([]byte{messageCall}, streamHeader...)
	request = append(request, tagBlock, byte(len(header)))
	request = append(request, header...)
	if _, err := l.conn.Write(append(request, arguments...)); err != nil {
		return nil, err
	}
	return readReturn(newDecoder(s.ctx, l.in), m != closeClient)
}

// readReturn reads the answer to a call, which is a value, nothing, or an exception.
func readReturn(d *decoder, hasValue bool) (*object, error) {
	if d.byte() != messageReturn || string(d.take(len(streamHeader))) != streamHeader || d.byte() != tagBlock ||
		d.byte() != returnHeaderSize {
		d.fail(errUnreadable)
	}
	thrown := d.byte() != returnedValue
	d.take(returnHeaderSize - 1)
	var result *object
	if hasValue || thrown {
		result = d.object(d.byte())
	}
	switch {
	case d.err != nil:
		return nil, d.err
	case thrown && slices.ContainsFunc(d.handles, isSecurityException):
		// Cassandra wraps that in a RuntimeException, so it may be anywhere among the causes.
		return nil, driver.Refused(errors.New("JMX wants a login; name its user in credentialsSecret or credentials"))
	case thrown:
		return nil, explain(result)
	}
	return result, nil
}

func isSecurityException(o *object) bool { return o.class == "java.lang.SecurityException" }

var exceptionName = regexp.MustCompile(`^javax?(\.[a-z]+){1,3}\.[A-Z][A-Za-z]{0,40}Exception$`)

// explain names an exception by its class. Its message is the server's, and may repeat anything.
func explain(thrown *object) error {
	if thrown != nil && exceptionName.MatchString(thrown.class) {
		return errors.New("the server threw " + thrown.class)
	}
	return errors.New("the server threw an exception")
}
