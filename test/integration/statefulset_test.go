package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func (e *env) createAsStatefulSet(set *v1alpha1.QuorumSet) framework.Pods {
	e.T.Helper()
	statefulSet := &appsv1.StatefulSet{
		ObjectMeta: set.ObjectMeta,
		Spec: appsv1.StatefulSetSpec{
			Replicas:             set.Spec.Replicas,
			Selector:             set.Spec.Selector,
			Template:             set.Spec.Template,
			ServiceName:          set.Spec.ServiceName,
			VolumeClaimTemplates: set.Spec.VolumeClaimTemplates,
		},
	}
	_, err := e.Kube.AppsV1().StatefulSets(e.Namespace).Create(e.T.Context(), statefulSet, metav1.CreateOptions{})
	e.Must(err)
	e.Kubectl("rollout", "status", "statefulset/"+set.Name)
	return e.Pods(set.Name)
}

func (e *env) awaitNames(kind string, want ...string) {
	e.T.Helper()
	e.Eventually("the "+kind+" are as expected", func() error {
		got := strings.Fields(e.Kubectl("get", kind, "-o", "jsonpath={.items[*].metadata.name}"))
		return framework.Unless(slices.Equal(got, want), "they are %v, want %v", got, want)
	})
}

func TestPodsAndClaimsComeOutAsAStatefulSets(t *testing.T) {
	e := start(t)
	other := &env{Env: framework.New(t, local)}
	want := other.createAsStatefulSet(given.Set("db", 2))["db-1"]
	got := e.running(2)["db-1"]

	for _, pod := range []*corev1.Pod{want, got} {
		maps.DeleteFunc(pod.Labels, func(key, _ string) bool { return strings.HasPrefix(key, v1alpha1.GroupName) })
		delete(pod.Labels, corev1.LabelTopologyZone) // From 1.35, a pod gets its node's.
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = pod.Labels[appsv1.ControllerRevisionHashLabelKey][:len("db-")]
	}
	sameAddress := got.Spec.Hostname == want.Spec.Hostname && got.Spec.Subdomain == want.Spec.Subdomain
	sameVolume := got.Spec.Volumes[0].String() == want.Spec.Volumes[0].String()
	if !maps.Equal(got.Labels, want.Labels) || !sameAddress || !sameVolume {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	claims := []string{
		"get", "pvc", "-o", "custom-columns=NAME:.metadata.name,LABELS:.metadata.labels,OWNERS:.metadata.ownerReferences",
	}
	if got, want := e.Kubectl(claims...), other.Kubectl(claims...); got != want {
		t.Errorf("claims are\n%s\nwant\n%s", got, want)
	}
	e.expectText(e.Kubectl("get", "service/db", "-o", "yaml"), "clusterIP: None", "publishNotReadyAddresses: true")
}

func TestUsersOwnServiceIsLeftAlone(t *testing.T) {
	e := start(t)
	e.Kubectl("create", "service", "clusterip", "db", "--clusterip=None", "--tcp=99")
	before := e.Kubectl("get", "service/db", "-o", "yaml")
	e.running(1)
	if after := e.Kubectl("get", "service/db", "-o", "yaml"); after != before {
		t.Errorf("the Service became\n%s", after)
	}
}

func TestNothingIsTouchedWhileAStatefulSetHasTheName(t *testing.T) {
	e := start(t)
	before := e.createAsStatefulSet(given.Set("db", 1))
	e.Create(given.Set("db", 3))
	e.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonStatefulSetExists)
	e.ExpectRestarted("db", before)
	e.awaitNames("pods,pdb", "db-0")
}

func TestOrderedReadyCreatesOneAtATimeAndRecreatesTogether(t *testing.T) {
	e := start(t)
	e.Create(given.Set("db", 3), broken(cluster.StateUnready), func(set *v1alpha1.QuorumSet) {
		set.Spec.PodManagementPolicy = ""
	})
	for i, pod := range []string{"db-0", "db-1", "db-2"} {
		e.Await("db", "has one more pod", func(s *v1alpha1.QuorumSetStatus) bool { return int(s.Replicas) > i })
		if pods := e.Pods("db"); len(pods) != i+1 {
			t.Fatalf("%v exist before %s is ready", pods.Names(), pod)
		}
		e.setState("", pod)
	}
	e.Settled("db")
	before := e.Pods("db")
	e.Kubectl("delete", "pods", "--all", "--wait=false")
	e.Eventually("all are back though none is ready", func() error {
		now := e.Pods("db")
		return framework.Unless(len(now) == 3 && len(before.Restarted(now)) == 3, "%v exist", now.Names())
	})
}

func TestFailedPodIsRecreated(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.setState(cluster.StateFailed, "db-1")
	e.AwaitReplaced("db", framework.Pods{"db-1": before["db-1"]})
	e.ExpectRestarted("db", before, "db-1")
}

func TestRetentionPolicy(t *testing.T) {
	e := start(t)
	retain := func(whenScaled, whenDeleted appsv1.PersistentVolumeClaimRetentionPolicyType) given.Edit {
		return func(set *v1alpha1.QuorumSet) {
			set.Spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
				WhenScaled:  whenScaled,
				WhenDeleted: whenDeleted,
			}
		}
	}
	e.running(4)
	e.Edit("db", given.Replicas(3))
	e.Settled("db")
	e.Edit("db", given.Replicas(1), retain("Delete", "Delete"))
	e.Settled("db")
	e.awaitNames("pvc", "data-db-0", "data-db-3")
	e.Kubectl("delete", "qs/db")
	e.awaitNames("pvc,pods,pdb,service,controllerrevisions", "data-db-3")
}

func TestFirstOrdinalMoves(t *testing.T) {
	e := start(t)
	startAt := func(n int32) given.Edit {
		return func(set *v1alpha1.QuorumSet) { set.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: n} }
	}
	e.running(3, startAt(5))
	e.awaitNames("pods", "db-5", "db-6", "db-7")
	e.Edit("db", startAt(4))
	e.Settled("db")
	e.awaitNames("pods", "db-4", "db-5", "db-6")
}

func TestHistoryIsPrunedAndARevertReusesItsRevision(t *testing.T) {
	e := start(t)
	e.running(1, func(set *v1alpha1.QuorumSet) { set.Spec.RevisionHistoryLimit = new(int32(1)) })
	var revisions []string
	for _, value := range []string{"1", "2", "1"} {
		e.Edit("db", func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.Containers[0].Env = nil }, given.Env(value))
		revisions = append(revisions, e.Settled("db").Status.CurrentRevision)
	}
	e.awaitNames("controllerrevisions", slices.Sorted(slices.Values(revisions[:2]))...)
	e.expectText(e.Kubectl("get", "controllerrevision", revisions[2], "-o", "jsonpath=number {.revision}"), "number 4")
}

func TestSetWithANewUIDAndNoStatusTakesBackItsPods(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.Kubectl("delete", "qs/db", "--cascade=orphan")
	e.running(3)
	e.ExpectRestarted("db", before)
	e.Kubectl("delete", "qs/db")
	e.awaitNames("pods,pdb,service,controllerrevisions")
}

func TestPodThatLosesItsLabelIsTakenBack(t *testing.T) {
	e := start(t)
	before := e.running(3)
	e.Kubectl("label", "pod/db-1", v1alpha1.LabelSet+"-")
	e.Eventually("the label is back", func() error {
		return framework.Unless(e.Pods("db")["db-1"].Labels[v1alpha1.LabelSet] == "db", "it is not")
	})
	e.ExpectRestarted("db", before)
}
