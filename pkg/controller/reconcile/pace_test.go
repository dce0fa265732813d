package reconcile

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func TestOnlyTheStartOfAPodIsSyncedLate(t *testing.T) {
	pending := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodPending}}
	running := &corev1.Pod{Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	deleted := pending.DeepCopy()
	deleted.DeletionTimestamp = &metav1.Time{}
	for name, test := range map[string]struct {
		old, current *corev1.Pod
		want         time.Duration
	}{
		"it is created":                 {nil, pending, Late},
		"it gets a node":                {pending, pending, Late},
		"it starts":                     {pending, running, Soon},
		"it is first seen as it runs":   {nil, running, Soon},
		"its readiness changes":         {running, running, Soon},
		"it is deleted before it runs":  {pending, deleted, Soon},
		"it has gone":                   {pending, nil, Soon},
		"the watch missed its deletion": {running, pending, Soon},
	} {
		if got := PodPatience(test.old, test.current); got != test.want {
			t.Errorf("%s: that waits %s, want %s", name, got, test.want)
		}
	}
}

func TestPodIsSyncedLateWhileKubernetesHasYetToCountIt(t *testing.T) {
	type status = policyv1.PodDisruptionBudgetStatus
	unready := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "db-0"}, Status: corev1.PodStatus{Phase: corev1.PodRunning}}
	ready := unready.DeepCopy()
	ready.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	for name, test := range map[string]struct {
		old, current *corev1.Pod
		budget       status
		want         time.Duration
	}{
		"its eviction is not counted yet": {ready, nil, status{DisruptedPods: map[string]metav1.Time{"db-0": {}}}, Late},
		"it goes after that":              {ready, nil, status{}, Soon},
		"it goes while another's is not":  {ready, nil, status{DisruptedPods: map[string]metav1.Time{"db-1": {}}}, Soon},
		"it turns Ready":                  {unready, ready, status{}, Late},
		"and Kubernetes saw that first":   {unready, ready, status{DisruptionsAllowed: 1}, Soon},
		"it fails":                        {ready, unready, status{}, Soon},
	} {
		got := CountedPatience(test.old, test.current, &policyv1.PodDisruptionBudget{Status: test.budget})
		if got != test.want {
			t.Errorf("%s: that waits %s, want %s", name, got, test.want)
		}
	}
	if got := CountedPatience(unready, ready, nil); got != Soon {
		t.Errorf("with no budget, that waits %s", got)
	}
}

func TestOnlyABudgetThatAllowsNoMoreIsSyncedLate(t *testing.T) {
	type status = policyv1.PodDisruptionBudgetStatus
	whole := status{CurrentHealthy: 3, DisruptionsAllowed: 1}
	evicted := status{CurrentHealthy: 3, DisruptedPods: map[string]metav1.Time{"db-0": {}}}
	short := status{CurrentHealthy: 2}
	for name, test := range map[string]struct {
		old, current status
		want         time.Duration
	}{
		"a pod is evicted":          {whole, evicted, Late},
		"a pod fails":               {whole, short, Late},
		"the eviction is counted":   {evicted, short, Soon},
		"the pod is back":           {short, whole, Soon},
		"it is back, and is needed": {short, status{CurrentHealthy: 3}, Soon},
		"a new minimum is observed": {whole, status{CurrentHealthy: 3, ObservedGeneration: 2}, Soon},
	} {
		got := BudgetPatience(&policyv1.PodDisruptionBudget{Status: test.old},
			&policyv1.PodDisruptionBudget{Status: test.current})
		if got != test.want {
			t.Errorf("%s: that waits %s, want %s", name, got, test.want)
		}
	}
	if got := BudgetPatience(&policyv1.PodDisruptionBudget{}, nil); got != Soon {
		t.Errorf("a deletion waits %s", got)
	}
}

func TestAnEditOfASetNeverWaits(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*v1alpha1.QuorumSet)
		want   time.Duration
	}{
		"its spec": {func(set *v1alpha1.QuorumSet) { set.Generation++ }, 0},
		"an annotation": {func(set *v1alpha1.QuorumSet) {
			set.Annotations = map[string]string{v1alpha1.AnnotationPaused: "true"}
		}, 0},
		"its deletion":   {func(set *v1alpha1.QuorumSet) { set.DeletionTimestamp = &metav1.Time{} }, 0},
		"its own status": {func(set *v1alpha1.QuorumSet) { set.Status.Replicas++ }, Late},
	} {
		changed := &v1alpha1.QuorumSet{}
		test.change(changed)
		if got := OwnerPatience(&v1alpha1.QuorumSet{}, changed); got != test.want {
			t.Errorf("%s: that waits %s, want %s", name, got, test.want)
		}
	}
}

func TestOnlyAStatefulSetsCountsAreSyncedLate(t *testing.T) {
	for want, status := range map[time.Duration]appsv1.StatefulSetStatus{
		Late: {ReadyReplicas: 1},
		Soon: {UpdateRevision: "db-2"},
	} {
		if got := StatefulSetPatience(&appsv1.StatefulSet{}, &appsv1.StatefulSet{Status: status}); got != want {
			t.Errorf("%+v waits %s, want %s", status, got, want)
		}
	}
}
