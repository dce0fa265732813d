package recording

import (
	"net/http"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

func TestHeadersAreRecordedWithNoCredential(t *testing.T) {
	peer := driver.Peer{Name: "db-0"}
	r := &Recording{Members: []driver.Peer{peer}}
	dir := t.TempDir()
	sent := http.Header{
		"X-Lag":      {"3", "4"},
		"Set-Cookie": {"id=hunter2"},
		"X-Api-Key":  {"hunter2"},
		"X-Echo":     {"got own-token"},
	}
	reply, _ := r.Recorder(driver.Access{Token: "own-token"})(peer, "health", func() (wire.Reply, error) {
		return wire.Reply{Status: http.StatusPreconditionFailed, Headers: sent}, nil
	})
	if reply.Headers.Get("Set-Cookie") != "id=hunter2" {
		t.Errorf("the driver got %v", reply.Headers)
	}
	if err := r.Write(dir); err != nil {
		t.Fatal(err)
	}
	read, err := Read(os.DirFS(dir))
	if err != nil {
		t.Fatal(err)
	}
	want := http.Header{"X-Lag": {"3", "4"}, "Set-Cookie": {masked}, "X-Api-Key": {masked}, "X-Echo": {"got " + masked}}
	got := read.Replies["db-0"]["health"]
	if got.Status != http.StatusPreconditionFailed || !reflect.DeepEqual(got.Headers, want) {
		t.Errorf("the recording has %+v", got)
	}
}

func TestHeadersAreReadAsPeopleSaveThem(t *testing.T) {
	for text, status := range map[string]int{
		"HTTP/1.1 503 Service Unavailable\r\nX-Lag: 3\r\n\r\n": 503,
		"HTTP/2 200 \r\nx-lag: 3\r\n\r\n":                      200,
		"\ufeff\nX-Lag:3":                                      0,
	} {
		r, err := Read(fstest.MapFS{"db-0/health.headers": {Data: []byte(text)}, "db-0/._health.headers": {Data: []byte{0}}})
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got := r.Replies["db-0"]["health"]; got.Status != status || got.Headers.Get("X-Lag") != "3" {
			t.Errorf("%q gives %+v", text, got)
		}
	}
	_, err := Read(fstest.MapFS{"db-0/health.headers": {Data: []byte("hunter2")}})
	if err == nil || !strings.Contains(err.Error(), "db-0/health.headers: a line is no header") {
		t.Errorf("rubbish gives %v", err)
	}
}

func FuzzParseHeaders(f *testing.F) {
	f.Add("HTTP/1.1 200 OK\r\nX-Lag: 3\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		status, headers, err := parseHeaders(text)
		if status < 0 || status > 999 || (err == nil) != (headers != nil) {
			t.Errorf("got %d, %v, %v", status, headers, err)
		}
	})
}
