package load

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
)

// CephGateway is a Python program that passes commands from HTTP to the
// monitors named by its argument. It holds one session throughout, as a real
// client does, and so has to follow every change of the monmap.
const CephGateway = `
import http.server, rados, sys

class Command(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        command = self.rfile.read(int(self.headers["Content-Length"])).decode()
        code, out, message = cluster.mon_command(command, b"")
        self.send_response_only(500 if code else 200)
        self.end_headers()
        self.wfile.write(message.encode() if code else out)

cluster = rados.Rados(conf={"mon_host": sys.argv[1], "keyring": "/etc/ceph/keyring", "rados_mon_op_timeout": "30"})
cluster.connect()
server = http.server.ThreadingHTTPServer(("", 8080), Command)
server.handle_error = lambda *_: None  # Writers hang up during elections.
server.serve_forever()
`

// Ceph keeps keys in the monitors' own store. Its hosts run CephGateway.
type Ceph struct{}

// CephQuorum is what the monitors say of themselves.
type CephQuorum struct {
	Leader   string   `json:"quorum_leader_name"`
	InQuorum []string `json:"quorum_names"`
	Monmap   struct {
		Epoch int
		Mons  []struct {
			Name string
			Addr string `json:"public_addr"`
		}
	}
}

type cephCommand struct {
	Prefix string `json:"prefix"`
	Key    string `json:"key,omitempty"`
	Value  string `json:"val,omitempty"`
}

func (c cephCommand) send(ctx context.Context, host string) ([]byte, error) {
	body, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	url := "http://" + net.JoinHostPort(host, "8080")
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	reply, err := new(http.Transport).RoundTrip(post)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reply.Body.Close() }()
	if body, err = io.ReadAll(reply.Body); err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", c.Prefix, reply.Status, body)
	}
	return body, err
}

func askCeph[Answer any](ctx context.Context, host, prefix string) (answer Answer, err error) {
	body, err := cephCommand{Prefix: prefix}.send(ctx, host)
	if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	return answer, err
}

// Write stores a key.
func (Ceph) Write(ctx context.Context, host, key string) error {
	_, err := cephCommand{Prefix: "config-key set", Key: key, Value: "x"}.send(ctx, host)
	return err
}

// Keys lists all keys.
func (Ceph) Keys(ctx context.Context, host string) ([]string, error) {
	return askCeph[[]string](ctx, host, "config-key ls")
}

// Quorum reads the monmap, and who is in the quorum.
func (Ceph) Quorum(ctx context.Context, host string) (CephQuorum, error) {
	return askCeph[CephQuorum](ctx, host, "quorum_status")
}
