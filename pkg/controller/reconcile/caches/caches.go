package caches

import (
	"context"
	"errors"
	"sync"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
)

// Informers are factories that start and stop together.
type Informers []interface {
	StartWithContext(context.Context)
	WaitForCacheSyncWithContext(context.Context) cache.SyncResult
	Shutdown()
}

// Fill starts the informers, and returns once each has listed its objects.
func (all Informers) Fill(ctx context.Context) (err error) {
	for _, factory := range all {
		factory.StartWithContext(ctx)
	}
	for _, factory := range all {
		err = errors.Join(err, factory.WaitForCacheSyncWithContext(ctx).AsError())
	}
	return err
}

// Shutdown waits for the informers, whose context has to be done.
func (all Informers) Shutdown() {
	for _, factory := range all {
		factory.Shutdown()
	}
}

// Selecting makes informers of only the objects that match a label selector, so that the rest cost nothing.
func Selecting(
	kube kubernetes.Interface, namespace, selector string, trim cache.TransformFunc,
) informers.SharedInformerFactory {
	return informers.NewSharedInformerFactoryWithOptions(kube, 0, informers.WithNamespace(namespace),
		informers.WithTransform(trim),
		informers.WithTweakListOptions(func(options *metav1.ListOptions) { options.LabelSelector = selector }))
}

// Cluster holds the informers that both controllers read.
type Cluster struct {
	Informers    Informers
	Budgets      *Store[*policyv1.PodDisruptionBudget]
	Claims       *Store[*corev1.PersistentVolumeClaim]
	Volumes      *Store[*corev1.PersistentVolume]
	StatefulSets *Store[*appsv1.StatefulSet]
	Nodes        *Store[*corev1.Node]
	// Records holds the follow-ups that have to outlive their set or guard.
	Records *Store[*corev1.ConfigMap]

	mu sync.Mutex
	// nodeView is shared by all syncs, and nil after a node has changed.
	nodeView member.Nodes
}

// NewCluster builds the informers, for one namespace or, if that is empty, for all.
func NewCluster(kube kubernetes.Interface, namespace string) (*Cluster, error) {
	all := Selecting(kube, namespace, "", Trim)
	records := Selecting(kube, namespace, v1alpha1.LabelFollowUp, Trim)
	c := &Cluster{
		Informers:    Informers{all, records},
		Budgets:      Of(all.Policy().V1().PodDisruptionBudgets().TypedInformer()),
		Claims:       Of(all.Core().V1().PersistentVolumeClaims().TypedInformer()),
		Volumes:      Of(all.Core().V1().PersistentVolumes().TypedInformer()),
		StatefulSets: Of(all.Apps().V1().StatefulSets().TypedInformer()),
		Nodes:        Of(all.Core().V1().Nodes().TypedInformer()),
		Records:      Of(records.Core().V1().ConfigMaps().TypedInformer()),
	}
	return c, c.Budgets.Index(ByNamespace, func(budget *policyv1.PodDisruptionBudget) []string {
		if pdb.Kept(budget) {
			return nil
		}
		return []string{""}
	})
}

// UnkeptBudgets lists the budgets of a namespace that no set or guard controls.
func (c *Cluster) UnkeptBudgets(namespace string) []*policyv1.PodDisruptionBudget {
	return c.Budgets.By(ByNamespace, namespace, "")
}

// Volume returns nil if there is none of that name.
func (c *Cluster) Volume(name string) *corev1.PersistentVolume { return c.Volumes.Get("", name) }

// OnClaimChange calls touch for a claim that changes, or whose volume does.
func (c *Cluster) OnClaimChange(touch func(namespace, name string)) error {
	return errors.Join(
		c.Claims.OnChange(func(claim *corev1.PersistentVolumeClaim) { touch(claim.Namespace, claim.Name) }),
		c.Volumes.OnChange(func(volume *corev1.PersistentVolume) {
			if claim := volume.Spec.ClaimRef; claim != nil {
				touch(claim.Namespace, claim.Name)
			}
		}),
	)
}

// AllNodes gives every node by its name.
func (c *Cluster) AllNodes() member.Nodes {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.nodeView == nil {
		c.nodeView = member.Nodes{}
		for _, node := range c.Nodes.All() {
			c.nodeView[node.Name] = node
		}
	}
	return c.nodeView
}

// OnNodeChange calls touch for a node that changes by more than a heartbeat, once AllNodes shows that.
func (c *Cluster) OnNodeChange(touch func(name string)) error {
	changed := func(name string) {
		c.mu.Lock()
		c.nodeView = nil
		c.mu.Unlock()
		touch(name)
	}
	_, err := c.Nodes.AddTypedEventHandler(cache.TypedResourceEventHandlerFuncs[*corev1.Node]{
		AddFunc: func(node *corev1.Node) { changed(node.Name) },
		UpdateFunc: func(old, current *corev1.Node) {
			same := equality.Semantic.DeepEqual
			if !same(old.Labels, current.Labels) || !same(old.Spec, current.Spec) || !same(old.Status, current.Status) {
				changed(current.Name)
			}
		},
		DeleteFunc: func(deleted cache.DeletedObject[*corev1.Node]) { changed(deleted.GetName()) },
	})
	return err
}

// StatefulSetOf names the StatefulSet whose member a budget would take a pod for, or returns "".
func StatefulSetOf(pod *corev1.Pod) string {
	if name, _, numbered := v1alpha1.SplitOrdinal(pod.Labels[appsv1.StatefulSetPodNameLabel]); numbered {
		return name
	}
	return ""
}
