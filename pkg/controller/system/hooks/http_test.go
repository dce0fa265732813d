package hooks

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

// bystander is a server that no hook may reach.
func bystander(t *testing.T) *httptest.Server {
	return serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("a bystander was asked for %s", r.URL) })
}

func answer(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, fullReply) }

func requests(server *httptest.Server, path string, access driver.Access) driver.Driver {
	hook := v1alpha1.Hook{HTTP: &v1alpha1.HTTPHook{Port: int32(server.Listener.Addr().(*net.TCPAddr).Port), Path: path}}
	return &hooks{&v1alpha1.HooksDriver{Observe: hook, Join: &hook, TimeoutSeconds: 2}, access, "ns", nil}
}

func expectHealthy(t *testing.T, d driver.Driver, p driver.Peer) {
	t.Helper()
	if report := d.Observe(t.Context(), []driver.Peer{p}).Reports[p.Name]; !report.Healthy {
		t.Fatalf("got %+v", report)
	}
}

func TestRequests(t *testing.T) {
	seen := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		user, password, _ := r.BasicAuth()
		seen <- fmt.Sprintf("%s %s %s:%s %s %s", r.Method, r.RequestURI, user, password, r.Header.Get("Content-Type"), body)
		answer(w, r)
	})
	expectHealthy(t, requests(server, "/a%2Fb?full=1", driver.Access{}), peer(0))
	if got, want := <-seen, "GET /a%2Fb?full=1 :  "; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	d := requests(server, "/join", driver.Access{Username: "u", Password: "p"})
	if err := d.Do(t.Context(), driver.Call{Verb: driver.Join, Via: peer(0), About: podless(3)}, nil); err != nil {
		t.Fatal(err)
	}
	if got, want := <-seen, `POST /join u:p application/json {"name":"db-3","host":"db-3.db.ns.svc","index":3,"ip":""}`; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEscapedSlashStaysEscapedBesideACharacterThatIsNot(t *testing.T) {
	seen := make(chan string, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		seen <- r.RequestURI
		answer(w, r)
	})
	expectHealthy(t, requests(server, "/a|é/..%2Fb", driver.Access{}), peer(0))
	got, want := <-seen, "/a%7C%C3%A9/..%2Fb"
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPathCannotNameAnotherHost(t *testing.T) {
	server := serve(t, answer)
	other := bystander(t).Listener.Addr().String()
	for _, path := range []string{"//" + other + "/", "/@" + other, "/?@" + other} {
		expectHealthy(t, requests(server, path, driver.Access{}), peer(0))
	}
	for _, path := range []string{"@" + other + "/", "http://" + other + "/", "/ HTTP/1.1\r\nHost: " + other, ""} {
		expectSilent(t, requests(server, path, driver.Access{}), "must begin with a slash")
	}
}

func TestRedirectIsNotFollowed(t *testing.T) {
	redirect := http.RedirectHandler(bystander(t).URL, http.StatusTemporaryRedirect)
	d := requests(serve(t, redirect.ServeHTTP), "/", driver.Access{})
	expectSilent(t, d, "HTTP status 307")
	expectError(t, d.Do(t.Context(), driver.Call{Verb: driver.Join, Via: peer(0), About: peer(1)}, nil), "HTTP status 307")
}

func TestBadResponses(t *testing.T) {
	for cause, handler := range map[string]http.HandlerFunc{
		"HTTP status 503": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "starting", http.StatusServiceUnavailable)
		},
		"empty":     func(http.ResponseWriter, *http.Request) {},
		"timed out": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"over 64 KiB": func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, strings.Repeat(" ", 1024))
			}
		},
	} {
		expectSilent(t, requests(serve(t, handler), "/", driver.Access{}), cause)
	}
}

func TestTLSChecksTheMembersName(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(answer))
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	d := requests(server, "/", driver.Access{TLS: &tls.Config{RootCAs: roots}})
	certified := peer(0)
	certified.Host = server.Certificate().DNSNames[0]
	expectHealthy(t, d, certified)
	err := d.Do(t.Context(), driver.Call{Verb: driver.Join, Via: peer(0), About: peer(1)}, nil)
	if !errors.As(err, new(x509.HostnameError)) {
		t.Errorf("a certificate for another name gave %v", err)
	}
}
