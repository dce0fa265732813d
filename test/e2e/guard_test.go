//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

// guardEtcd makes a guard with one command, and changes nothing else.
func (e env) guardEtcd() {
	e.T.Helper()
	e.Plugin("", "guard", "statefulset/etcd", "--profile", "etcd", "--driver")
	e.AwaitReason("etcd", v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonGuarded)
	e.AwaitGuarded("etcd")
	e.Settled("etcd")
}

// runningStatefulSet runs the demo's etcd, with its own budget.
// Any arguments are pairs of old and new text for its manifests.
func (e env) runningStatefulSet(replacements ...string) day2 {
	e.T.Helper()
	manifests := e.Read("hack", "demo", "etcd.yaml")
	for pair := range slices.Chunk(replacements, 2) {
		e.Must(framework.Unless(strings.Contains(manifests, pair[0]), "the demo's etcd has no %q", pair[0]))
		manifests = strings.ReplaceAll(manifests, pair[0], pair[1])
	}
	e.Apply(manifests)
	replicas := e.Kubectl("get", "statefulset/etcd", "-o", "jsonpath={.spec.replicas}")
	e.KubectlWait("statefulset/etcd", "--for=jsonpath={.status.readyReplicas}="+replicas)
	return day2{e, "quorumguard"}
}

// withStrategy has runningStatefulSet give only the type of the update strategy, as many charts do.
func withStrategy(kind appsv1.StatefulSetUpdateStrategyType) []string {
	const line = "  serviceName: etcd\n"
	return []string{line, fmt.Sprintf("%s  updateStrategy: {type: %s}\n", line, kind)}
}

// expectNoWriteToWorkloads reads the audit log from now on, until the test ends.
func (e env) expectNoWriteToWorkloads() {
	next, err := local.Audit(controller.Name)
	e.Must(err)
	e.T.Cleanup(func() {
		calls, err := next()
		e.Must(cmp.Or(err, framework.Unless(len(calls) > 0, "the audit log has no call of Quorate's")))
		for _, call := range calls {
			kind := call.Object.Resource
			creates := kind == "pods" && call.Verb == "create" && call.Object.Subresource == "" &&
				!strings.Contains(call.RequestURI, "dryRun")
			writes := !slices.Contains([]string{"get", "list", "watch"}, call.Verb)
			ofWorkload := kind == "statefulsets" || kind == "persistentvolumeclaims"
			if creates || (writes && ofWorkload) {
				e.T.Errorf("Quorate called %s %s", call.Verb, call.RequestURI)
			}
		}
	})
}

func TestGuardedEtcdHasTheDay2OfAQuorumSet(t *testing.T) {
	t.Run("unchanged", func(t *testing.T) { start(t).runningStatefulSet().expectDay2OfAQuorumSet() })
	t.Run("under OnDelete", func(t *testing.T) {
		long(t)
		start(t).runningStatefulSet(withStrategy(appsv1.OnDeleteStatefulSetStrategyType)...).expectDay2OfAQuorumSet()
	})
}

func (d day2) expectDay2OfAQuorumSet() {
	d.expectNoWriteToWorkloads()
	before := d.Pods("etcd")
	finish := d.write(load.NewEtcd(nil), "etcd", 3)
	d.guardEtcd()
	d.change("metadata/labels/edit", `"1"`)
	d.change("spec/containers/0/resources/limits/memory", `"1Gi"`)
	d.Plugin("", "status", "etcd", "--watch")
	d.settle()
	d.ExpectRestarted("etcd", before)
	limits := d.Kubectl("get", "pods", "-l", "edit=1", "-o", "jsonpath={..containerStatuses[0].resources.limits.memory}")
	if limits != "1Gi 1Gi 1Gi" {
		d.T.Errorf("the containers have the limits %q", limits)
	}

	// Kubernetes would take this member first.
	if terms := d.rollLedBy(2); terms != 1 {
		d.T.Errorf("the rollout took %d terms", terms)
	}
	d.expectNoOutage(finish())

	mostDown, gap := d.changeDuringDrain(func() { d.changeEnv(3) },
		func() { d.AwaitReason("etcd", v1alpha1.ConditionDegraded, v1alpha1.ReasonMemberUnhealthy) }, d.settle)
	d.expectNoOutage(gap)
	if mostDown != 1 {
		d.T.Errorf("%d members were down at once", mostDown)
	}
}

// rollLedBy gives a member the lead, expects an edit to restart each member once,
// and returns the Raft terms that it took.
func (d day2) rollLedBy(ordinal int) int {
	d.T.Helper()
	d.lead(ordinal)
	before := d.Pods("etcd")
	history := d.Watch("etcd")
	term := d.term()
	d.changeEnv(ordinal)
	d.settle()
	d.ExpectRestarted("etcd", before, before.Names()...)
	d.expectOneDownAtMost(history)
	created := d.AwaitCreated(history, 3)
	terms := d.term() - term
	d.T.Logf("led by etcd-%d, the rollout made the pods %v in %d terms", ordinal, created, terms)
	if len(created) != 3 {
		d.T.Error("a member was restarted twice")
	}
	return terms
}

// With no rollingUpdate block, a member that restarts out of Kubernetes' order returns on the old revision.
func TestGuardedEtcdWithOnlyTheTypeOfStrategyRollsInTwoTerms(t *testing.T) {
	long(t)
	d := start(t).runningStatefulSet(withStrategy(appsv1.RollingUpdateStatefulSetStrategyType)...)
	if block := d.Kubectl("get", "statefulset/etcd", "-o", "jsonpath={.spec.updateStrategy.rollingUpdate}"); block != "" {
		t.Skipf("this version of Kubernetes fills in %s", block)
	}
	d.guardEtcd()
	finish := d.write(load.NewEtcd(nil), "etcd", 3)
	for leader := range 3 {
		if terms := d.rollLedBy(leader); terms > 2 {
			t.Errorf("led by etcd-%d, the rollout took %d terms", leader, terms)
		}
	}
	d.expectNoOutage(finish())
}

func TestManagedGuardRemovesTheVotersThatAreScaledAway(t *testing.T) {
	long(t)
	const lastPeer = "etcd-2=http://etcd-2.etcd:2380"
	d := start(t).runningStatefulSet("replicas: 3", "replicas: 5",
		lastPeer, lastPeer+",etcd-3=http://etcd-3.etcd:2380,etcd-4=http://etcd-4.etcd:2380")
	d.expectNoWriteToWorkloads()
	d.guardEtcd()
	d.Kubectl("patch", "qg/etcd", "--type=merge", "-p", `{"spec":{"membership":{"mode":"Managed"}}}`)
	d.expectEtcdAgrees(5)
	d.lead(4)
	before := d.Pods("etcd")
	finish := d.write(load.NewEtcd(nil), "etcd", 5)

	d.Kubectl("scale", "statefulset/etcd", "--replicas=3")
	d.Eventually("a member has gone", func() error { return framework.Unless(len(d.Pods("etcd")) < 5, "none has") })
	for _, m := range d.members().Members {
		if m.Name == "etcd-4" {
			t.Error("etcd-4 is still on etcd's list")
		}
	}
	d.Await("etcd", "has three members", func(s *v1alpha1.QuorumSetStatus) bool { return len(s.Members) == 3 })
	d.expectEtcdAgrees(3)
	d.expectNoOutage(finish())
	d.ExpectRestarted("etcd", before, "etcd-3", "etcd-4")
	// With five voters on the list, three members could spare none.
	d.Eventually("a member can be evicted", func() error { return d.DryEvict("etcd-0") })
}

func TestMemberThatIsReadyButCutOffKeepsAnotherFromBeingEvicted(t *testing.T) {
	// This probe passes without a quorum, so the budgets see nothing.
	d := start(t).runningStatefulSet("/readyz", "/livez")
	d.guardEtcd()
	// A replica of Quorate that is cut off too would refuse for another reason.
	pods := d.Pods("etcd")
	taken := strings.Fields(d.Kubectl("-n", systemNamespace, "get", "pods", "-o", "jsonpath={..nodeName}"))
	names := pods.Names()
	ordinal := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(taken, pods[name].Spec.NodeName) })
	cutOff := names[ordinal]
	other := names[(ordinal+1)%3]
	d.lead((ordinal + 2) % 3)
	finish := d.write(load.NewEtcd(nil), "etcd", 3)
	d.Eventually(other+" can be evicted", func() error { return d.DryEvict(other) })

	heal, err := local.Partition(t.Context(), pods[cutOff].Spec.NodeName)
	d.Must(err)
	heal = sync.OnceValue(heal)
	t.Cleanup(func() { d.Must(heal()) })
	cut := time.Now()
	var admittedFor time.Duration
	d.Eventually("the eviction of "+other+" is refused", func() error {
		asked := time.Since(cut)
		if d.DryEvict(other) != nil {
			return nil
		}
		admittedFor = asked
		return errors.New("it is admitted")
	})
	t.Logf("the last eviction to be admitted was asked for %s after the cut", admittedFor.Round(time.Millisecond))
	if admittedFor > 2500*time.Millisecond {
		t.Error("that is over 2.5 seconds")
	}
	d.Eventually("the refusal names "+cutOff, func() error {
		err := d.Evict(other)
		d.Must(framework.Unless(apierrors.IsTooManyRequests(err), "the eviction of %s gave %v", other, err))
		t.Log(err)
		return framework.Unless(strings.Contains(err.Error(), cutOff), "it is %v", err)
	})
	out, err := d.TryKubectl("", "delete", "pod", other, "--wait=false")
	if err == nil || !strings.Contains(out, "force") {
		t.Errorf("a plain delete of %s gave %s", other, out)
	}
	if !framework.Up(d.Pods("etcd")[cutOff]) {
		t.Errorf("%s is not Ready, so a budget would refuse too", cutOff)
	}

	d.Must(heal())
	d.Eventually(other+" can be evicted again", func() error { return d.DryEvict(other) })
	d.expectNoOutage(finish())
	d.ExpectRestarted("etcd", pods)
}

func TestDeletingQuorateWithItsCRDsLeavesAGuardedEtcdAlone(t *testing.T) {
	long(t)
	d := start(t).runningStatefulSet()
	d.expectNoWriteToWorkloads()
	before := d.Pods("etcd")
	d.guardEtcd()
	// Without the demo's own budget, the guard keeps one.
	d.Kubectl("delete", "pdb/etcd")
	// The worst moment is one at which the budget allows nothing.
	d.Kubectl("patch", "qg/etcd", "--type=merge", "-p", `{"spec":{"membership":{"etcd":{"clientPort":1}}}}`)
	d.AwaitBudget("etcd", 0)

	t.Cleanup(func() {
		ctx := context.WithoutCancel(t.Context())
		d.Must(cmp.Or(framework.InstallCRD(ctx, local), install(ctx, local)))
	})
	d.Kubectl("-n", systemNamespace, "delete", "-f", installManifest)
	d.Kubectl("delete", "-f", framework.Root("manifests", "crd.yaml"))
	d.Eventually("the guard's objects are gone", func() error {
		left := d.Kubectl("get", "pdb,configmap", "-l", v1alpha1.LabelGuard, "-o", "name")
		return framework.Unless(left == "", "there are still %s", left)
	})
	d.ExpectRestarted("etcd", before)
	d.Must(d.Evict("etcd-0"))
}

func TestControllerKeepsItsSetsWithOnlyTheOldCRD(t *testing.T) {
	long(t)
	e := start(t)
	e.suspendControllers()
	t.Cleanup(func() { e.Must(framework.InstallCRD(context.WithoutCancel(t.Context()), local)) })
	release := e.StartRelease(framework.FirstRelease)
	e.Kubectl("delete", "crd/quorumguards.quorate.dev")
	e.Kubectl("replace", "-f", filepath.Join(e.ReleaseSource(framework.FirstRelease), "manifests", "crd.yaml"))
	before := e.managedEtcd()
	e.Must(release.Kill())

	e.Must(install(t.Context(), local))
	e.Edit("etcd", given.Label("upgraded"))
	e.Settled("etcd")
	e.Plugin("", "status", "--watch")
	e.ExpectRestarted("etcd", before)

	// Guards then need the CRD, and no restart of the controller.
	e.Must(framework.InstallCRD(t.Context(), local))
	e.CreateGuard(given.Guard("absent"))
	e.AwaitReason("absent", v1alpha1.ConditionReady, v1alpha1.ReasonStatefulSetMissing)
}
