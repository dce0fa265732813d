package prober

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

func secret(pairs ...string) *corev1.Secret {
	s := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s", Namespace: db.Namespace}, Data: map[string][]byte{}}
	for i := 0; i < len(pairs); i += 2 {
		s.Data[pairs[i]] = []byte(pairs[i+1])
	}
	return s
}

func TestEachDriverTakesItsOwnKeys(t *testing.T) {
	named := v1alpha1.Access{CredentialsSecret: "s"}
	etcd := v1alpha1.MembershipSpec{Etcd: &v1alpha1.EtcdDriver{Access: named}}
	recipe := v1alpha1.MembershipSpec{Recipe: &v1alpha1.RecipeDriver{Access: named}}
	valkey := v1alpha1.MembershipSpec{Valkey: &v1alpha1.ValkeyDriver{Access: named}}
	for _, test := range []struct {
		spec    v1alpha1.MembershipSpec
		secret  *corev1.Secret
		want    driver.Access
		refusal string
	}{
		{etcd, secret("username", "u\r\n", "password", "\ufeffp\n", "token", "t"),
			driver.Access{Username: "u", Password: "p"}, ""},
		{etcd, secret("token", "t"), driver.Access{}, "has no key username"},
		{recipe, secret("token", "t\n"), driver.Access{Token: "t"}, ""},
		{recipe, secret("username", "u"), driver.Access{}, "has no key password, and no key token"},
		{valkey, secret("password", "p", "sentinel-password", "s"), driver.Access{Password: "p", SentinelPassword: "s"}, ""},
	} {
		got, _, err := ReadAccess(t.Context(), fake.NewClientset(test.secret).CoreV1().Secrets(db.Namespace), &test.spec)
		if (err == nil) != (test.refusal == "") || (err == nil && got != test.want) ||
			!strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%s with %q: got %+v and %v", test.spec.Driver().Name, test.secret.Data, got, err)
		}
	}
}

const inline = `{"port": 1, "tokenHeader": "X-Token", "requests": {"health": {"path": "/"}}, ` +
	`"member": {"unhealthy": [{"if": "!health.body.ok", "why": "no"}]},
	"actions": {"join": [{"method": "POST", "path": "/"}]}}`

// guarded serves over TLS, and repeats the credentials of those that it refuses.
func guarded(t *testing.T, token string) (v1alpha1.Access, int32, []driver.Peer, string) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Token") == token {
			fmt.Fprint(w, `{"ok": true}`)
			return
		}
		_, password, _ := r.BasicAuth()
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode([]string{password + r.Header.Get("X-Token"), r.Header.Get("Authorization")})
	}))
	t.Cleanup(server.Close)
	address := netip.MustParseAddrPort(server.Listener.Addr().String())
	peers := []driver.Peer{
		{Name: "db-0", Host: server.Certificate().DNSNames[0], Run: driver.Run{IP: address.Addr().String()}},
	}
	return v1alpha1.Access{TLS: &v1alpha1.TLS{SecretName: "s"}, CredentialsSecret: "s"}, int32(address.Port()), peers,
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

func TestCredentialsReachNoMessageAndNoRecording(t *testing.T) {
	const credential = `hunter2"<\with-a-long-tail-of-words`
	access, port, peers, ca := guarded(t, "another")
	recipe := v1alpha1.MembershipSpec{Recipe: &v1alpha1.RecipeDriver{Access: access, Port: port,
		Inline: &runtime.RawExtension{Raw: []byte(inline)}}}
	hook := v1alpha1.Hook{HTTP: &v1alpha1.HTTPHook{Port: port, Path: "/"}}
	hooks := v1alpha1.MembershipSpec{
		Hooks: &v1alpha1.HooksDriver{Access: access, Observe: hook, Join: &hook, TimeoutSeconds: 60},
	}
	byPassword := secret("ca.crt", ca, "username", "u", "password", credential)
	for _, test := range []struct {
		spec   v1alpha1.MembershipSpec
		secret *corev1.Secret
	}{{recipe, secret("ca.crt", ca, "token", credential)}, {recipe, byPassword}, {hooks, byPassword}} {
		read, _, err := ReadAccess(t.Context(), fake.NewClientset(test.secret).CoreV1().Secrets(db.Namespace), &test.spec)
		if err != nil {
			t.Fatal(err)
		}
		d, _ := New(driver.Config{Spec: &test.spec, Access: read})
		kept := &recording.Recording{}
		said := fmt.Sprint(d.Observe(wire.With(t.Context(), wire.Route{Tap: kept.Recorder(read)}), peers),
			d.Do(t.Context(), driver.Call{Verb: driver.Join, Via: peers[0], About: peers[0]}, nil))
		for _, reply := range kept.Replies["db-0"] {
			said += string(reply.Body)
		}
		if strings.Contains(said, "hunter") || strings.Contains(said, "dTpodW50") || !strings.Contains(said, "[redacted]") ||
			!strings.Contains(said, "403") {
			t.Errorf("%s said %s", test.spec.Driver().Name, said)
		}
	}
}

func TestRenewedTokenIsReadAgain(t *testing.T) {
	access, port, peers, ca := guarded(t, "new")
	kube := fake.NewClientset(secret("ca.crt", ca, "token", "old"))
	prober := NewProber(Builtin(kube.CoreV1(), nil, nil), func() bool { return true })
	go prober.Run(t.Context(), func(cache.ObjectName) {})
	spec := v1alpha1.MembershipSpec{Recipe: &v1alpha1.RecipeDriver{Access: access, Port: port,
		Inline: &runtime.RawExtension{Raw: []byte(inline)}}}
	await := func(want func(driver.Report) bool) {
		t.Helper()
		var o *driver.Observation
		observed := func(context.Context) (bool, error) {
			o = prober.Watch(db, Target{Spec: spec, Members: peers})
			return o != nil && want(o.Reports["db-0"]), nil
		}
		if err := wait.PollUntilContextTimeout(t.Context(), 10*time.Millisecond, time.Minute, true, observed); err != nil {
			t.Fatalf("the observation stays %+v", o)
		}
	}
	await(func(r driver.Report) bool { return r.Silent && strings.Contains(r.Message, "check credentialsSecret") })
	renewed := secret("ca.crt", ca, "token", "new")
	if _, err := kube.CoreV1().Secrets(db.Namespace).Update(t.Context(), renewed, metav1.UpdateOptions{}); err != nil {
		t.Fatal(err)
	}
	await(func(r driver.Report) bool { return r.Healthy })
}
