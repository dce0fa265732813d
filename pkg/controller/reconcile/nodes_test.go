package reconcile_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/status"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

// handlerCatcher is an informer that lets a test call its event handler.
type handlerCatcher struct {
	cache.TypedSharedIndexInformer[*corev1.Node]
	handler cache.TypedResourceEventHandler[*corev1.Node]
}

func (c *handlerCatcher) AddTypedEventHandler(
	handler cache.TypedResourceEventHandler[*corev1.Node], _ ...cache.HandlerOptions,
) (cache.ResourceEventHandlerRegistration, error) {
	c.handler = handler
	return nil, nil
}

func TestHeartbeatWakesNoSet(t *testing.T) {
	f := fixture.New(t, given.Facts("a b c", nil, nil))
	old := f.Cluster.Nodes.Get("", "a1").DeepCopy()
	beat := old.DeepCopy()
	cordoned := old.DeepCopy()
	beat.ResourceVersion = "2"
	beat.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(given.Now)
	cordoned.Spec.Unschedulable = true
	for _, node := range []*corev1.Node{old, beat, cordoned} {
		_, err := caches.Trim(node)
		f.Must(err)
	}
	informer := &handlerCatcher{TypedSharedIndexInformer: f.Cluster.Nodes.TypedSharedIndexInformer}
	f.Cluster.Nodes.TypedSharedIndexInformer = informer
	f.Must(f.WatchNodes())
	informer.handler.OnUpdate(old, beat)
	if f.Queue.Len() != 0 {
		t.Error("a heartbeat queued the set")
	}
	informer.handler.OnUpdate(old, cordoned)
	if f.Queue.Len() != 1 {
		t.Error("a cordon did not queue the set")
	}
}

func TestNodeWakesOnlyTheSetsThatItConcerns(t *testing.T) {
	for name, test := range map[string]struct {
		members, node string
		edit          given.Edit
		want          int
	}{
		"a member's":                    {"a b c", "a1", nil, 1},
		"another":                       {"a b c", "a3", nil, 0},
		"any, while a member is down":   {"a,unschedulable b c", "a3", nil, 1},
		"any, while a zone is too full": {"a a b", "c1", nil, 1},
		"any, if it may be moved to": {"a b c", "a3", func(set *v1alpha1.QuorumSet) {
			set.Spec.Placement.Rebalance = v1alpha1.RebalanceAuto
		}, 1},
	} {
		facts := given.Facts(test.members, test.edit, nil)
		facts.Set.Status = *status.Of(facts.Set, plan.For(facts), nil, given.Now)
		f := fixture.New(t, facts)
		f.EnqueueForNode(test.node)
		if f.Queue.Len() != test.want {
			t.Errorf("%s: %d sets were queued", name, f.Queue.Len())
		}
	}
}

func TestAnyNodeWakesABusyGuardWhoseStatusIsBehind(t *testing.T) {
	f := fixture.NewGuarded(t)
	f.SyncOnce()
	f.Guard.Status.Conditions = []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue},
		{Type: v1alpha1.ConditionDomainFaultTolerant, Status: metav1.ConditionTrue},
	}
	f.MakeAllBusy()
	f.Guards.EnqueueForNode("other")
	if f.Guards.Queue.Len() != 1 {
		t.Errorf("%d guards were queued", f.Guards.Queue.Len())
	}
}
