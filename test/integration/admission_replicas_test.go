package integration

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

var rounds = flag.Int("rounds", 4, "rounds of simultaneous deletes and evictions, in each of which a replica is killed")

// installedWebhook is held by a test that registers a webhook under the install's name.
var installedWebhook sync.Mutex

// replica is the controller's program, with the rights of the installed one.
type replica struct {
	*cluster.Process
	webhook, diagnostics string
}

type replicaPair struct {
	*env
	binary, kubeconfig string
	both               [2]*replica
}

// freeAddress is not on 127.0.0.1, where an outgoing connection could take the port while the replica is down.
func (e *env) freeAddress() (address string, release func() error) {
	listener, err := new(net.ListenConfig).Listen(e.T.Context(), "tcp", "127.0.0.2:0")
	e.Must(err)
	return listener.Addr().String(), listener.Close
}

func (e *env) newReplicaPair() *replicaPair {
	binary, err := framework.Build(e.T.Context(), local, controller.Name)
	e.Must(err)
	p := &replicaPair{env: e, binary: binary, kubeconfig: filepath.Join(e.T.TempDir(), "kubeconfig")}
	config, err := clientcmd.LoadFromFile(local.Kubeconfig)
	e.Must(err)
	current := config.Contexts[config.CurrentContext]
	current.Namespace = framework.SystemNamespace
	config.AuthInfos[current.AuthInfo].Impersonate = e.AsController().Impersonate.UserName
	e.Must(clientcmd.WriteToFile(*config, p.kubeconfig))

	var addresses [4]string
	for i := range addresses {
		address, release := e.freeAddress()
		defer func() { e.Must(release()) }()
		addresses[i] = address
	}
	p.both = [2]*replica{
		{webhook: addresses[0], diagnostics: addresses[1]}, {webhook: addresses[2], diagnostics: addresses[3]},
	}
	e.RegisterWebhooks(admission.Name, admission.PodsPath, nil, "https://"+p.both[0].webhook, "https://"+p.both[1].webhook)
	return p
}

func (r *replica) running() bool {
	if r.Process == nil {
		return false
	}
	select {
	case <-r.Done():
		return false
	default:
		return true
	}
}

// revive starts each replica that does not run, and returns the one that leads once both are ready.
func (p *replicaPair) revive() (leader *replica) {
	p.Eventually("both replicas are ready, and one leads", func() error {
		leader = nil
		for i, r := range p.both {
			if !r.running() {
				p.spawn(r, fmt.Sprint(p.Namespace, "-replica-", i))
			}
			if ready := p.fetch("http://" + r.diagnostics + "/readyz"); ready != "ok\n" {
				return fmt.Errorf("replica %d says %s", i, ready)
			}
			if strings.HasSuffix(p.holder(), "@"+r.webhook) {
				leader = r
			}
		}
		return framework.Unless(leader != nil, "the Lease has no holder")
	})
	return leader
}

func (p *replicaPair) spawn(r *replica, name string) {
	process, err := local.Start(name, p.binary, "--kubeconfig", p.kubeconfig, "--namespace", p.Namespace,
		"--leader-elect-lease-duration=10s", "--webhook-address", r.webhook, "--http-address", r.diagnostics)
	p.Must(err)
	p.T.Cleanup(func() { p.Must(process.Kill()) })
	r.Process = process
}

func (p *replicaPair) leaseName() string { return controller.Name + "-" + p.Namespace }

func (p *replicaPair) holder() string {
	leases := p.Kube.CoordinationV1().Leases(framework.SystemNamespace)
	lease, err := leases.Get(p.T.Context(), p.leaseName(), metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return ptr.Deref(lease.Spec.HolderIdentity, "")
}

// endLease saves the wait for a dead leader's Lease to run out.
func (p *replicaPair) endLease(holder string) {
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/spec/holderIdentity","value":%q},
		{"op":"replace","path":"/spec/holderIdentity","value":""}]`, holder)
	// It fails if the standby has taken over already.
	_, _ = p.Kube.CoordinationV1().Leases(framework.SystemNamespace).Patch(p.T.Context(), p.leaseName(),
		types.JSONPatchType, patch, metav1.PatchOptions{})
}

func TestNoMorePassThanThePolicySparesThoughAReplicaIsKilled(t *testing.T) {
	const members, spare, requests = 5, 2, 20
	e := stopped(t)
	installedWebhook.Lock()
	t.Cleanup(installedWebhook.Unlock)
	pair := e.newReplicaPair()
	pair.revive()
	e.Create(given.Set("witness", 1))
	e.AwaitGuarded("witness")
	// The pods stay while they terminate, and the budget allows any eviction. So only the webhook keeps the count down.
	e.guarded(members, broken(cluster.StateHold))
	e.looseBudget()

	mostTaken, leadersKilled := 0, 0
	for round := 0; round < *rounds && !t.Failed(); {
		leader := pair.revive()
		e.Settled("db")
		before := e.Pods("db")
		holder := pair.holder()
		var racing sync.WaitGroup
		for i := range requests {
			pod := fmt.Sprint("db-", i%members)
			take := e.evictPod
			if rand.IntN(2) == 1 {
				take = func(name string) error { return e.deletePod(name) }
			}
			racing.Go(func() {
				if err := take(pod); err != nil && !apierrors.IsTooManyRequests(err) && !apierrors.IsConflict(err) {
					t.Errorf("a request for %s ended with %v", pod, err)
				}
			})
		}
		// The kill falls before, among or after the requests.
		victim := rand.IntN(2)
		<-time.After(rand.N(time.Duration(1<<rand.IntN(9)) * time.Millisecond))
		e.Must(pair.both[victim].Kill())
		if pair.both[victim] == leader {
			leadersKilled++
			// One kill in ten leaves the standby to wait until the Lease runs out.
			if leadersKilled%10 != 1 {
				pair.endLease(holder)
			}
		}
		racing.Wait()

		after := e.Pods("db")
		taken := slices.DeleteFunc(before.Names(), func(name string) bool { return framework.Up(after[name]) })
		switch {
		case !pair.both[1-victim].running():
			t.Logf("round %d is played again: the other replica lost its Lease on a busy machine, so Quorate was down", round)
		case len(taken) > spare:
			t.Errorf("round %d: %v were taken, with %d to spare", round, taken, spare)
		default:
			mostTaken = max(mostTaken, len(taken))
			round++
			t.Logf("round %d took %v; the leader has been killed in %d", round, taken, leadersKilled)
		}
		gone := framework.Pods{}
		for _, name := range taken {
			e.Must(e.Kube.CoreV1().Pods(e.Namespace).Delete(t.Context(), name, *metav1.NewDeleteOptions(0)))
			gone[name] = before[name]
		}
		pair.revive()
		e.AwaitReplaced("db", gone)
	}
	if mostTaken < spare {
		t.Errorf("no round took the %d members that the policy spares", spare)
	}
}
