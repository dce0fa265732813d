package zookeeperdriver

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/go-zookeeper/zk"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	opCreate, opGetData, opReconfig, opAuth = 1, 4, 16, 100

	codeNoNewQuorum, codeNoAuth, codeBadVersion, codeNodeExists, codeDisabled = -13, -102, -103, -110, -123
)

// script is how a fake ensemble behaves.
type script struct {
	// states holds each member's answer to srvr. One with none hangs up.
	states []string
	mntr   string
	// servers holds an ordinal, or ordinal:role, for each line of the configuration, and extra further lines.
	servers, extra string
	// refusal is the code with which every reconfiguration that adds a server fails.
	refusal int32
	// secretConfig lets only the super user read the configuration.
	secretConfig bool
	// session replaces the client protocol.
	session func(net.Conn)
	tls     *tls.Config
}

// fake is an ensemble on loopback, with an address for each member.
type fake struct {
	script
	spec  v1alpha1.ZooKeeperDriver
	peers []driver.Peer

	mu     sync.Mutex
	writes []string
}

func startFake(t *testing.T, s script) *fake {
	t.Helper()
	f := &fake{script: s, spec: v1alpha1.ZooKeeperDriver{PeerPort: 2888, ElectionPort: 3888}}
	for i, said := range s.states {
		peer := driver.Peer{Ordinal: i, Name: fmt.Sprint("zk-", i), Host: fmt.Sprintf("zk-%d.zk", i),
			Run: driver.Run{IP: fmt.Sprint("127.0.0.", i+1)}}
		f.peers = append(f.peers, peer)
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", driver.Address(peer, f.spec.ClientPort))
		if err != nil {
			t.Skipf("this machine lacks a second loopback address: %v", err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		f.spec.ClientPort = int32(listener.Addr().(*net.TCPAddr).Port)
		go f.accept(listener, said)
	}
	return f
}

func (f *fake) driver() driver.Driver {
	return ensemble{&f.spec, driver.Access{Username: "super", Password: "secret"}}
}

func (f *fake) accept(listener net.Listener, said string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		if f.tls != nil {
			conn = tls.Server(conn, f.tls)
		}
		go f.serve(conn, said)
	}
}

func (f *fake) serve(conn net.Conn, said string) {
	defer conn.Close()
	word := make([]byte, 4)
	if _, err := io.ReadFull(conn, word); err != nil {
		return
	}
	switch {
	case string(word) == "srvr":
		_, _ = io.WriteString(conn, said)
	case string(word) == "mntr":
		_, _ = io.WriteString(conn, f.mntr)
	case f.session != nil:
		f.session(conn)
	default:
		f.converse(io.MultiReader(bytes.NewReader(word), conn), conn)
	}
}

func (f *fake) converse(in io.Reader, out io.Writer) {
	readField(in)
	_, _ = out.Write(handshake())
	super := false
	for {
		request := bytes.NewBufferString(readField(in))
		if request.Len() == 0 {
			return
		}
		xid := read[int32](request)
		op := read[int32](request)
		if op == opAuth {
			read[int32](request)
			scheme := readField(request)
			credentials := readField(request)
			super = scheme == "digest" && credentials == "super:secret"
		}
		code, body := f.answer(op, request, super)
		_, _ = out.Write(frame(append([]any{xid, int64(1), code}, body...)...))
	}
}

func (f *fake) answer(op int32, request io.Reader, super bool) (code int32, body []any) {
	switch op {
	case opGetData:
		if f.secretConfig && !super {
			return codeNoAuth, nil
		}
		return 0, []any{f.config(), zk.Stat{}}
	case opCreate:
		f.record("create " + readField(request))
		return codeNodeExists, nil
	case opReconfig:
		return f.reconfigure(request, super), []any{f.config(), zk.Stat{}}
	}
	return 0, nil
}

func (f *fake) reconfigure(request io.Reader, super bool) (code int32) {
	joining := readField(request)
	leaving := readField(request)
	_ = readField(request)
	version := read[int64](request)
	switch {
	case !super:
		return codeNoAuth
	case version != 0x10000002a:
		return codeBadVersion
	case joining == "":
		f.record("remove " + leaving)
	case f.refusal == 0:
		f.record("add " + joining)
	default:
		return f.refusal
	}
	return 0
}

func (f *fake) config() string {
	text := f.extra + "\n"
	for entry := range strings.FieldsSeq(f.servers) {
		ordinal := entry[0] - '0'
		text += fmt.Sprintf("server.%d=zk-%d.zk:2888:3888%s;0.0.0.0:2181\n", ordinal+1, ordinal, entry[1:])
	}
	return text + "version=10000002a"
}

func (f *fake) record(write string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.writes = append(f.writes, write)
}

func (f *fake) written() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.writes, ", ")
}

// handshake grants session 1 for ten seconds.
func handshake() []byte { return frame(int32(0), int32(10000), int64(1), "password") }

// frame encodes a message, in which a string is preceded by its length.
func frame(fields ...any) []byte {
	var body []byte
	for _, field := range fields {
		if text, isText := field.(string); isText {
			body = binary.BigEndian.AppendUint32(body, uint32(len(text)))
			field = []byte(text)
		}
		body, _ = binary.Append(body, binary.BigEndian, field)
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

// read and readField give zero values once the client has hung up.
func read[T int32 | int64](r io.Reader) (n T) {
	_ = binary.Read(r, binary.BigEndian, &n)
	return n
}

func readField(r io.Reader) string {
	data, _ := io.ReadAll(io.LimitReader(r, int64(read[int32](r))))
	return string(data)
}
