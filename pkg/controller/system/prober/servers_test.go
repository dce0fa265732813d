package prober

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.mongodb.org/mongo-driver/v2/bson"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// listening has one member served on loopback, while the rest answer as recorded.
func listening(t *testing.T, r *recording.Recording, name string, serve func(net.Conn)) wire.Route {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	route := misbehaving(r, name, nil)
	route.Dial = func(ctx context.Context, _ driver.Peer, _ int32) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", listener.Addr().String())
	}
	return route
}

// valkeyServer gives each command, whose words are joined by spaces, its answer in RESP.
func valkeyServer(answer func(command string) string) func(net.Conn) {
	return func(conn net.Conn) {
		for lines := bufio.NewScanner(conn); lines.Scan(); {
			var count int
			_, _ = fmt.Sscanf(lines.Text(), "*%d", &count)
			var words []string
			for len(words) < count && lines.Scan() && lines.Scan() {
				words = append(words, lines.Text())
			}
			_, _ = io.WriteString(conn, answer(strings.Join(words, " ")))
		}
	}
}

// mongoServer is a primary that gives one answer to every command but hello.
func mongoServer(answer bson.M) func(net.Conn) {
	const opReply, opQuery, opMsg = 1, 2004, 2013
	type header struct{ Length, ID, ResponseTo, Op int32 }
	return func(conn net.Conn) {
		for {
			var in header
			if binary.Read(conn, binary.LittleEndian, &in) != nil {
				return
			}
			request, _ := io.ReadAll(io.LimitReader(conn, int64(in.Length)-16))
			reply := answer
			if in.Op == opQuery || bytes.Contains(request, []byte("hello")) {
				reply = bson.M{"ok": 1, "isWritablePrimary": true, "ismaster": true, "setName": "rs", "maxWireVersion": 21}
			}
			op := int32(opMsg)
			body := make([]byte, 5)
			if in.Op == opQuery {
				op = opReply
				body = binary.LittleEndian.AppendUint32(make([]byte, 16), 1)
			}
			document, _ := bson.Marshal(reply)
			body = append(body, document...)
			_ = binary.Write(conn, binary.LittleEndian, header{Length: int32(16 + len(body)), ResponseTo: in.ID, Op: op})
			_, _ = conn.Write(body)
		}
	}
}

// jmxServerThatThrows answers the first call with an exception of a class.
func jmxServerThatThrows(class string) func(net.Conn) {
	const accepted, thrown = "\x4e\x00\x00\x00\x00\x00\x00", "\x51\xac\xed\x00\x05\x77\x0f\x02"
	exception := "\x73\x72\x00" + string(rune(len(class))) + class + strings.Repeat("\x00", 8) + "\x02\x00\x00\x70\x78\x70"
	return func(conn net.Conn) {
		_, _ = io.WriteString(conn, accepted+thrown+strings.Repeat("\x00", 14)+exception)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func (s subject) speaksMySQL() bool { return s.name == "galera" || s.name == "mysqlGroup" }

// awaitMySQLRequestForTLS is what a server does in plain text, before it starts TLS.
func awaitMySQLRequestForTLS(conn net.Conn) {
	const greeting = "\x0a9.6.0\x00\x01\x00\x00\x0012345678\x00\x01\x8a"
	_, _ = conn.Write(append([]byte{byte(len(greeting)), 0, 0, 0}, greeting...))
	_, _ = io.CopyN(io.Discard, conn, 36)
}

// httpServer answers with a response that lacks only its first word.
func httpServer(response string) func(net.Conn) {
	return func(conn net.Conn) {
		if _, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.WriteString(conn, "HTTP/1.1 "+response)
		}
	}
}
