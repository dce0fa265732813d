package live

import (
	"testing"
	"testing/synctest"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func memberOfDB(name string, held bool) *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "ns", Name: name, UID: types.UID(name), Labels: labels.Set{appsv1.StatefulSetPodNameLabel: name},
		OwnerReferences: []metav1.OwnerReference{{Kind: "StatefulSet", Name: "db", Controller: new(true)}},
	}}
	if held {
		pod.Labels[v1alpha1.LabelHeld] = "true"
	}
	return pod
}

func TestWake(t *testing.T) {
	const never = time.Hour
	for name, test := range map[string]struct {
		labelled bool
		updated  int32
		// lag is how long the policy goes on refusing.
		lag           time.Duration
		patches, idle int
	}{
		"nothing to delete":    {updated: 2, lag: never, patches: 2},
		"a label to take off":  {labelled: true, patches: 1},
		"no label":             {patches: 2},
		"a policy that lags":   {labelled: true, lag: 3 * policyLag, patches: 5},
		"a StatefulSet stands": {lag: never, patches: 2 * wakeAttempts, idle: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				kube := fake.NewClientset(memberOfDB("db-0", test.labelled), memberOfDB("db-1", false))
				start := time.Now()
				patches := 0
				kube.PrependReactor("patch", "pods", func(clienttesting.Action) (bool, runtime.Object, error) {
					patches++
					if time.Since(start) < policyLag {
						t.Error("a pod is written before the policy can have seen the change")
					}
					if time.Since(start) >= test.lag {
						_ = kube.Tracker().Delete(corev1.SchemeGroupVersion.WithResource("pods"), "ns", "db-1") // It may have gone.
					}
					return false, nil, nil
				})
				set := &appsv1.StatefulSet{
					ObjectMeta: metav1.ObjectMeta{Name: "db"},
					Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(2))},
				}
				set.Status.Replicas = 2
				set.Status.UpdatedReplicas = test.updated
				n := &Namespace{Name: "ns", Kube: kube}

				idle, err := n.Wake(t.Context(), []*appsv1.StatefulSet{set})
				if err != nil || len(idle) != test.idle || patches != test.patches {
					t.Errorf("%d are idle after %d patches: %v", len(idle), patches, err)
				}
				left, err := n.Pods(t.Context(), metav1.ListOptions{LabelSelector: v1alpha1.LabelHeld})
				if err != nil || len(left) > 0 {
					t.Errorf("%d pods keep the label: %v", len(left), err)
				}
			})
		})
	}
}
