package prober

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"k8s.io/client-go/tools/cache"
	utilexec "k8s.io/client-go/util/exec"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// certificate is for the name db, and is its own authority.
func certificate(t *testing.T, expires time.Time) ([]tls.Certificate, *x509.CertPool) {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{DNSNames: []string{"db"}, NotAfter: expires}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	parsed, _ := x509.ParseCertificate(der)
	pool := x509.NewCertPool()
	pool.AddCert(parsed)
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, pool
}

func (s subject) observeWith(r *recording.Recording, access driver.Access, route wire.Route) driver.View {
	s.Helper()
	if r.Membership.Recipe != nil {
		access.Token = "a token"
	}
	spec := profiles.Of("").Membership(r.Membership)
	if spec.Hooks != nil {
		spec.Hooks.Observe = v1alpha1.Hook{HTTP: &v1alpha1.HTTPHook{Port: 80, Path: "/"}}
	}
	d, err := New(driver.Config{Spec: &spec, Access: access})
	if err != nil {
		s.Fatal(err)
	}
	return d.Observe(wire.With(s.Context(), route), r.Members)
}

// expectOnlyRefused fails if a member's refusal has given any fact, of that member or of another.
func (s subject) expectOnlyRefused(view driver.View, name string) {
	s.Helper()
	for other, report := range view.Reports {
		if report.Refused != (other == name) || report.Silent != report.Refused || report.Healthy == report.Refused {
			s.Errorf("%s refuses, and %s has the report %+v", name, other, report)
		}
	}
	if view.Hold != "" || (view.List == nil && s.lists()) != (view.Refusal != "") {
		s.Errorf("%s refuses, and the view is %+v", name, view)
	}
	s.expectNobodyDown(view, "")
}

func TestConformanceWithACertificateThatIsNotAccepted(t *testing.T) {
	valid, trusted := certificate(t, time.Now().Add(time.Hour))
	expired, lapsed := certificate(t, time.Now().Add(-time.Hour))
	demanding := func(version uint16) *tls.Config {
		return &tls.Config{
			Certificates: valid,
			ClientAuth:   tls.RequireAndVerifyClientCert,
			ClientCAs:    lapsed,
			MaxVersion:   version,
		}
	}
	type sides struct{ server, client *tls.Config }
	faults := map[string]sides{
		"the member's has expired": {&tls.Config{Certificates: expired}, &tls.Config{RootCAs: lapsed, ServerName: "db"}},
		"its authority is another": {&tls.Config{Certificates: valid}, &tls.Config{RootCAs: lapsed, ServerName: "db"}},
		"the driver's has expired": {demanding(tls.VersionTLS13), &tls.Config{RootCAs: trusted, ServerName: "db", Certificates: expired}},
		"the driver has none":      {demanding(tls.VersionTLS13), &tls.Config{RootCAs: trusted, ServerName: "db"}},
		"nor under TLS 1.2":        {demanding(tls.VersionTLS12), &tls.Config{RootCAs: trusted, ServerName: "db"}},
	}
	forEachDriver(t, func(s subject) {
		r := s.at("rolled")
		for fault, test := range faults {
			for name := range r.Replies {
				s.Run(fault, func(t *testing.T) {
					s := subject{t, s.name, s.dir}
					server := test.server.Clone()
					server.NextProtos = []string{"h2"}
					route := listening(t, r, name, func(conn net.Conn) {
						if s.speaksMySQL() {
							awaitMySQLRequestForTLS(conn)
						}
						_, _ = io.Copy(io.Discard, tls.Server(conn, server))
					})
					s.expectOnlyRefused(s.observeWith(r, driver.Access{TLS: test.client}, route), name)
				})
			}
		}
	})
}

func TestConformanceWithAPasswordThatIsRefused(t *testing.T) {
	forEachDriver(t, func(s subject) {
		var servers []func(net.Conn)
		switch s.name {
		case "etcd", "zookeeper", "kafka", "mongodb":
			s.Skip("it has a test of its own")
		case "cassandra":
			servers = append(servers, jmxServerThatThrows("java.lang.SecurityException"))
		case "galera", "mysqlGroup":
			servers = append(servers, says("\x09\x00\x00\x00\xff\x15\x04#28000"), says("\x03\x00\x00\x00\xff\x6a\x04"))
		case "clickhouseKeeper":
			s.Skip("only its session takes a password, and that is ZooKeeper's")
		case "valkey", "valkeyCluster":
			for _, said := range []string{
				"WRONGPASS invalid username-password pair", "NOAUTH Authentication required", "NOPERM no",
			} {
				servers = append(servers, valkeyServer(func(string) string { return "-" + said + "\r\n" }))
			}
		default:
			servers = append(servers, httpServer("401 Unauthorized\r\n\r\n"), httpServer("403 Forbidden\r\n\r\n"))
		}
		r := s.at("rolled")
		for _, serve := range servers {
			for name := range r.Replies {
				s.expectOnlyRefused(s.observeWith(r, driver.Access{Password: "old"}, listening(s.T, r, name, serve)), name)
			}
		}
	})
}

func TestMongoDBThatRefusesTheUserStillShowsItsPrimary(t *testing.T) {
	s := subjectOf(t, "mongodb")
	r := s.at("rolled")
	primary := s.leader(r).Name
	for code, access := range map[int]driver.Access{13: {}, 18: {Username: "quorate", Password: "old"}} {
		view := s.observeWith(r, access, listening(t, r, primary, mongoServer(bson.M{"ok": 0, "code": code, "errmsg": "no"})))
		if !strings.Contains(view.Refusal, "credentialsSecret") || view.Hold != "" || view.List != nil ||
			view.Reports[primary].Role != v1alpha1.RoleLeader {
			t.Errorf("after the code %d the view is %+v", code, view)
		}
	}
}

func TestVaultWithAnExpiredTokenStillShowsWhoLeadsAndWhoIsSealed(t *testing.T) {
	s := subjectOf(t, "vault")
	r := s.at("rolled")
	leader := s.leader(r)
	sealed := r.Members[(leader.Ordinal+1)%3].Name
	reword("health", `"sealed":false`, `"sealed":true`, sealed)(r)
	r.Replies[leader.Name]["autopilot"] = recording.Reply{Reply: wire.Reply{Status: http.StatusForbidden}}
	view := s.view(r)
	if !strings.Contains(view.Refusal, "403") || view.Hold != "" || view.List != nil || !view.NoHandOff {
		t.Errorf("the view is %+v", view)
	}
	if view.Reports[leader.Name].Role != v1alpha1.RoleLeader || view.Reports[sealed].Message != "it is sealed" {
		t.Errorf("the reports are %+v", view.Reports)
	}
}

func TestWhatTheOthersSayCountsBesideARefusal(t *testing.T) {
	s := subjectOf(t, "nats")
	r := s.at("rolled")
	follower := r.Members[(s.leader(r).Ordinal+1)%3].Name
	reword("jsz", `"current": true`, `"current": false`)(r)
	r.Replies[follower]["healthz"] = recording.Reply{Reply: wire.Reply{Status: http.StatusUnauthorized}}
	view := s.view(r)
	report := view.Reports[follower]
	if report.Refused || report.Healthy || !strings.Contains(view.Hold, "has not caught up") {
		t.Errorf("the view is %+v", view)
	}
}

func TestCommandSaysThatItWasRefusedByItsExitCode(t *testing.T) {
	const byCommand = `{"requests": {"health": {"exec": ["check"]}}, "member": {"unhealthy": [{"if": "health.text == ''", "why": "no"}]}}`
	for _, spec := range []v1alpha1.MembershipSpec{
		{Hooks: &v1alpha1.HooksDriver{
			Observe:        v1alpha1.Hook{Exec: &v1alpha1.ExecHook{Command: []string{"check"}}},
			TimeoutSeconds: 60,
		}},
		{Recipe: &v1alpha1.RecipeDriver{Inline: &runtime.RawExtension{Raw: []byte(byCommand)}}},
	} {
		for code, refused := range map[int]bool{1: false, 77: true} {
			d, _ := New(driver.Config{
				Spec: &spec,
				Exec: func(_ context.Context, _, _, _ string, _ []string, _, _ io.Writer) error {
					return utilexec.CodeExitError{Err: fmt.Errorf("exit code %d", code), Code: code}
				},
			})
			if report := d.Observe(t.Context(), target.Members).Reports["db-0"]; !report.Silent || report.Refused != refused {
				t.Errorf("%s, after the code %d: %+v", spec.Driver().Name, code, report)
			}
		}
	}
}

// locked is a set whose members each take one password, under a running prober.
type locked struct {
	*testing.T
	kube      *fake.Clientset
	prober    *Prober
	target    Target
	passwords sync.Map
}

func lock(t *testing.T, kube *fake.Clientset, password string) *locked {
	l := &locked{T: t, kube: kube}
	ports := map[string]string{}
	for _, name := range []string{"db-0", "db-1"} {
		l.passwords.Store(name, password)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			want, _ := l.passwords.Load(name)
			if _, given, _ := r.BasicAuth(); given != want {
				w.WriteHeader(http.StatusUnauthorized)
			}
			fmt.Fprint(w, `{"ok": true}`)
		}))
		t.Cleanup(server.Close)
		ports[name] = server.Listener.Addr().String()
		l.target.Members = append(l.target.Members, driver.Peer{Name: name, Run: driver.Run{IP: "127.0.0.1"}})
	}
	l.target.Spec = v1alpha1.MembershipSpec{Route: v1alpha1.RoutePortForward, Recipe: &v1alpha1.RecipeDriver{
		Access: v1alpha1.Access{CredentialsSecret: "s"}, Inline: &runtime.RawExtension{Raw: []byte(inline)},
	}}
	forward := func(ctx context.Context, _ string, peer driver.Peer, _ int32) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", ports[peer.Name])
	}
	l.prober = NewProber(Builtin(kube.CoreV1(), nil, forward), func() bool { return true })
	go l.prober.Run(t.Context(), func(cache.ObjectName) {})
	return l
}

func (l *locked) store(s *corev1.Secret) {
	l.Helper()
	if _, err := l.kube.CoreV1().Secrets(db.Namespace).Update(l.Context(), s, metav1.UpdateOptions{}); err != nil {
		l.Fatal(err)
	}
}

// next returns the reports of the first observation that is begun after now.
func (l *locked) next() map[string]driver.Report {
	l.Helper()
	var o *driver.Observation
	l.prober.Disrupted(db)
	err := wait.PollUntilContextTimeout(l.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		o = l.prober.Watch(db, l.target)
		return o != nil && o.Current, nil
	})
	if err != nil {
		l.Fatal(err)
	}
	return o.Reports
}

func (l *locked) expectHealthy(when string) {
	l.Helper()
	if reports := l.next(); !reports["db-0"].Healthy || !reports["db-1"].Healthy {
		l.Fatalf("%s, the reports are %+v", when, reports)
	}
}

func TestEveryMemberIsSeenThroughoutARotationOfThePassword(t *testing.T) {
	l := lock(t, fake.NewClientset(secret("username", "u", "password", "first")), "first")
	l.expectHealthy("at first")
	l.store(secret("username", "u", "password", "second"))
	l.passwords.Store("db-1", "second")
	l.expectHealthy("once one member has the new password")
	l.passwords.Store("db-0", "second")
	l.expectHealthy("once both have it")
	l.passwords.Store("db-0", "first")
	if report := l.next()["db-0"]; !report.Refused {
		t.Errorf("the first password is still sent after all had taken the second: %+v", report)
	}
}

func TestSecretThatCannotBeUsedIsARefusal(t *testing.T) {
	unreachable := fake.NewClientset()
	unreachable.PrependReactor("get", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, errors.New("connection refused")
	})
	for name, test := range map[string]struct {
		kube    *fake.Clientset
		refused bool
	}{
		"it is missing":               {fake.NewClientset(), true},
		"it lacks a key":              {fake.NewClientset(secret("username", "u")), true},
		"the API server has a hiccup": {unreachable, false},
	} {
		if report := lock(t, test.kube, "p").next()["db-0"]; !report.Silent || report.Refused != test.refused {
			t.Errorf("%s: %+v", name, report)
		}
	}
}

func TestRefusalIsNews(t *testing.T) {
	reporting := func(r driver.Report) *driver.Observation {
		return &driver.Observation{View: driver.View{Reports: map[string]driver.Report{"db-0": r}}}
	}
	silent := reporting(driver.Report{Silent: true})
	refusal := reporting(driver.Report{Silent: true})
	refusal.Refusal = "no"
	for _, other := range []*driver.Observation{refusal, reporting(driver.Report{Silent: true, Refused: true}),
		reporting(driver.Report{Silent: true, Volatile: true})} {
		if sameView(silent, other) {
			t.Errorf("%+v is taken for %+v", other.View, silent.View)
		}
	}
}
