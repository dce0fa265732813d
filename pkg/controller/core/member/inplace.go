package member

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// InPlace is what a kubelet has yet to do to a pod that has been patched to a
// new revision. It is stored on the pod, in the same write as the change.
type InPlace struct {
	// Resize names the containers whose resources are to change.
	Resize []string `json:"resize,omitempty"`
	// Replace holds, by name, the containers that are to restart on a new image.
	Replace map[string]Container `json:"replace,omitempty"`
	// Keep has, by container, the values that somebody else has resized and that stay, such as limits.memory.
	Keep map[string][]string `json:"keep,omitempty"`
	// WatchSeconds is how long the member has to stay healthy,
	// once it has a change that can harm, before the next member takes that.
	WatchSeconds int32     `json:"watchSeconds,omitempty"`
	Since        time.Time `json:"since,omitzero"`
	// Revision is what a guard has patched the pod to. The pod's own label says so only once all is done.
	Revision string `json:"revision,omitempty"`
}

// Container identifies one run of a container.
type Container struct {
	ID      string `json:"id,omitempty"`
	ImageID string `json:"imageID,omitempty"`
}

// InPlaceOf reads a pod's annotation. It takes one that does not parse for none.
func InPlaceOf(pod *corev1.Pod) InPlace {
	var pending InPlace
	text := pod.Annotations[v1alpha1.AnnotationInPlace]
	if text == "" || json.Unmarshal([]byte(text), &pending) != nil {
		return InPlace{}
	}
	return pending
}

// Pending reports whether there is anything left to do.
func (i InPlace) Pending() bool { return len(i.Resize)+len(i.Replace) > 0 || i.Watched() }

// Watched reports whether the member has a change that may yet turn out to harm it.
func (i InPlace) Watched() bool { return i.WatchSeconds > 0 }

// WatchedUntil is when a member that stays healthy has shown that a change does it no harm.
// The time starts anew whenever it recovers.
func (s *Snapshot) WatchedUntil(m *Member) time.Time {
	recovered := PodCondition(m.Pod, corev1.PodReady).LastTransitionTime.Time
	began := slices.MaxFunc([]time.Time{m.InPlace.Since, recovered, s.RunningSince(m)}, time.Time.Compare)
	// A node's clock may be ahead.
	if began.After(s.Now.Add(time.Second)) {
		began = m.InPlace.Since
	}
	return began.Add(time.Duration(m.InPlace.WatchSeconds) * time.Second)
}

// Encode is the value of the pod's annotation.
func (i InPlace) Encode() string {
	data, _ := json.Marshal(i) // None of its types can fail to encode.
	return string(data)
}

// A new container on the same content counts once it is sameImageAge old, which is far longer than
// a kubelet takes to see a new image, or seenImageAge old if the kubelet says that it has seen it.
const sameImageAge, seenImageAge = 30 * time.Second, 5 * time.Second

// awaitReplacement is the condition of a member whose pod is still Ready on a container that is about to be killed.
func (s *Snapshot) awaitReplacement(m *Member) (Condition, bool) {
	waiting := Condition{Health: v1alpha1.Unknown, Why: "is restarting on a new image", Since: m.InPlace.Since}
	for _, container := range m.Pod.Spec.Containers {
		old, replacing := m.InPlace.Replace[container.Name]
		if !replacing {
			continue
		}
		status := ContainerStatus(m.Pod, container.Name)
		seen := m.Pod.Status.ObservedGeneration
		if status.ContainerID == old.ID || status.State.Running == nil || !status.Ready ||
			(seen > 0 && seen < m.Pod.Generation) {
			return waiting, true
		}
		// A crash gives a new container too, and two tags can share an image.
		waiting.Until = status.State.Running.StartedAt.Add(sameImageAge)
		if seen > 0 {
			waiting.Until = status.State.Running.StartedAt.Add(seenImageAge)
		}
		if status.ImageID == old.ImageID && !strings.HasSuffix(status.Image, container.Image) && waiting.Until.After(s.Now) {
			return waiting, true
		}
	}
	return Condition{}, false
}
