package integration

import (
	"slices"
	"testing"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func (e *env) expectMembers(want ...string) {
	e.T.Helper()
	e.Settled("db")
	listed := e.system.Listed()
	pods := e.Pods("db").Names()
	if !slices.Equal(listed, pods) || (want != nil && !slices.Equal(pods, want)) {
		e.T.Fatalf("the system lists %v and the pods are %v; want %v", listed, pods, want)
	}
}

func TestNoHealthyMemberGoesWhileTheHealthCheckFails(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Static)
	e.system.Hold("7 ranges are under-replicated")
	e.Edit("db", given.Env("1"))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionProgressing, v1alpha1.ReasonClusterUnhealthy),
		"7 ranges are under-replicated")
	e.AwaitBudget("db", 0)
	e.expectRefused("db-0")
	e.ExpectRestarted("db", before)
	e.system.Hold("")
	e.AwaitReplaced("db", before)
}

func TestUnreachableDriverIsReportedAndDeletesNothing(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed, given.ReplaceAfter("1s"))
	e.system.CutOff(true)
	e.Edit("db", given.Env("1"), given.Replicas(1))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonDriverUnreachable), "connection refused")
	e.expectRefused("db-0")
	e.ExpectRestarted("db", before)
}

func TestRoleLabelFollowsTheLeader(t *testing.T) {
	e := start(t)
	e.running(3, given.Static)
	terms := e.system.Terms()
	e.Edit("db", given.Env("1"))
	leader := e.Settled("db").Status.Leader
	got := e.Kubectl("get", "pods", "-l", v1alpha1.LabelRole+"=leader", "-o", "jsonpath={.items[*].metadata.name}")
	if got != leader || leader == "" {
		t.Errorf("%q has the label and %q leads", got, leader)
	}
	if moves := e.system.Terms() - terms; moves != 1 {
		t.Errorf("leadership moved %d times", moves)
	}
}

func TestNoNewMemberMountsTheVolumeOfOneThatLeft(t *testing.T) {
	e := start(t)
	first := e.running(5, given.Managed)
	e.Edit("db", given.Replicas(3))
	e.expectMembers()
	left := first.Restarted(e.Pods("db"))
	e.Edit("db", given.Replicas(5))
	e.expectMembers()
	now := e.Pods("db")
	if len(left) != 2 || len(now) != 5 || now[left[0]] != nil || now[left[1]] != nil {
		t.Errorf("%v left, and the members are %v", left, now.Names())
	}
}

func TestControllerKilledAfterEveryWriteEndsInTheSameMembership(t *testing.T) {
	e := start(t)
	e.running(3, given.Managed)
	e.Mortal.Store(true)
	e.Edit("db", given.Replicas(4))
	e.expectMembers("db-0", "db-1", "db-2", "db-3")
	e.Kubectl("annotate", "pod/db-1", v1alpha1.AnnotationRemove+"=true")
	e.AwaitMarked("db")
	e.Edit("db", given.Replicas(3))
	e.expectMembers("db-0", "db-2", "db-3")
	e.ExpectNewClaim("db", "db-2", func() { e.Kubectl("annotate", "pod/db-2", v1alpha1.AnnotationReplace+"=true") })
	e.expectMembers("db-0", "db-2", "db-3")
	if deaths := e.Deaths.Load(); deaths < 20 {
		t.Errorf("the controller died only %d times", deaths)
	}
}

func TestDeadMemberIsReplacedOnlyWithAQuorum(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed)
	e.setState(cluster.StateCrashLoop, "db-0", "db-1")
	e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonQuorumLost)
	e.Edit("db", given.ReplaceAfter("5s"))
	e.Kubectl("annotate", "pod/db-0", v1alpha1.AnnotationReplace+"=true")
	e.Await("db", "has seen the request", func(s *v1alpha1.QuorumSetStatus) bool {
		return s.Members[0].PendingAction == v1alpha1.ActionReplace
	})
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonQuorumLost), "removes and replaces nothing")
	e.Kubectl("annotate", "pod/db-0", v1alpha1.AnnotationReplace+"-")
	e.Await("db", "has seen it withdrawn", func(s *v1alpha1.QuorumSetStatus) bool {
		return s.Members[0].PendingAction == ""
	})
	if e.Pods("db")["db-0"].UID != before["db-0"].UID {
		t.Fatal("db-0 was deleted without a quorum")
	}
	e.ExpectNewClaim("db", "db-1", func() { e.setState("", "db-0") })
	e.expectMembers("db-0", "db-1", "db-2")
}

func TestMemberIsNotReplacedByOneWhoseClaimIsRefused(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed)
	e.Apply(`---
{apiVersion: v1, kind: LimitRange, metadata: {name: small}, spec: {limits: [{type: PersistentVolumeClaim, max: {storage: 1Mi}}]}}`)
	e.Eventually("the limit is enforced", func() error {
		const claim = "---\n{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: x}, " +
			"spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
		_, err := e.TryKubectl(claim, "create", "--dry-run=server", "-f", "-")
		return framework.Unless(err != nil, "it is not")
	})
	e.Kubectl("annotate", "pod/db-1", v1alpha1.AnnotationReplace+"=true")
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonTemplateRefused), "data-db-1")
	e.ExpectRestarted("db", before)
}

func TestReplacementIsJudgedNetOfTheOldClaim(t *testing.T) {
	e := start(t)
	before := e.running(3, given.Managed)
	e.Kubectl("create", "quota", "full", "--hard=persistentvolumeclaims=3,requests.storage=2Gi")
	e.KubectlWait("quota/full", "--for=jsonpath={.status.used.persistentvolumeclaims}=3")
	e.Kubectl("annotate", "pod/db-1", v1alpha1.AnnotationReplace+"=true")
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonQuotaExceeded),
		"would need 3Gi of requests.storage and allows 2Gi")
	e.ExpectRestarted("db", before)
	e.ExpectNewClaim("db", "db-1", func() {
		e.Kubectl("patch", "quota/full", "-p", `{"spec":{"hard":{"requests.storage":"3Gi"}}}`)
	})
}
