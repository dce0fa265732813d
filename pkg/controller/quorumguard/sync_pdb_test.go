package quorumguard_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

// allHealthy is a prober whose driver finds each member that it is asked about to be a healthy voter.
type allHealthy struct{ reconcile.Prober }

func (allHealthy) Watch(_ cache.ObjectName, target prober.Target) *driver.Observation {
	o := &driver.Observation{
		View:    driver.View{Reports: map[string]driver.Report{}},
		Runs:    map[string]driver.Run{},
		Ended:   given.Now,
		Expires: given.Now.AddDate(0, 0, 1),
		Current: true,
	}
	for _, peer := range target.Members {
		o.Reports[peer.Name] = driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
		o.Runs[peer.Name] = peer.Run
		o.List = append(o.List, driver.ListEntry{Name: peer.Name, Voter: true})
	}
	return o
}

// newDrivenGuardFixture has a settled guard with a driver, whose budget allows one eviction.
func newDrivenGuardFixture(t *testing.T) *fixture.Guarded {
	t.Helper()
	f := fixture.NewGuarded(t)
	f.Guard.Spec.Membership.Etcd = &v1alpha1.EtcdDriver{}
	f.Prober = allHealthy{f.Prober}
	for _, pod := range f.Guards.Pods.All() {
		pod.UID = types.UID(pod.Name)
		pod.Spec.NodeName = f.Cluster.Nodes.All()[0].Name
		pod.Labels[v1alpha1.LabelRole] = string(v1alpha1.RoleFollower)
		replaceOnServer(f, pod)
	}
	f.SyncOnce()
	budget := f.Cluster.Budgets.Get("guarded", "kv-quorate")
	budget.Status.CurrentHealthy = 3
	budget.Status.DesiredHealthy = 2
	budget.Status.DisruptionsAllowed = 1
	budgets := policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets")
	f.Must(f.FakeKube.Tracker().Update(budgets, budget, "guarded"))
	return f
}

func replaceOnServer(f *fixture.Guarded, pod *corev1.Pod) {
	f.Must(f.FakeKube.Tracker().Update(corev1.SchemeGroupVersion.WithResource("pods"), pod, pod.Namespace))
}

// successor is the Ready pod that the StatefulSet has made after a drain.
func successor(f *fixture.Guarded, name string) *corev1.Pod {
	pod := f.Guards.Pods.Get("guarded", name).DeepCopy()
	pod.UID = "successor"
	return pod
}

func TestGuardRestartsNobodyBesideANewPodThatItsCacheLacks(t *testing.T) {
	for drained, want := range map[bool][]string{false: {"kv-2"}, true: nil} {
		f := newDrivenGuardFixture(t)
		f.Guards.Pods.Get("guarded", "kv-2").Annotations = map[string]string{v1alpha1.AnnotationRestart: "true"}
		if drained {
			replaceOnServer(f, successor(f, "kv-0"))
		}
		calls := f.SyncOnce()
		if !slices.Equal(f.Evicted, want) {
			t.Errorf("drained is %t: evicted %v, want %v; the calls were: %s", drained, f.Evicted, want, calls)
		}
	}
}

func TestGuardClosesItsBudgetForANewPodBeforeTheDriversFirstView(t *testing.T) {
	for drained, want := range map[bool]int{false: 2, true: 3} {
		f := newDrivenGuardFixture(t)
		f.Prober = fixture.FixedView{Prober: f.Prober, View: nil}
		if drained {
			f.Must(f.Guards.Pods.GetStore().Update(successor(f, "kv-0")))
		}
		f.SyncOnce()
		if got := f.Cluster.Budgets.Get("guarded", "kv-quorate").Spec.MinAvailable.IntValue(); got != want {
			t.Errorf("drained is %t: the budget asks for %d, want %d", drained, got, want)
		}
	}
}
