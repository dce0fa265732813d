package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
)

// SetFacts gathers a set's facts. They have no nodes if the user may not list those.
func (n *Namespace) SetFacts(ctx context.Context, set *v1alpha1.QuorumSet) (facts member.Facts, err error) {
	facts = member.Facts{Set: set, Now: time.Now()}
	objects := setowner.Objects{Volume: n.volumes(ctx)}
	var errs [5]error
	objects.Roster, errs[0] = n.roster(ctx, set)
	objects.Budgets, errs[1] = n.Budgets(ctx)
	objects.Pods, errs[2] = n.Pods(ctx, Of(set.Name))
	objects.Revisions, errs[3] = n.Revisions(ctx, set.Name)
	objects.Claims, errs[4] = n.Claims(ctx)
	if err := errors.Join(errs[:]...); err != nil {
		return facts, err
	}
	if facts.Update, _, err = revision.For(set.Name, revision.InputsOf(set), objects.Revisions); err != nil {
		return facts, err
	}
	if err := n.Survey(ctx, &facts); err != nil {
		return facts, err
	}
	return facts, objects.Complete(&facts)
}

// FactsBefore gathers the pods that a set would have as members, if it were applied.
func (n *Namespace) FactsBefore(ctx context.Context, set *v1alpha1.QuorumSet) (member.Facts, error) {
	facts := member.Facts{Set: set, Owner: setowner.Owner{}, Now: time.Now(), Pods: map[string]*corev1.Pod{}}
	pods, err := n.Pods(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(set.Spec.Selector)})
	if err != nil {
		return facts, err
	}
	for _, pod := range pods {
		if prefix, _, numbered := v1alpha1.SplitOrdinal(pod.Name); numbered && prefix == set.Name {
			facts.Pods[pod.Name] = pod
		}
	}
	facts.Update, _, err = revision.For(set.Name, revision.InputsOf(set), nil)
	return facts, err
}

// GuardFacts gathers a guard's facts, short of the nodes. The guard need not exist yet.
func (n *Namespace) GuardFacts(ctx context.Context, guard *v1alpha1.QuorumGuard) (member.Facts, error) {
	facts := member.Facts{Now: time.Now()}
	objects, err := n.guardObjects(ctx, guard)
	if err == nil {
		err = objects.Complete(guard, &facts)
	}
	return facts, err
}

// PreviewGuard is a guard's system as it would be if the given StatefulSets were applied.
func (n *Namespace) PreviewGuard(
	ctx context.Context, guard *v1alpha1.QuorumGuard, sets []*appsv1.StatefulSet,
) (*preview.Cluster, error) {
	for _, set := range sets {
		set.Namespace = n.Name
	}
	objects, err := n.guardObjects(ctx, guard)
	if err != nil {
		return nil, err
	}
	facts := member.Facts{Now: time.Now()}
	if err := n.Survey(ctx, &facts); err != nil {
		return nil, err
	}
	return guardowner.Preview(guard, objects, facts, sets)
}

// guardObjects reads what bears on a guard. Its functions go on reading, and take what they may not read for missing.
func (n *Namespace) guardObjects(
	ctx context.Context, guard *v1alpha1.QuorumGuard,
) (objects guardowner.Objects, err error) {
	statefulSets := map[string]*appsv1.StatefulSet{}
	pods := map[string][]*corev1.Pod{}
	for _, name := range guard.StatefulSetNames() {
		if statefulSets[name], err = n.GetStatefulSet(ctx, name); err != nil {
			return objects, err
		}
	}
	var rosterErr, budgetsErr error
	objects.Roster, rosterErr = n.roster(ctx, guard.AsSet())
	objects.Budgets, budgetsErr = n.Budgets(ctx)
	all, podsErr := n.Pods(ctx, metav1.ListOptions{LabelSelector: appsv1.StatefulSetPodNameLabel})
	claims, claimsErr := n.Claims(ctx)
	if err := errors.Join(rosterErr, budgetsErr, podsErr, claimsErr); err != nil {
		return objects, err
	}
	if objects.Roster != nil && objects.Roster.Labels[v1alpha1.LabelGuard] != guard.Name {
		objects.Roster = nil
	}
	for _, pod := range all {
		if name, _, numbered := v1alpha1.SplitOrdinal(pod.Labels[appsv1.StatefulSetPodNameLabel]); numbered {
			pods[name] = append(pods[name], pod)
		}
	}
	claimNamed := byName(claims)
	objects.StatefulSet = func(name string) *appsv1.StatefulSet { return statefulSets[name] }
	objects.Pods = func(name string) []*corev1.Pod { return pods[name] }
	objects.Claim = func(name string) *corev1.PersistentVolumeClaim { return claimNamed[name] }
	objects.Volume = n.volumes(ctx)
	objects.Revision = func(name string) (*revision.Revision, error) {
		return guardowner.ReadRevision(n.Kube.AppsV1().ControllerRevisions(n.Name).Get(ctx, name, metav1.GetOptions{}))
	}
	return objects, nil
}

func byName[T metav1.Object](objects []T) map[string]T {
	index := map[string]T{}
	for _, object := range objects {
		index[object.GetName()] = object
	}
	return index
}

// roster returns nil if the set has none.
func (n *Namespace) roster(ctx context.Context, set *v1alpha1.QuorumSet) (*corev1.ConfigMap, error) {
	return Optional(n.Kube.CoreV1().ConfigMaps(n.Name).Get(ctx, set.RosterName(), metav1.GetOptions{}))
}

func (n *Namespace) volumes(ctx context.Context) func(string) *corev1.PersistentVolume {
	return func(name string) *corev1.PersistentVolume {
		if volume, err := n.Kube.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{}); err == nil {
			return volume
		}
		return nil
	}
}

// Survey adds the nodes and the storage classes to facts, unless the user may not list those.
func (n *Namespace) Survey(ctx context.Context, facts *member.Facts) error {
	var classes []*storagev1.StorageClass
	nodes, err := items[*corev1.Node](n.Kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{}))
	if err == nil {
		facts.Nodes = byName(nodes)
		classes, err = items[*storagev1.StorageClass](n.Kube.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{}))
	}
	if err == nil {
		facts.AddClasses(classes)
	} else if !apierrors.IsForbidden(err) {
		return fmt.Errorf("reading the cluster's nodes and storage classes: %w", err)
	}
	return nil
}

// Baseline is what an edit of a stored set is judged against.
func (n *Namespace) Baseline(ctx context.Context, set *v1alpha1.QuorumSet) (validation.Baseline, error) {
	stored, err := n.roster(ctx, set)
	base := member.BaselineForEdit(set, stored)
	// A user who may not list claims has the edit judged by the spec alone.
	if claims, err := n.Claims(ctx); err == nil {
		base = base.WithClaims(set, claims)
	}
	return base, err
}
