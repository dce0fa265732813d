package mysqlclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const password = "open-sesame"

func packet(sequence byte, body string) string {
	return string(binary.LittleEndian.AppendUint32(nil, uint32(len(body))|uint32(sequence)<<24)) + body
}

// greeting offers no TLS.
func greeting(plugin string) string {
	return packet(0,
		"\x0a9.6.0\x00\x01\x00\x00\x0012345678\x00\x81\x82\x21\x02\x00\x08\x01\x15"+strings.Repeat("\x00", 10)+
			"123456789012\x00"+plugin+"\x00")
}

var (
	loggedIn = greeting("mysql_native_password") + packet(2, "\x00\x00\x00\x02\x00\x00\x00")
	// oneColumn begins a table whose column is called a.
	oneColumn = packet(1, "\x01") +
		packet(2, "\x03def\x00\x00\x00\x01a\x00\x0c\x21\x00\xff\x00\x00\x00\xfd\x00\x00\x00\x00\x00")
	table = loggedIn + oneColumn + packet(3, "\x02ON") + packet(4, "\xfb") + packet(5, "\xfe\x00\x00\x02\x00\x00\x00")
)

// script is a server that says its text and hangs up. It keeps all that the client sends.
type script struct {
	net.Conn
	says  io.Reader
	heard bytes.Buffer
}

func (s *script) Read(p []byte) (int, error)  { return s.says.Read(p) }
func (s *script) Write(p []byte) (int, error) { return s.heard.Write(p) }

func query(t *testing.T, says string, config *tls.Config) (rows []Row, heard string, err error) {
	t.Helper()
	unused, _ := net.Pipe()
	server := &script{Conn: unused, says: strings.NewReader(says)}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	ctx = wire.With(ctx, wire.Route{Dial: func(context.Context, driver.Peer, int32) (net.Conn, error) {
		return server, nil
	}})
	client := Client{Port: 3306, Access: driver.Access{Username: "root", Password: password, TLS: config}}
	rows, err = client.Query(ctx, driver.Peer{Host: "db", Run: driver.Run{IP: "127.0.0.1"}}, "a", "SELECT a")
	return rows, server.heard.String(), err
}

func TestRowsAreReadByTheirColumns(t *testing.T) {
	rows, _, err := query(t, table, nil)
	if err != nil || len(rows) != 2 || rows[0]["a"] != "ON" || rows[1]["a"] != "" {
		t.Errorf("got %v, with error %v", rows, err)
	}
}

func TestServerGetsNothingAndCostsLittle(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte(password), 0o600); err != nil {
		t.Fatal(err)
	}
	var manyRows strings.Builder
	for i := range mostRows + 1 {
		manyRows.WriteString(packet(byte(3+i), "\x01x"))
	}
	for name, test := range map[string]struct {
		says, want string
		tls        *tls.Config
		refused    bool
	}{
		"it asks for a file": {says: loggedIn + packet(1, "\xfb"+file), want: "not a table"},
		"it announces 2^40 columns": {says: loggedIn + packet(1, "\xfe\x00\x00\x00\x00\x00\x01\x00\x00"),
			want: "not a table"},
		"it announces another result": {says: loggedIn + packet(1, "\x00\x00\x00\x0a\x00\x00\x00"), want: "not a table"},
		"it announces 16 MiB":         {says: "\xff\xff\xff\x00", want: "over 64 KiB"},
		"it has too many rows":        {says: loggedIn + oneColumn + manyRows.String(), want: "over 256 rows"},
		"it hangs up":                 {says: loggedIn, want: "hung up"},
		"its error has a secret":      {says: loggedIn + packet(1, "\xff\x28\x04#42000"+password), want: "error 1064"},
		"it refuses the password": {
			says: greeting("mysql_native_password") + packet(2, "\xff\x15\x04#28000"+password), want: "error 1045",
			refused: true,
		},
		"it asks for the password as it is": {
			says: greeting("mysql_native_password") + packet(2, "\xfemysql_clear_password\x00"), want: "unsafe", refused: true,
		},
		"it has no TLS, and asks for the password": {
			says: greeting("caching_sha2_password") + packet(2, "\x01\x04"), tls: &tls.Config{}, want: "does not offer TLS",
			refused: true,
		},
	} {
		_, heard, err := query(t, test.says, test.tls)
		if err == nil || !strings.Contains(err.Error(), test.want) || driver.IsRefusal(err) != test.refused {
			t.Errorf("%s: got the error %v, want %q", name, err, test.want)
		} else if strings.Contains(heard+err.Error(), password) || (test.tls != nil && heard != "") {
			t.Errorf("%s: the server heard %q, and the error is %v", name, heard, err)
		}
	}
}

func TestNothingOfTheLoginPrecedesTLS(t *testing.T) {
	offering := strings.Replace(greeting("caching_sha2_password"), "\x81\x82", "\x81\x8a", 1)
	_, heard, err := query(t, offering+packet(2, "\x01\x04"), &tls.Config{})
	const handshakeRecord = 0x16
	afterRequest := []byte(heard)[headerSize+tlsRequestSize:]
	leaked := strings.Contains(heard, "root") || strings.Contains(heard, password)
	if err == nil || afterRequest[0] != handshakeRecord || leaked {
		t.Errorf("the server heard %q, and the error is %v", heard, err)
	}
}

func FuzzServer(f *testing.F) {
	f.Add(table)
	f.Add(greeting("caching_sha2_password") + packet(2, "\x01\x04"))
	f.Fuzz(func(t *testing.T, says string) {
		rows, heard, _ := query(t, says, nil)
		wide := slices.ContainsFunc(rows, func(row Row) bool { return len(row) > mostColumns })
		if wide || len(rows) > mostRows || strings.Contains(heard, password) {
			t.Errorf("got %d rows, and the server heard %q", len(rows), heard)
		}
	})
}
