package integration

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func (e *env) fixture(name string) string {
	return e.Read("test", "integration", "testdata", "statefulsets", name)
}

// awaitStatefulSet waits until a StatefulSet has all its pods, and would change none.
func (e *env) awaitStatefulSet(name string) (owner *appsv1.StatefulSet) {
	e.T.Helper()
	e.Eventually("StatefulSet "+name+" has settled", func() (err error) {
		owner, err = e.Kube.AppsV1().StatefulSets(e.Namespace).Get(e.T.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		s := owner.Status
		size := *owner.Spec.Replicas
		settled := s.ObservedGeneration == owner.Generation && s.ReadyReplicas == size && s.UpdatedReplicas == size
		return framework.Unless(settled, "its status is %+v", s)
	})
	return owner
}

func (e *env) statefulSet(file string) framework.Pods {
	e.T.Helper()
	name := strings.TrimSuffix(file, filepath.Ext(file))
	e.Apply(e.fixture(file))
	e.awaitStatefulSet(name)
	return e.Pods(name)
}

func (e *env) claimUIDs() string {
	return e.Kubectl("get", "pvc", "-o", "jsonpath={..metadata.uid} {..deletionTimestamp}")
}

func TestStatefulSetsConvertAndAreAdoptedAndReleasedWithNoRestart(t *testing.T) {
	t.Parallel()
	files, err := os.ReadDir(filepath.Join("testdata", "statefulsets"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		t.Run(file.Name(), func(t *testing.T) {
			e := start(t)
			name := strings.TrimSuffix(file.Name(), filepath.Ext(file.Name()))
			before := e.statefulSet(file.Name())
			claims := e.claimUIDs()
			was := e.awaitStatefulSet(name)
			converted := e.Plugin(e.fixture(file.Name()), "convert")
			e.Plugin(converted, "validate", "-f", "-")
			live := e.Kubectl("get", "statefulset", name, "-o", "yaml")
			_, err := e.TryKubectl(e.Plugin(live, "convert"), "create", "--dry-run=server", "-f", "-")
			e.Must(err)

			e.Plugin("y\n", "adopt", "statefulset/"+name)
			e.Settled(name)
			e.Apply(converted)
			if set := e.Settled(name); len(set.Status.Changes) > 0 {
				t.Errorf("the converted manifest changes %v", set.Status.Changes)
			}
			e.AwaitBudget(name, 1)
			e.ExpectRestarted(name, before)

			e.Plugin("", "release", name, "--yes")
			if is := e.awaitStatefulSet(name); is.Spec.UpdateStrategy.Type != was.Spec.UpdateStrategy.Type {
				t.Errorf("the strategy is %v", is.Spec.UpdateStrategy)
			}
			e.AwaitBudget(name, 1)
			e.ExpectRestarted(name, before)
			if e.claimUIDs() != claims {
				t.Errorf("the claims were %s, and are %s", claims, e.claimUIDs())
			}
			const kinds = "qs,pods,pdb,configmaps,controllerrevisions,services"
			left := e.Kubectl("get", kinds, "-l", v1alpha1.LabelSet, "-o", "name")
			if left != "" {
				t.Errorf("Quorate has left %s", left)
			}
		})
	}
}

// cutOffAfter is a server that passes requests on until it has seen the given number of writes.
func (e *env) cutOffAfter(writes int32) (kubeconfig string) {
	target, err := url.Parse(e.Cluster.APIServer)
	e.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(e.Cluster.Config)
	e.Must(err)
	var seen atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if seen.Load() >= writes {
			http.Error(w, "cut off", http.StatusBadGateway)
			return
		}
		if r.Method != http.MethodGet {
			seen.Add(1)
		}
		proxy.ServeHTTP(w, r)
	}))
	e.T.Cleanup(server.Close)
	kubeconfig = filepath.Join(e.T.TempDir(), "kubeconfig")
	config := "current-context: c\n" +
		"contexts: [{name: c, context: {cluster: c}}]\n" +
		"clusters: [{name: c, cluster: {server: " + server.URL + "}}]"
	e.Must(os.WriteFile(kubeconfig, []byte(config), 0o600))
	return kubeconfig
}

// interruptAfterEachWrite reruns a command until it finishes, each time with one more write allowed.
func (e *env) interruptAfterEachWrite(args ...string) {
	e.T.Helper()
	for writes := int32(1); ; writes++ {
		result := e.TryPlugin("", append(args, "--yes", "--kubeconfig", e.cutOffAfter(writes))...)
		switch {
		case result.Code == 0 && writes > 1:
			return
		case writes > 1 && strings.Contains(result.Err, "there is no QuorumSet"):
			return // The last write was the one that ends a release.
		case !strings.Contains(result.Err, "Run the same command again") || writes > 20:
			e.T.Fatalf("with %d writes: %+v", writes, result)
		}
	}
}

// tryEvicting asks without pause whether a pod could be evicted, and counts the answers.
func (e *env) tryEvicting(pod string) (stop func() (tried, allowed int)) {
	ctx, cancel := context.WithCancel(e.T.Context())
	var tried, allowed int
	var running sync.WaitGroup
	running.Go(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			eviction := &policyv1.Eviction{
				ObjectMeta:    metav1.ObjectMeta{Name: pod},
				DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
			}
			err := e.Kube.CoreV1().RESTClient().Post().Namespace(e.Namespace).Resource("pods").Name(pod).SubResource("eviction").
				MaxRetries(0).Body(eviction).Do(ctx).Error()
			tried++
			if err == nil {
				allowed++
			}
		}, 5*time.Millisecond)
	})
	return func() (int, int) {
		cancel()
		running.Wait()
		return tried, allowed
	}
}

func TestInterruptedHandoversNeverLeaveAPodWithNoBudget(t *testing.T) {
	e := start(t)
	before := e.statefulSet("ranges.yaml")
	e.setState(cluster.StateUnready, "ranges-0")
	e.Kubectl("wait", "pdb/ranges-budget", "--for=jsonpath={.status.currentHealthy}=2", "--timeout=3m")
	stop := e.tryEvicting("ranges-1")
	e.interruptAfterEachWrite("adopt", "sts/ranges")
	e.expectText(e.Kubectl("get", "pdb", "-o", "jsonpath=[{..items[*].metadata.name}]"), "[ranges-quorate]")
	e.interruptAfterEachWrite("release", "ranges")
	if tried, allowed := stop(); allowed > 0 || tried < 20 {
		t.Errorf("%d of %d evictions would have taken a second member", allowed, tried)
	}
	e.setState("", "ranges-0")
	owner := e.awaitStatefulSet("ranges")
	if owner.Spec.UpdateStrategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		t.Errorf("the strategy is %v", owner.Spec.UpdateStrategy)
	}
	e.ExpectRestarted("ranges", before)
}

func TestAdoptionChangesNothingUnlessItIsSafeAndWanted(t *testing.T) {
	e := start(t)
	before := e.statefulSet("ledger.yaml")
	e.expectText(e.Plugin("", "adopt", "ledger", "--dry-run"), "1. Create QuorumSet ledger", "Delete StatefulSet ledger")
	e.expectText(e.Plugin("", "adopt", "ledger", "--dry-run", "--profile=etcd", "-o", "yaml"), "kind: QuorumSet",
		"profile: etcd")
	e.expectText(e.TryPlugin("n\n", "adopt", "ledger").Err, "nothing was changed")
	if made := e.Kubectl("get", "qs,pdb", "-o", "name"); made != "" {
		t.Errorf("made %s", made)
	}

	e.Stop()
	e.expectText(e.TryPlugin("", "adopt", "ledger", "--yes", "--timeout=5s").Err, "waiting for Quorate's controller")
	e.startController()
	e.Edit("ledger", given.Env("1"))
	e.expectText(e.TryPlugin("", "adopt", "ledger", "--yes").Err, "would take ledger-0 down")
	e.AwaitReason("ledger", v1alpha1.ConditionStalled, v1alpha1.ReasonStatefulSetExists)

	e.Kubectl("patch", "sts/ledger", "-p",
		`{"spec":{"updateStrategy":{"rollingUpdate":{"partition":3}},"template":{"metadata":{"labels":{"a":"b"}}}}}`)
	e.expectText(e.TryPlugin("", "adopt", "ledger", "--yes").Err, "in the middle of a rollout")
	e.ExpectRestarted("ledger", before)
}

func TestOrphanedPodsGetOnlyTheChangesThatTheSetHas(t *testing.T) {
	e := start(t)
	before := e.statefulSet("bus.yaml")
	e.Kubectl("delete", "statefulset/bus", "--cascade=orphan")
	history := e.Watch("bus")
	e.Apply(strings.Replace(e.Plugin(e.fixture("bus.yaml"), "convert"), "bus:2", "bus:3", 1))
	if changes := e.Settled("bus").Status.Changes; len(changes) != 1 || history.MostDown() != 1 {
		t.Errorf("changes %v, with %d down at once", changes, history.MostDown())
	}
	e.ExpectRestarted("bus", before, before.Names()...)
}

func TestBudgetThatProtectsOthersTooIsKept(t *testing.T) {
	e := start(t)
	e.statefulSet("ranges.yaml")
	e.Kubectl("run", "proxy", "--image=proxy", "--labels=app=ranges")
	e.expectText(e.TryPlugin("", "adopt", "ranges", "--yes").Err, "also protects pod proxy")
	e.expectText(e.AwaitReason("ranges", v1alpha1.ConditionDegraded, v1alpha1.ReasonCompetingBudget), "ranges-budget")
}

func TestReleasedPodsThatQuorateMadeStillFindTheirPeers(t *testing.T) {
	e := start(t)
	e.Create(e.Example("etcd.yaml", "etcd"))
	e.Settled("etcd")
	before := e.Pods("etcd")
	e.Stop()
	e.Plugin("", "release", "qs/etcd", "--yes")
	e.awaitStatefulSet("etcd")
	e.ExpectRestarted("etcd", before)
	e.expectText(e.Kubectl("get", "service/etcd", "-o", "jsonpath={.spec.selector}"), `{"app":"etcd"}`)
	e.DeletePods("etcd-1")
	e.AwaitReplaced("etcd", framework.Pods{"etcd-1": before["etcd-1"]})
	e.expectText(e.Kubectl("get", "pod/etcd-1", "-o", "yaml"), "fieldPath: metadata.name", "value: existing",
		"etcd-2=http://etcd-2.etcd.")
}

func TestReleaseSaysWhyItCannot(t *testing.T) {
	e := start(t)
	e.running(4, given.FullestDomain)
	e.Kubectl("annotate", "pod/db-1", v1alpha1.AnnotationRemove+"=true")
	e.AwaitMarked("db")
	e.Edit("db", given.Replicas(3))
	e.Settled("db")
	e.expectText(e.TryPlugin("", "release", "db", "--yes").Err, "there is no db-1")
	e.Edit("db", given.Annotate(v1alpha1.AnnotationPaused, "true"), given.Env("1"))
	e.expectText(e.TryPlugin("", "release", "db", "--yes").Err, "in the middle of a change")
	if made := e.Kubectl("get", "statefulsets", "-o", "name"); made != "" {
		t.Errorf("made %s", made)
	}
}
