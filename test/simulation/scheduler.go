package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"

	"quorate.dev/quorate/test/given"
)

func (w *world) addNodes() {
	for _, zone := range w.zones {
		for i := range 2 {
			name := fmt.Sprint(zone, i)
			w.nodes.add(&corev1.Node{
				ObjectMeta: metav1.ObjectMeta{
					Name:   name,
					Labels: map[string]string{corev1.LabelTopologyZone: zone, corev1.LabelHostname: name},
				},
				Status: corev1.NodeStatus{
					Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
					Allocatable: given.Resources("64", "1Ti"),
				},
			})
		}
	}
}

func nodeReady(node *corev1.Node) bool {
	return node.Status.Conditions[0].Status == corev1.ConditionTrue
}

func usable(node *corev1.Node) bool {
	return nodeReady(node) && !node.Spec.Unschedulable && len(node.Spec.Taints) == 0
}

func zoneOf(node *corev1.Node) string { return node.Labels[corev1.LabelTopologyZone] }

func (w *world) claimOf(member string) *corev1.PersistentVolumeClaim {
	return w.claims.items["data-"+member]
}

// lastHomeOf is homeOf, also for a member whose claim has gone.
func (w *world) lastHomeOf(member string) string { return cmp.Or(w.homeOf(member), w.homes[member]) }

// homeOf is the zone of a member's volume, or "".
func (w *world) homeOf(member string) string {
	if claim := w.claimOf(member); claim != nil && claim.Spec.VolumeName != "" {
		return w.volumes.items[claim.Spec.VolumeName].Labels[corev1.LabelTopologyZone]
	}
	return ""
}

func (w *world) scheduler() []move {
	var moves []move
	for _, pod := range w.pods.all {
		if pod.Spec.NodeName != "" {
			continue
		}
		if _, parsed := w.affinities[pod]; !parsed {
			w.affinities[pod] = nodeaffinity.GetRequiredNodeAffinity(pod)
		}
		if slices.ContainsFunc(w.nodes.all, func(node *corev1.Node) bool { return w.fits(pod, node) }) {
			moves = append(moves, func() {
				fitting := slices.DeleteFunc(slices.Clone(w.nodes.all), func(node *corev1.Node) bool { return !w.fits(pod, node) })
				w.bind(pod, pick(w, fitting...))
			})
		} else if len(pod.Status.Conditions) == 0 {
			moves = append(moves, func() {
				w.ownerOf(pod.Name).misplaced = true
				w.pods.edit(pod.Name, func(pod *corev1.Pod) {
					pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse,
						Reason: corev1.PodReasonUnschedulable}}
				})
			})
		}
	}
	return moves
}

func (w *world) fits(pod *corev1.Pod, node *corev1.Node) bool {
	home := w.zoneFor(pod.Name)
	claim := w.claimOf(pod.Name)
	hasClaim := w.ownerOf(pod.Name).storage != inClaim || (claim != nil && claim.DeletionTimestamp == nil)
	if !hasClaim || !usable(node) || (home != "" && home != zoneOf(node)) {
		return false
	}
	suits, _ := w.affinities[pod].Match(node)
	return suits
}

func (w *world) deleteClaim(claim *corev1.PersistentVolumeClaim, how string) {
	if claim.DeletionTimestamp == nil {
		w.note(how, claim.Name)
		w.claims.edit(claim.Name, func(claim *corev1.PersistentVolumeClaim) {
			claim.DeletionTimestamp = new(metav1.NewTime(w.now()).Rfc3339Copy())
		})
	}
}

// claimProtection lets a deleted claim go once no pod on a node has it.
func (w *world) claimProtection() []move {
	var moves []move
	for _, claim := range w.claims.all {
		if claim.DeletionTimestamp == nil {
			continue
		}
		if pod := w.pods.items[memberOf(claim)]; pod == nil || pod.Spec.NodeName == "" {
			moves = append(moves, func() { w.claims.remove(claim.Name); w.note("gone", claim.Name) })
		}
	}
	return moves
}

func memberOf(claim *corev1.PersistentVolumeClaim) string {
	return strings.TrimPrefix(claim.Name, "data-")
}

// bind makes the volume where its first pod lands.
func (w *world) bind(pod *corev1.Pod, node *corev1.Node) {
	s := w.ownerOf(pod.Name)
	zone := zoneOf(node)
	s.checkLanding(pod, node)
	if s.storage == inClaim && w.homeOf(pod.Name) == "" {
		claim := &corev1.ObjectReference{Namespace: namespace, Name: w.claimOf(pod.Name).Name}
		volume := w.volumes.add(&corev1.PersistentVolume{
			ObjectMeta: metav1.ObjectMeta{
				Name:   fmt.Sprint("volume-", w.version),
				Labels: map[string]string{corev1.LabelTopologyZone: zone},
			},
			Spec: corev1.PersistentVolumeSpec{ClaimRef: claim,
				NodeAffinity: &corev1.VolumeNodeAffinity{
					Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
						MatchExpressions: []corev1.NodeSelectorRequirement{
							{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn,
								Values: []string{zone}},
						},
					}}},
				}},
		})
		w.claims.edit(w.claimOf(pod.Name).Name, func(claim *corev1.PersistentVolumeClaim) {
			claim.Spec.VolumeName = volume.Name
			claim.Status.Phase = corev1.ClaimBound
			claim.Status.Capacity = claim.Spec.Resources.Requests
		})
	}
	w.pods.edit(pod.Name, func(pod *corev1.Pod) {
		pod.Spec.NodeName = node.Name
		pod.Status.Conditions = nil
	})
	if was := w.homes[pod.Name]; was != "" && was != zone {
		s.changedZoneAt = w.version
		s.leftZone[pod.Name] = zoneChange{from: was, at: w.version}
	}
	w.processes[pod.UID] = &process{boundAt: w.version}
	w.homes[pod.Name] = zone
	if !w.plain && w.firstHomes[pod.Name] == "" {
		w.firstHomes[pod.Name] = zone
	}
	w.note("scheduled", pod.Name, node.Name)
}
