//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

// managedEtcd runs the example.
func (e env) managedEtcd(edits ...given.Edit) framework.Pods {
	e.T.Helper()
	e.Create(e.Example("etcd.yaml", "etcd"), given.Image("quorate.local/etcd:3.6.17"), given.All(edits...))
	e.Settled("etcd")
	return e.Pods("etcd")
}

// etcdctl asks the leader, independently of the driver.
func etcdctl[T any](e env, args ...string) (answer T) {
	e.T.Helper()
	command := []string{"exec", e.Settled("etcd").Status.Leader, "-c", "etcd", "--", "etcdctl", "-w", "json"}
	out := e.Kubectl(append(command, args...)...)
	e.Must(json.Unmarshal([]byte(out), &answer))
	return answer
}

type memberList struct {
	Header struct {
		Term int `json:"raft_term"`
	}
	Members []struct {
		ID        uint64
		Name      string
		IsLearner bool
	}
}

func (e env) expectEtcdAgrees(size int) []string {
	e.T.Helper()
	var listed, reported []string
	for _, m := range etcdctl[memberList](e, "member", "list").Members {
		listed = append(listed, m.Name)
		if m.IsLearner {
			e.T.Errorf("%s is a learner", m.Name)
		}
	}
	for _, m := range e.Get("etcd").Status.Members {
		reported = append(reported, m.Name)
	}
	slices.Sort(listed)
	if !slices.Equal(listed, reported) || len(listed) != size {
		e.T.Fatalf("etcd lists %v and status %v; want %d members", listed, reported, size)
	}
	return listed
}

func TestEtcdScales(t *testing.T) {
	long(t)
	e := start(t)
	e.managedEtcd(given.Replicas(1))
	finish := e.write(load.NewEtcd(nil), "etcd", 7)
	for _, size := range []int{3, 5, 3, 5} {
		e.Kubectl("scale", "qs/etcd", fmt.Sprint("--replicas=", size))
		t.Log(e.expectEtcdAgrees(size))
	}
	e.expectNoOutage(finish())
}

func TestEtcdRolloutCostsOneTermWhereverTheLeaderStarts(t *testing.T) {
	e := start(t)
	names := e.managedEtcd().Names()
	if testing.Short() {
		names = names[2:]
	}
	for _, leader := range names {
		// Cordoning moves leadership, so it can also choose the leader.
		pods := e.Pods("etcd")
		others := slices.DeleteFunc(pods.Names(), func(name string) bool { return name == leader })
		uncordon := e.Cordon(pods[others[0]].Spec.NodeName, pods[others[1]].Spec.NodeName)
		e.Await("etcd", "is led by "+leader, func(s *v1alpha1.QuorumSetStatus) bool { return s.Leader == leader })
		uncordon()

		term := etcdctl[memberList](e, "member", "list").Header.Term
		finish := e.write(load.NewEtcd(nil), "etcd", 3)
		e.Edit("etcd", given.Env(leader))
		terms := etcdctl[memberList](e, "member", "list").Header.Term - term
		e.ExpectRestarted("etcd", pods, pods.Names()...)
		e.expectNoOutage(finish())
		if terms != 1 {
			t.Errorf("starting with %s, the rollout took %d terms", leader, terms)
		}
	}
}

func TestLeadersNodeDrainsUnaided(t *testing.T) {
	long(t)
	e := start(t)
	pods := e.managedEtcd()
	leader := e.Get("etcd").Status.Leader
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	e.Cordon(pods[leader].Spec.NodeName)
	e.Await("etcd", "has another leader", func(s *v1alpha1.QuorumSetStatus) bool {
		return s.Leader != leader && s.Leader != ""
	})
	e.ExpectRestarted("etcd", pods)
	e.Drain(pods[leader].Spec.NodeName)
	e.AwaitReplaced("etcd", framework.Pods{leader: pods[leader]})
	e.expectNoOutage(finish())
}

func TestLeaderLeavesANodeThatAnAutoscalerHasTainted(t *testing.T) {
	long(t)
	e := start(t)
	pods := e.managedEtcd()
	for _, taint := range []string{
		"karpenter.sh/disrupted:NoSchedule", "ToBeDeletedByClusterAutoscaler=1700000000:NoSchedule",
	} {
		leader := e.Settled("etcd").Status.Leader
		e.Kubectl("taint", "node", pods[leader].Spec.NodeName, taint)
		e.Await("etcd", "has another leader", func(s *v1alpha1.QuorumSetStatus) bool {
			return s.Leader != leader && s.Leader != ""
		})
		e.Kubectl("taint", "node", pods[leader].Spec.NodeName, taint+"-")
	}
	e.ExpectRestarted("etcd", pods)
}

// A sidecar under strict mTLS leaves a member open to the controller only on its loopback address.
func TestDriverReachesMembersOnLoopbackByPortForward(t *testing.T) {
	long(t)
	e := start(t)
	e.Create(e.Example("etcd.yaml", "etcd"), given.Image("quorate.local/etcd:3.6.17"), func(set *v1alpha1.QuorumSet) {
		args := set.Spec.Template.Spec.Containers[0].Args
		args[slices.Index(args, "--listen-client-urls=http://0.0.0.0:2379")] = "--listen-client-urls=http://127.0.0.1:2379"
	})
	e.AwaitReason("etcd", v1alpha1.ConditionReady, v1alpha1.ReasonDriverUnreachable)
	before := e.Pods("etcd")
	e.Edit("etcd", func(set *v1alpha1.QuorumSet) { set.Spec.Membership.Route = v1alpha1.RoutePortForward })
	term := etcdctl[memberList](e, "member", "list").Header.Term
	e.ExpectRestarted("etcd", before)
	e.Edit("etcd", given.Env("1"), given.Replicas(4))
	e.expectEtcdAgrees(4)
	if etcdctl[memberList](e, "member", "list").Header.Term != term+1 {
		t.Error("the rollout took more than one term")
	}
}

func TestEtcdMemberWhoseNodeAndDiskAreGoneIsReplaced(t *testing.T) {
	long(t)
	e := start(t)
	pods := e.managedEtcd(given.ReplaceAfter("10s"),
		func(set *v1alpha1.QuorumSet) { set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("local") })
	finish := e.write(load.NewEtcd(nil), "etcd", 4)
	node := pods["etcd-1"].Spec.NodeName
	e.Must(local.StopNode(t.Context(), node))
	t.Cleanup(func() { e.Must(local.StartNode(context.WithoutCancel(t.Context()), node)) })
	// Its owner says that it is off for good, which lets Kubernetes clear its pods.
	e.Kubectl("taint", "node", node, corev1.TaintNodeOutOfService+"=gone:NoExecute")
	t.Cleanup(func() { e.Kubectl("taint", "node", node, corev1.TaintNodeOutOfService+"-") })
	e.Eventually("the claim on that node is gone", func() error {
		claims := e.Kubectl("get", "pvc", "-o", "jsonpath={..annotations}")
		return framework.Unless(!strings.Contains(claims, node), "it is not")
	})
	t.Log(e.expectEtcdAgrees(3))
	finish()
}

func TestEtcdWithoutQuorumLosesNoMember(t *testing.T) {
	long(t)
	e := start(t)
	pods := e.managedEtcd(given.ReplaceAfter("1s"))
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	claims := e.Kubectl("get", "pvc", "-o", "jsonpath={.items[*].metadata.uid}")
	zones := corev1.LabelTopologyZone + " in (" + e.Zone(pods["etcd-0"]) + "," + e.Zone(pods["etcd-1"]) + ")"
	uncordon := e.Cordon("-l", zones)
	e.DeletePods("etcd-0", "etcd-1")
	t.Log(e.AwaitReason("etcd", v1alpha1.ConditionStalled, v1alpha1.ReasonQuorumLost))
	e.Edit("etcd", given.Replicas(1))
	e.AwaitReason("etcd", v1alpha1.ConditionStalled, v1alpha1.ReasonQuorumLost)
	e.Edit("etcd", given.Replicas(3), given.ReplaceAfter("1h"))
	e.AwaitReason("etcd", v1alpha1.ConditionStalled, v1alpha1.ReasonQuorumLost)
	uncordon()
	e.expectEtcdAgrees(3)
	finish()
	if now := e.Kubectl("get", "pvc", "-o", "jsonpath={.items[*].metadata.uid}"); now != claims {
		t.Errorf("the claims went from %s to %s", claims, now)
	}
}

func TestEtcdMembershipSurvivesAKillAtEveryStep(t *testing.T) {
	long(t)
	e := start(t)
	e.managedEtcd()
	e.mortalController()
	finish := e.write(load.NewEtcd(nil), "etcd", 4)
	expect := func(want string) {
		t.Helper()
		if got := strings.Join(e.expectEtcdAgrees(len(strings.Fields(want))), " "); got != want {
			t.Fatalf("the members are %s, want %s", got, want)
		}
	}
	e.Edit("etcd", given.Replicas(4))
	expect("etcd-0 etcd-1 etcd-2 etcd-3")
	e.Kubectl("annotate", "pod/etcd-3", v1alpha1.AnnotationRemove+"=true")
	e.AwaitMarked("etcd")
	e.Edit("etcd", given.Replicas(3))
	expect("etcd-0 etcd-1 etcd-2")
	e.ExpectNewClaim("etcd", "etcd-1", func() { e.Kubectl("annotate", "pod/etcd-1", v1alpha1.AnnotationReplace+"=true") })
	expect("etcd-0 etcd-1 etcd-2")
	e.expectNoOutage(finish())
}
