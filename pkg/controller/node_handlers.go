package controller

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func (c *Controller) addNodeHandlers() error {
	_, err := c.caches.nodes.AddTypedEventHandler(cache.TypedResourceEventHandlerFuncs[*corev1.Node]{
		AddFunc:    func(node *corev1.Node) { c.enqueueForNode(node.Name) },
		UpdateFunc: c.updateNode,
		DeleteFunc: func(deleted cache.DeletedObject[*corev1.Node]) { c.enqueueForNode(deleted.GetName()) },
	})
	return err
}

func (c *Controller) updateNode(old, current *corev1.Node) {
	same := equality.Semantic.DeepEqual
	if !same(old.Labels, current.Labels) || !same(old.Spec, current.Spec) || !same(old.Status, current.Status) {
		c.enqueueForNode(current.Name)
	}
}

// enqueueForNode goes by each status. One that is behind is about to be written, which queues its set too.
func (c *Controller) enqueueForNode(node string) {
	c.caches.nodesChanged()
	for _, set := range c.caches.sets.all() {
		if c.isBusy(cache.MetaObjectToName(set)) || set.Spec.Placement.Rebalance == v1alpha1.RebalanceAuto || concerns(node, &set.Status) {
			c.queue.Add(cache.MetaObjectToName(set))
		}
	}
	for _, guard := range c.caches.guards.all() {
		if c.isBusy(guardKey(guard.Namespace, guard.Name)) || concerns(node, &guard.Status.QuorumSetStatus) {
			c.guardQueue.Add(cache.MetaObjectToName(guard))
		}
	}
}

// concerns reports whether a node has a member, or is one that a set may be waiting for.
func concerns(node string, status *v1alpha1.QuorumSetStatus) bool {
	return !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) || !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionDomainFaultTolerant) ||
		slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool { return m.Node == node })
}
