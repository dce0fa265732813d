package leftovers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
)

// EnqueueFollowUps queues the records whose owner has a name,
// or whose members are a set's or a StatefulSet's of that name.
func (l *Leftovers) EnqueueFollowUps(namespace, name string) {
	for _, record := range l.Cluster.Records.By(caches.BySet, namespace, name) {
		l.followUpQueue.Add(cache.MetaObjectToName(record))
	}
}

// concernedNames lists a record's owner, and the sets or StatefulSets that make its members' pods.
func concernedNames(stored *corev1.ConfigMap) []string {
	record, err := reconcile.ParseRecord(stored)
	if err != nil {
		return nil
	}
	names := []string{record.Owner}
	for _, peer := range record.Members {
		name, _, _ := v1alpha1.SplitOrdinal(peer.Name)
		names = append(names, name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// syncFollowUp makes a follow-up that has been abandoned: its set or guard has gone, has lost its
// roster or its driver, or no longer covers the member. While no member runs, the record waits.
func (l *Leftovers) syncFollowUp(ctx context.Context, key cache.ObjectName) error {
	stored := l.Cluster.Records.Get(key.Namespace, key.Name)
	if !caches.Present(stored) || l.Finisher == nil {
		return nil
	}
	record, err := reconcile.ParseRecord(stored)
	if err != nil {
		l.warnOf(ctx, stored, "This follow-up cannot be read, so it is not made: %v", err)
		return nil
	}
	owner, abandoned, err := l.abandonedBy(ctx, key.Namespace, record)
	if !abandoned {
		return err
	}
	// An owner that makes a follow-up deletes the record just before its roster forgets it.
	client := l.Kube.CoreV1().ConfigMaps(key.Namespace)
	if _, err := client.Get(ctx, key.Name, metav1.GetOptions{}); err != nil {
		return writer.IgnoreNotFound(err)
	}
	signed, err := l.Signer.Verify(ctx, key.Namespace, stored.Data[reconcile.RecordKey],
		stored.Data[reconcile.SignatureKey])
	if err != nil {
		return err
	}
	if !signed {
		l.warnOf(ctx, stored,
			"This follow-up is not signed with the controller's key, so it is not made; make it yourself, and delete this ConfigMap")
		return nil
	}
	made, err := l.finish(ctx, owner, record)
	if err != nil {
		l.warnOf(ctx, stored, "The follow-up %s for %s failed, and is tried again until this ConfigMap is deleted: %v",
			record.Verb, record.About.Name, err)
	}
	if !made {
		return err
	}
	klog.FromContext(ctx).Info("Made a follow-up that was abandoned", "verb", record.Verb, "member", record.About.Name)
	return writer.IgnoreNotFound(client.Delete(ctx, key.Name, metav1.DeleteOptions{}))
}

func (l *Leftovers) warnOf(ctx context.Context, record *corev1.ConfigMap, format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	klog.FromContext(ctx).Info(message)
	l.Recorder.Event(record, corev1.EventTypeWarning, string(v1alpha1.ReasonChangingMembership), message)
}

// abandonedBy gives the key of a record's owner, if that will not make the follow-up.
func (l *Leftovers) abandonedBy(
	ctx context.Context, namespace string, record reconcile.Record,
) (cache.ObjectName, bool, error) {
	for _, kind := range l.kinds {
		if key, own := kind.KeyOf(namespace, record); own {
			abandoned, err := kind.Abandoned(ctx, namespace, record)
			return key, abandoned, err
		}
	}
	return cache.ObjectName{}, false, nil
}

// finish reports false, with no error, if no member runs.
func (l *Leftovers) finish(ctx context.Context, owner cache.ObjectName, record reconcile.Record) (bool, error) {
	names := []string{record.About.Name}
	for _, peer := range record.Members {
		names = append(names, peer.Name)
	}
	selector := fmt.Sprintf("%s in (%s)", appsv1.StatefulSetPodNameLabel, strings.Join(names, ","))
	pods, err := l.Kube.CoreV1().Pods(owner.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return false, err
	}
	target := prober.Target{Spec: record.Membership}
	for _, peer := range record.Members {
		target.Members = append(target.Members, locate(peer, pods.Items))
	}
	if !slices.ContainsFunc(target.Members, func(peer driver.Peer) bool { return peer.IP != "" }) {
		return false, nil
	}
	err = l.Finisher.Finish(ctx, owner, target, driver.Call{
		Verb:     record.Verb,
		About:    locate(record.About, pods.Items),
		FollowUp: record.ID,
	})
	return err == nil, err
}

// locate gives a member the address of its pod, if that is running.
func locate(r reconcile.RecordedPeer, pods []corev1.Pod) driver.Peer {
	peer := driver.Peer{Ordinal: v1alpha1.Ordinal(r.Name), Name: r.Name, Host: r.Host}
	i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return pod.Name == r.Name })
	if i < 0 || !caches.Present(&pods[i]) {
		return peer
	}
	pod := &pods[i]
	main := v1alpha1.MainContainer(&corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec})
	status := member.ContainerStatus(pod, cmp.Or(r.Container, pod.Spec.Containers[main].Name))
	if status.State.Running != nil {
		peer.Run = driver.Run{IP: pod.Status.PodIP, UID: pod.UID, Container: status.Name, ContainerID: status.ContainerID}
	}
	return peer
}
