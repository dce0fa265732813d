//go:build e2e

package e2e

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

func TestEditsThatNeedNoRestart(t *testing.T) {
	e := start(t)
	before := e.plainEtcd()
	for _, test := range []struct {
		name string
		edit given.Edit
		took func(*corev1.Pod) bool
	}{
		{"a label", given.Label("x"), func(pod *corev1.Pod) bool { return pod.Labels["edit"] == "x" }},
		{
			"a grace period",
			func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(20)) },
			func(pod *corev1.Pod) bool {
				return pod.Labels[v1alpha1.LabelRevision] == e.Get("etcd").Status.UpdateRevision
			},
		},
		{
			"a toleration",
			func(set *v1alpha1.QuorumSet) { set.Spec.Template.Spec.Tolerations = []corev1.Toleration{{Key: "new"}} },
			func(pod *corev1.Pod) bool { return pod.Spec.Tolerations[len(pod.Spec.Tolerations)-1].Key == "new" },
		},
		{"more memory", given.Memory("512Mi"), func(pod *corev1.Pod) bool {
			return pod.Status.ContainerStatuses[0].Resources.Limits.Memory().String() == "512Mi"
		}},
	} {
		began := time.Now()
		e.Edit("etcd", test.edit)
		e.Settled("etcd")
		t.Logf("%s settled in %s", test.name, time.Since(began).Round(10*time.Millisecond))
		e.ExpectRestarted("etcd", before)
		for name, pod := range e.Pods("etcd") {
			if !test.took(pod) {
				t.Errorf("%s has not taken %s", name, test.name)
			}
		}
	}
}

func TestImageInPlaceKeepsThePodAndExcludesEvictions(t *testing.T) {
	long(t)
	e := start(t)
	before := e.plainEtcd()
	history := e.Watch("etcd")
	finish := e.write(load.NewEtcd(nil), "etcd", 3)
	e.Edit("etcd", given.InPlaceImages, given.Image("quorate.local/etcd:3.6.17-r2"))
	// A pod may stay Ready through such a restart, so only the closed budget protects the others.
	changing := func() bool { return e.Pods("etcd")["etcd-2"].Annotations[v1alpha1.AnnotationInPlace] != "" }
	e.Eventually("etcd-2 is being changed", func() error { return framework.Unless(changing(), "it is not") })
	attempts := 0
	e.Eventually("etcd-2 has been changed", func() error {
		attempts++
		if e.DryEvict("etcd-0") == nil && changing() {
			t.Fatal("etcd-0 could be evicted meanwhile")
		}
		return framework.Unless(!changing(), "it has not")
	})
	e.Settled("etcd")
	finish()
	t.Logf("%d evictions were refused", attempts)
	e.expectOneDownAtMost(history)
	for name, pod := range e.Pods("etcd") {
		old := before[name]
		status := pod.Status.ContainerStatuses[0]
		samePod := pod.UID == old.UID && pod.Status.PodIP == old.Status.PodIP
		if !samePod || status.RestartCount != old.Status.ContainerStatuses[0].RestartCount+1 {
			t.Errorf("%s went from %s at %s to %s at %s, with %d restarts",
				name, old.UID, old.Status.PodIP, pod.UID, pod.Status.PodIP, status.RestartCount)
		}
	}
}

func TestDrainedMemberReturnsOnItsOldRevision(t *testing.T) {
	long(t)
	e := start(t)
	old := e.plainEtcd()["etcd-0"].Labels[v1alpha1.LabelRevision]
	good := e.Get("etcd").Spec.Template
	badPort := func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Containers[0].Ports = []corev1.ContainerPort{{ContainerPort: 70000}}
	}
	for _, test := range []struct {
		edit   given.Edit
		reason v1alpha1.Reason
	}{
		{given.Secret("absent"), v1alpha1.ReasonReferenceMissing},
		{badPort, v1alpha1.ReasonTemplateRefused},
		{given.All(given.Env("1"), given.Annotate(v1alpha1.AnnotationPaused, "true")), v1alpha1.ReasonPaused},
	} {
		before := e.Pods("etcd")
		e.Edit("etcd", func(set *v1alpha1.QuorumSet) { set.Spec.Template = *good.DeepCopy() }, test.edit)
		t.Log(e.AwaitReason("etcd", v1alpha1.ConditionReady, test.reason))
		e.ExpectRestarted("etcd", before)
		uncordon := e.Drain(before["etcd-0"].Spec.NodeName)
		e.AwaitReplaced("etcd", framework.Pods{"etcd-0": before["etcd-0"]})
		uncordon()
		if got := e.Pods("etcd")["etcd-0"].Labels[v1alpha1.LabelRevision]; got != old {
			t.Errorf("under %s etcd-0 returned on %s, not on %s", test.reason, got, old)
		}
	}
}
