package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	quoratefake "quorate.dev/quorate/pkg/generated/clientset/versioned/fake"
)

// brokers is a cluster with three RabbitMQ nodes, which take the password in key pw of Secret auth.
type brokers struct {
	*testing.T
	namespace *live.Namespace
	address   string
	// unreachable fails every port-forward.
	unreachable bool
	// refusal is why the controller's driver is not let in, or "".
	refusal string
	// tried has the passwords that the members were sent, as keys.
	tried sync.Map
}

const brokerImage = "rabbitmq:4-management"

func startBrokers(t *testing.T, variables ...string) *brokers {
	t.Helper()
	return startBrokersOf(t, members{image: brokerImage, container: "env: [" + strings.Join(variables, ", ") + "]"})
}

func startBrokersOf(t *testing.T, described members) *brokers {
	t.Helper()
	b := &brokers{T: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		b.tried.Store(password, true)
		switch {
		case password != hidden:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/api/nodes":
			fmt.Fprint(w, `[{"name": "rabbit@db-0", "running": true}, {"name": "rabbit@db-1", "running": true},
				{"name": "rabbit@db-2", "running": true}]`)
		default:
			fmt.Fprint(w, `{"status": "ok"}`)
		}
	}))
	t.Cleanup(server.Close)
	set := &appsv1.StatefulSet{}
	if err := yaml.Unmarshal([]byte(described.String()), set); err != nil {
		t.Fatal(err)
	}
	set.Namespace = "shop"
	set.UID = "db"
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "auth"}}
	secret.Data = map[string][]byte{
		"pw":  []byte(hidden),
		"old": []byte("stale"),
		"a":   []byte("a"),
		"b":   []byte("b"),
		"c":   []byte("c"),
	}
	objects := []runtime.Object{set, secret}
	for i := range 3 {
		objects = append(objects, readyPod(set, i))
	}
	quorate := quoratefake.NewSimpleClientset()
	b.address = server.Listener.Addr().String()
	b.namespace = &live.Namespace{Name: "shop", Kube: fake.NewClientset(objects...), Quorate: quorate}
	quorate.PrependReactor("create", "quorumguards", func(action clienttesting.Action) (bool, runtime.Object, error) {
		status := &action.(clienttesting.CreateAction).GetObject().(*v1alpha1.QuorumGuard).Status
		status.AvailableReplicas = 3
		status.Conditions = []metav1.Condition{
			{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue},
			{Type: v1alpha1.ConditionDisruptionsGuarded, Status: metav1.ConditionTrue},
		}
		if b.refusal != "" {
			status.Conditions = append(status.Conditions, metav1.Condition{
				Type:    v1alpha1.ConditionDegraded,
				Status:  metav1.ConditionTrue,
				Reason:  string(v1alpha1.ReasonDriverRefused),
				Message: b.refusal,
			})
		}
		return false, nil, nil
	})
	return b
}

func readyPod(set *appsv1.StatefulSet, ordinal int) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: set.Namespace, Name: fmt.Sprint(set.Name, "-", ordinal)}}
	pod.Labels = labels.Merge(set.Spec.Template.Labels, labels.Set{appsv1.StatefulSetPodNameLabel: pod.Name})
	pod.OwnerReferences = []metav1.OwnerReference{
		*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet")),
	}
	pod.Spec = set.Spec.Template.Spec
	pod.Spec.NodeName = "node"
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: fmt.Sprint("127.0.0.", ordinal+1),
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}},
		ContainerStatuses: []corev1.ContainerStatus{
			{Name: "main", Ready: true, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
		},
	}
	return pod
}

func (b *brokers) forward(ctx context.Context, _ string, _ driver.Peer, _ int32) (net.Conn, error) {
	if b.unreachable {
		return nil, errors.New("port-forward is forbidden")
	}
	return new(net.Dialer).DialContext(ctx, "tcp", b.address)
}

// guard runs the command with an answer to any question, and returns what it has said.
func (b *brokers) guard(o guardOptions, answer string) (string, error) {
	b.Helper()
	var said strings.Builder
	p := &plugin{IOStreams: genericiooptions.IOStreams{In: strings.NewReader(answer), Out: &said, ErrOut: &said}}
	o.yes = new(false)
	s, err := scopeOfCluster(b.Context(), o, b.namespace, b.forward)
	if err != nil {
		b.Fatal(err)
	}
	if o.all {
		err = p.guardAll(b.Context(), s)
	} else {
		err = p.guardNamed(b.Context(), s, []string{"statefulset/db"})
	}
	return said.String(), err
}

func (b *brokers) expect(o guardOptions, spec, says string) {
	b.Helper()
	said, err := b.guard(o, "y\n")
	stored, _ := b.namespace.GetGuard(b.Context(), "db")
	if err != nil || stored == nil || !strings.Contains(said, says) || strings.Contains(said, hidden) {
		b.Fatalf("want a guard and %q, got %v:\n%s", says, err, said)
	}
	expectSpec(b.T, stored.Spec, spec)
}

var (
	rightPassword = fromSecret("RABBITMQ_DEFAULT_PASS", "auth", "pw")
	stalePassword = fromSecret("RABBITMQ_DEFAULT_PASS", "auth", "old")
	noDriver      = byReadiness("rabbitmq", "policy: OneAtATime")
)

const loggedIn = "profile: rabbitmq, membership: {recipe: {credentials: {username: {value: guest}, password: from auth/pw}}}"

func TestGuardTurnsOnTheDriverThatSeesTheMembers(t *testing.T) {
	startBrokers(t, rightPassword).expect(guardOptions{}, loggedIn, "goes by its driver")
}

func TestGuardTriesAnotherPasswordOfThePods(t *testing.T) {
	startBrokers(t, stalePassword, fromSecret("ADMIN_PASSWORD", "auth", "pw")).expect(guardOptions{}, loggedIn, "key pw")
}

func TestGuardTriesThePasswordOfAnInitContainerInTheServersImage(t *testing.T) {
	password := fromSecret("ADMIN_PASSWORD", "auth", "pw")
	initializedBy := func(image string) *brokers {
		return startBrokersOf(t, members{image: brokerImage, pod: setUpBy(image, password)})
	}
	initializedBy(brokerImage).expect(guardOptions{}, loggedIn, "key pw")
	initializedBy("restic").expect(guardOptions{}, noDriver, "401")
}

func TestGuardTriesNoMoreThanFourPasswords(t *testing.T) {
	b := startBrokers(t, stalePassword, fromSecret("A_PASSWORD", "auth", "a"), fromSecret("B_PASSWORD", "auth", "b"),
		fromSecret("C_PASSWORD", "auth", "c"), fromSecret("D_PASSWORD", "auth", "pw"))
	b.expect(guardOptions{}, noDriver, "401")
	for password, want := range map[string]bool{"stale": true, "c": true, hidden: false} {
		if _, tried := b.tried.Load(password); tried != want {
			t.Errorf("password %s was tried: %t", password, tried)
		}
	}
}

func TestGuardNeedsToKnowWhatIsGuardedAlready(t *testing.T) {
	b := startBrokers(t, rightPassword)
	b.namespace.Kube.(*fake.Clientset).Resources = []*metav1.APIResourceList{{
		GroupVersion: v1alpha1.SchemeGroupVersion.String(),
		APIResources: []metav1.APIResource{{Kind: v1alpha1.QuorumGuardKind.Kind}},
	}}
	forbid := func(action clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no right"))
	}
	b.namespace.Quorate.(*quoratefake.Clientset).PrependReactor("list", "quorumguards", forbid)
	_, err := scopeOfCluster(t.Context(), guardOptions{all: true}, b.namespace, b.forward)
	if err == nil || !strings.Contains(err.Error(), "you may not list quorumguards") {
		t.Errorf("got %v", err)
	}
}

func TestGuardGoesByReadinessIfTheDriverIsRefused(t *testing.T) {
	startBrokers(t, stalePassword).expect(guardOptions{}, noDriver, "401")
}

func TestGuardForcesADriverOnRequest(t *testing.T) {
	b := startBrokers(t, stalePassword)
	b.refusal = "it answered 401"
	b.expect(guardOptions{driver: true}, strings.Replace(loggedIn, "auth/pw", "auth/old", 1), "on all the same")

	b = startBrokers(t, rightPassword)
	b.unreachable = true
	b.expect(guardOptions{driver: true}, loggedIn, "Nothing is left to change")
}

func TestGuardAddsTheDriverLaterAndNeverTakesItAway(t *testing.T) {
	b := startBrokers(t, rightPassword)
	b.unreachable = true
	b.expect(guardOptions{}, noDriver, "port-forward is forbidden")
	b.unreachable = false
	b.expect(guardOptions{}, loggedIn+", disruption: {policy: OneAtATime}", "its driver")
	b.unreachable = true
	b.expect(guardOptions{}, loggedIn+", disruption: {policy: OneAtATime}", "its driver")
}

func TestGuardTakesOutADriverWhoseSecretTheControllerMayNotRead(t *testing.T) {
	for _, o := range []guardOptions{{}, {all: true}} {
		b := startBrokers(t, rightPassword)
		b.refusal = "reading Secret auth: forbidden"
		b.expect(o, noDriver, "drivers.enabled")
	}
	b := startBrokers(t, rightPassword)
	b.refusal = "db-0: secrets-are-forbidden"
	b.expect(guardOptions{}, noDriver, "secrets-are-forbidden")
}

func TestGuardAllAsksFirstAndSkipsWhatIsGuarded(t *testing.T) {
	b := startBrokers(t, rightPassword)
	for _, o := range []guardOptions{{all: true}, {all: true, dryRun: true}} {
		said, err := b.guard(o, "n\n")
		stored, _ := b.namespace.GetGuard(t.Context(), "db")
		if stored != nil || (err == nil) != o.dryRun || !strings.Contains(said, "shop/db") {
			t.Fatalf("got %v and %v:\n%s", stored, err, said)
		}
	}
	b.expect(guardOptions{all: true, allNamespaces: true}, loggedIn, "QuorumGuard shop/db covers")
	b.expect(guardOptions{all: true}, loggedIn, "skipped: QuorumGuard db has it")
}
