package simulation

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// statefulSetController is Kubernetes' own. It reads no budget, and no pod but for its revision label.
func (w *world) statefulSetController() []move {
	var moves []move
	for _, set := range w.statefulSets.all {
		switch {
		case set.Status.ObservedGeneration < set.Generation:
			moves = append(moves, func() { w.observe(set) })
		case typeOnly(set) && set.Status.CurrentReplicas != currentReplicas(set, w.pods.items):
			moves = append(moves, func() { w.editStatus(set, func(*appsv1.StatefulSetStatus) {}) })
		default:
			moves = append(moves, w.nextMoves(set)...)
		}
	}
	return moves
}

func (w *world) observe(set *appsv1.StatefulSet) {
	data, _ := json.Marshal(appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Template: set.Spec.Template}}) // API types always encode.
	name := fmt.Sprintf("%s-%.3x", set.Name, sha256.Sum256(data))
	w.templates[name] = storedRevision{&appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Name: name},
		Data: runtime.RawExtension{Raw: data}}, &set.Spec.Template}
	w.editStatus(set, func(status *appsv1.StatefulSetStatus) {
		status.ObservedGeneration = set.Generation
		status.UpdateRevision = name
		status.CurrentRevision = cmp.Or(status.CurrentRevision, name)
	})
	w.note("Kubernetes takes up", set.Name, name)
}

func (w *world) editStatus(set *appsv1.StatefulSet, change func(*appsv1.StatefulSetStatus)) {
	w.statefulSets.edit(set.Name, func(set *appsv1.StatefulSet) {
		change(&set.Status)
		set.Status.CurrentReplicas = currentReplicas(set, w.pods.items)
	})
}

// currentReplicas counts the pods on the current revision.
// The model keeps it up to date in status only where it has an effect.
func currentReplicas(set *appsv1.StatefulSet, pods map[string]*corev1.Pod) (count int32) {
	for _, pod := range pods {
		if live(pod) && hashOf(pod) == set.Status.CurrentRevision {
			count++
		}
	}
	return count
}

// typeOnly is true under RollingUpdate with no block, which the API server does not fill in once the type is given.
func typeOnly(set *appsv1.StatefulSet) bool {
	return !onDelete(set) && set.Spec.UpdateStrategy.RollingUpdate == nil
}

type storedRevision struct {
	*appsv1.ControllerRevision
	template *corev1.PodTemplateSpec
}

func statefulSetOf(member string) string {
	name, _, _ := v1alpha1.SplitOrdinal(member)
	return name
}

func hashOf(pod *corev1.Pod) string { return pod.Labels[appsv1.ControllerRevisionHashLabelKey] }

func partitionOf(set *appsv1.StatefulSet) int {
	return int(ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate,
		appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0))
}

func onDelete(set *appsv1.StatefulSet) bool {
	return set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

func (w *world) nextMoves(set *appsv1.StatefulSet) (moves []move) {
	pods := w.podsOf(set)
	orphan := func(pod *corev1.Pod) bool { return len(pod.OwnerReferences) == 0 && pod.DeletionTimestamp == nil }
	if i := slices.IndexFunc(pods, orphan); i >= 0 {
		return []move{func() { w.pods.edit(pods[i].Name, func(pod *corev1.Pod) { pod.OwnerReferences = ownedBy(set) }) }}
	}
	for ordinal := range int(*set.Spec.Replicas) {
		name := set.Name + "-" + strconv.Itoa(ordinal)
		pod := w.pods.items[name]
		if create := w.creation(set, name, ordinal); create != nil {
			moves = append(moves, create)
		}
		if ordered(set) && !ready(pod) {
			return moves
		}
	}
	for _, r := range w.deletions(set) {
		if w.mayAsk(aStatefulSet, r.pod) && !w.backsOff(set) {
			moves = append(moves, func() { w.tryDelete(set, r) })
		}
	}
	if w.rolledOut(set) {
		moves = append(moves, func() {
			w.editStatus(set, func(status *appsv1.StatefulSetStatus) { status.CurrentRevision = status.UpdateRevision })
		})
	}
	return moves
}

func ordered(set *appsv1.StatefulSet) bool {
	return set.Spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
}

func (w *world) podsOf(set *appsv1.StatefulSet) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(w.pods.all), func(pod *corev1.Pod) bool {
		return statefulSetOf(pod.Name) != set.Name
	})
}

// deletions are those that a StatefulSet would ask for now: to scale down, and then to update.
func (w *world) deletions(set *appsv1.StatefulSet) (wanted []*request) {
	replicas := int(*set.Spec.Replicas)
	for ordinal := range replicas {
		if ordered(set) && !ready(w.pods.items[set.Name+"-"+strconv.Itoa(ordinal)]) {
			return nil
		}
	}
	for _, pod := range slices.Backward(w.podsOf(set)) {
		if v1alpha1.Ordinal(pod.Name) < replicas {
			break
		}
		if live(pod) {
			wanted = append(wanted, &request{by: aStatefulSet, pod: pod, how: "Kubernetes scales away"})
		}
		if ordered(set) {
			return wanted
		}
	}
	if pod, _ := w.nextToRoll(set); live(pod) && hashOf(pod) != set.Status.UpdateRevision && !onDelete(set) {
		wanted = append(wanted, &request{by: aStatefulSet, pod: pod, how: "Kubernetes rolls"})
	}
	return wanted
}

// tryDelete meets the policy, and then the webhook.
func (w *world) tryDelete(set *appsv1.StatefulSet, r *request) {
	if w.holds(w.guards.items[w.ownerOf(set.Name).name], set.Name) {
		w.note("the policy refuses", r.pod.Name)
		w.backoffs[set.Name] = backoff{version: w.version, since: w.now(), pods: len(w.podsOf(set))}
		return
	}
	w.submit(r)
}

// backoff is a StatefulSet's wait after the policy has refused it.
type backoff struct {
	version, pods int
	since         time.Time
}

// backsOff is true until the StatefulSet or one of its pods is written. Kubernetes doubles its wait
// at each refusal, so that is taken to be its longest once the guard has had its chance to see the hold.
func (w *world) backsOff(set *appsv1.StatefulSet) bool {
	last, refused := w.backoffs[set.Name]
	if !refused || versionOf(set) > last.version {
		return false
	}
	wait := 20 * time.Second
	if w.ownerOf(set.Name).heededHoldAt >= last.version {
		wait = 1000 * time.Second
	}
	pods := w.podsOf(set)
	written := len(pods) != last.pods || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool {
		return versionOf(pod) > last.version
	})
	return !written && w.now().Sub(last.since) < wait
}

func ownedBy(set *appsv1.StatefulSet) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("StatefulSet"))}
}

// nextRevision is what a StatefulSet makes a member's next pod from.
func (w *world) nextRevision(set *appsv1.StatefulSet, ordinal int) storedRevision {
	if ordinal < partitionOf(set) || (typeOnly(set) && ordinal < int(set.Status.CurrentReplicas)) {
		return w.templates[set.Status.CurrentRevision]
	}
	return w.templates[set.Status.UpdateRevision]
}

// statefulSetFor is a member's StatefulSet, or nil.
func (s *workload) statefulSetFor(member string) *appsv1.StatefulSet {
	if !s.guarded() {
		return nil
	}
	return s.statefulSets.items[statefulSetOf(member)]
}

// creation makes a member's claim, or else its pod. It is nil if there is neither to make.
func (w *world) creation(set *appsv1.StatefulSet, name string, ordinal int) move {
	pod := w.pods.items[name]
	claim := w.claimOf(name)
	revision := w.nextRevision(set, ordinal)
	switch {
	case claim == nil && len(set.Spec.VolumeClaimTemplates) > 0 && (pod == nil || pod.Spec.NodeName == ""):
		return func() {
			w.claims.add(&corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "data-" + name},
				Spec: set.Spec.VolumeClaimTemplates[0].Spec})
		}
	case pod != nil || (claim != nil && claim.DeletionTimestamp != nil) ||
		variable(&revision.template.Spec, edited) == refusedValue:
		return nil
	}
	return func() {
		template := revision.template.DeepCopy()
		pod := &corev1.Pod{
			ObjectMeta: template.ObjectMeta,
			Spec:       template.Spec,
			Status:     corev1.PodStatus{Phase: corev1.PodPending},
		}
		pod.Namespace = namespace
		pod.Name = name
		pod.OwnerReferences = ownedBy(set)
		pod.Spec.Subdomain = set.Spec.ServiceName
		pod.Labels[appsv1.StatefulSetPodNameLabel] = name
		pod.Labels[appsv1.ControllerRevisionHashLabelKey] = revision.Name
		if claim != nil {
			source := corev1.VolumeSource{
				PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name},
			}
			pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: source})
		}
		w.note("Kubernetes creates", w.pods.add(pod).Name, describe(&pod.Spec))
	}
}

// nextToRoll is the highest pod that is outdated or not Ready, and nil if that is missing.
// A rollout waits for no pod below it.
func (w *world) nextToRoll(set *appsv1.StatefulSet) (pod *corev1.Pod, found bool) {
	for ordinal := int(*set.Spec.Replicas) - 1; ordinal >= partitionOf(set); ordinal-- {
		pod := w.pods.items[set.Name+"-"+strconv.Itoa(ordinal)]
		if !ready(pod) || hashOf(pod) != set.Status.UpdateRevision {
			return pod, true
		}
	}
	return nil, false
}

// rolledOut reports whether the update revision is to become the current one.
func (w *world) rolledOut(set *appsv1.StatefulSet) bool {
	// From Kubernetes 1.37, the current revision moves on under OnDelete too. The seeds of day 2 play that.
	if (onDelete(set) && !w.playsDay2()) || partitionOf(set) > 0 ||
		set.Status.CurrentRevision == set.Status.UpdateRevision {
		return false
	}
	_, unfinished := w.nextToRoll(set)
	return !unfinished && (!ordered(set) || len(w.podsOf(set)) == int(*set.Spec.Replicas))
}

// takeUnasked deletes a pod with no word from the gate.
func (w *world) takeUnasked(pod *corev1.Pod, how string) {
	w.ownerOf(pod.Name).noteCrash(pod.Name)
	w.ownerOf(pod.Name).unjudgedAt[pod.Name] = w.version
	w.terminate(pod, how)
}
