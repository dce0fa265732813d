//go:build e2e

package systems

import (
	"context"
	"crypto/rand"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

// securedSystem is what a test needs to know of a StatefulSet in testdata/secured.
// Each takes only TLS, and asks for a login.
type securedSystem struct {
	// port is the one that the driver uses.
	port string
	// anonymous is set if what the driver reads there needs no login, and leaderless if no member leads.
	anonymous, leaderless bool
	// image and found replace the system's own, if they are set.
	image *image.Recipe
	found func(*run)
}

var securedSystems = map[string]securedSystem{
	"consul":     {port: "8501"},
	"etcd":       {port: "2379"},
	"kafka":      {port: "9092"},
	"mongodb":    {port: "27017", found: foundMongoDB},
	"nats":       {port: "8222", anonymous: true},
	"opensearch": {port: "9200", image: &securedOpenSearchImage},
	"patroni":    {port: "8008"},
	"rabbitmq":   {port: "15671", leaderless: true},
	"redis":      {port: "6379"},
	"valkey":     {port: "6379"},
	"vault":      {port: "8200", found: foundVaultWithToken},
	"zookeeper":  {port: "2281", anonymous: true},
}

// secured is a StatefulSet whose members have a certificate from the first of two authorities, until it is renewed.
type secured struct {
	release
	securedSystem
	first, second, certificate framework.Certificate
}

// TestSecured runs its parts in order, under a guard that the plugin makes with no flag.
func TestSecured(t *testing.T) {
	if testing.Short() {
		t.Skip("not in the short suite")
	}
	for name := range strings.SplitSeq(*only, ",") {
		if _, has := securedSystems[name]; !has {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s := startSecured(t, name)
			for _, part := range []func(){s.guardUnaided, s.roll, s.renewPassword, s.renewCertificate} {
				if !t.Failed() {
					part()
				}
			}
		})
	}
}

func startSecured(t *testing.T, name string) *secured {
	s := &secured{release: release{run: newRun(t, name)}, securedSystem: securedSystems[name]}
	s.first = s.Issue("first authority", nil)
	s.second = s.Issue("second authority", nil)
	s.certificate = s.issue(s.first)
	s.login.Password = newPassword()
	s.login.TLS = s.certificate.ClientConfig(s.first, s.second)
	s.storeCertificate(s.first)
	s.storePassword()
	s.storeSecret(name+"-peers", map[string][]byte{"key": []byte(rand.Text())})
	s.Apply(s.manifests())
	if s.found != nil {
		s.found(s.run)
	}
	s.store = s.client(t.Context(), s.login)
	s.KubectlWait("statefulset/"+name, "--for=jsonpath={.status.readyReplicas}=3")
	s.Eventually("the system can be set up for writes", func() error {
		return s.store.Prepare(t.Context(), s.hosts(3)[0])
	})
	s.awaitSize(3)
	return s
}

// newPassword has the form that Consul wants of a token.
func newPassword() string { return string(uuid.NewUUID()) }

func (s *secured) manifests() string {
	recipe := s.run.image
	if s.image != nil {
		recipe = *s.image
	}
	file := s.name
	renamed := strings.NewReplacer()
	if s.name == "redis" {
		file = "valkey"
		renamed = strings.NewReplacer("valkey", "redis", "VALKEY", "REDIS")
	}
	manifests := renamed.Replace(s.Read("test", "systems", "testdata", "secured", file+".yaml"))
	return imageLine.ReplaceAllString(manifests, "${1}"+recipe.Name)
}

// issue names the members as their peers and their clients know them.
func (s *secured) issue(authority framework.Certificate) framework.Certificate {
	names := []string{"*." + s.name + "." + s.Namespace + ".svc.cluster.local", "server.dc1.consul"}
	for _, host := range s.hosts(3) {
		pod, _, _ := strings.Cut(host, ".")
		names = append(names, pod+"."+s.name)
	}
	return s.Issue("members", &authority, names...)
}

func (s *secured) storeSecret(name string, data map[string][]byte) {
	s.T.Helper()
	secret := applycorev1.Secret(name, s.Namespace).WithData(data)
	_, err := s.Kube.CoreV1().Secrets(s.Namespace).Apply(s.T.Context(), secret, metav1.ApplyOptions{FieldManager: "test"})
	s.Must(err)
}

// storeCertificate writes the keys that cert-manager does.
func (s *secured) storeCertificate(trusted ...framework.Certificate) {
	var bundle []byte
	for _, authority := range trusted {
		bundle = append(bundle, authority.PEM...)
	}
	s.storeSecret(s.name+"-tls", map[string][]byte{
		"ca.crt": bundle, corev1.TLSCertKey: s.certificate.PEM, corev1.TLSPrivateKeyKey: s.certificate.KeyPEM,
		"tls-combined.pem": slices.Concat(s.certificate.KeyPEM, s.certificate.PEM),
	})
}

// storePassword uses keys that Quorate has no default for.
func (s *secured) storePassword() {
	s.storeSecret(s.name+"-auth", map[string][]byte{
		"admin-user":   []byte(s.login.Username),
		"admin-secret": []byte(s.login.Password),
	})
}

// setPassword changes the login, and tells a system that keeps its password.
func (r *run) setPassword(password string) {
	if keeper, keeps := r.client(r.T.Context(), r.login).(load.PasswordKeeper); keeps {
		r.Eventually("the system takes the new password", func() error {
			return keeper.SetPassword(r.T.Context(), r.hosts(3), password)
		})
	}
	r.login.Password = password
}

func (s *secured) guardUnaided() {
	before := s.Pods(s.name)
	s.expectNoLoss(s.under("guarding", func() {
		s.T.Log(s.Plugin("", "guard", "statefulset/"+s.name))
		guard, err := s.Guards.Get(s.T.Context(), s.name, metav1.GetOptions{})
		s.Must(err)
		access := guard.Spec.Membership.Access()
		if access.TLS == nil || access.HasCredentials() == s.anonymous {
			s.T.Fatalf("the guard has the membership %s", s.Kubectl("get", "qg", s.name, "-o", "jsonpath={.spec.membership}"))
		}
		s.AwaitReason(s.name, v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonGuarded)
		s.AwaitGuarded(s.name)
		s.awaitSeen()
	}))
	s.ExpectRestarted(s.name, before)
}

// awaitSeen waits until the guard is at rest, and its driver is refused by nobody and knows who leads.
func (s *secured) awaitSeen() {
	s.T.Helper()
	s.rest()
	s.Eventually("the driver sees the system", func() error {
		status := s.Get(s.name).Status
		leader := s.leader(s.T.Context())
		degraded := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDegraded)
		seen := v1alpha1.Reason(degraded.Reason) == v1alpha1.ReasonAsExpected && status.Leader == leader &&
			(leader == "") == s.leaderless
		return framework.Unless(seen, "%q leads, and status has %q and %+v", leader, status.Leader, degraded)
	})
}

// restart makes a change, and then has every member restart under writes, as its owner would.
func (s *secured) restart(what string, change func()) {
	before := s.Pods(s.name)
	s.expectSmooth(s.under(what, func() {
		change()
		s.Kubectl("rollout", "restart", "statefulset/"+s.name)
		s.rolled(before)
		s.awaitSeen()
	}))
}

func (s *secured) roll() { s.restart("a rollout", func() {}) }

// renewPassword also has the members trust the second authority, as they must before any has a certificate from it.
func (s *secured) renewPassword() {
	earlier, renewed := s.login, s.login
	renewed.Password = newPassword()
	s.store = load.Either(s.client(s.T.Context(), renewed), s.store)
	s.restart("a new password", func() {
		s.setPassword(renewed.Password)
		s.storePassword()
		s.storeCertificate(s.first, s.second)
	})
	s.store = s.client(s.T.Context(), renewed)
	for _, host := range s.hosts(3) {
		// Kafka's client tries a refused login again for as long as it may.
		ctx, cancel := context.WithTimeout(s.T.Context(), 5*time.Second)
		if s.client(ctx, earlier).Write(ctx, host, "earlier") == nil {
			s.T.Errorf("%s still takes the earlier password", host)
		}
		cancel()
	}
}

func (s *secured) renewCertificate() {
	s.certificate = s.issue(s.second)
	s.restart("a new certificate", func() { s.storeCertificate(s.first, s.second) })
	for _, host := range s.hosts(3) {
		s.ExpectServed(s.certificate, net.JoinHostPort(host, s.port), s.login.TLS)
	}
}
