package member

import (
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Attempt names a member's pod on one revision.
type Attempt struct {
	Member   string
	Revision string
}

// Verdict is what the API server's checks made of a pod that does not exist yet.
type Verdict struct {
	// Objection is nil if the pod can start.
	Objection *Wait
	// Until is when the checks have to be made again.
	Until time.Time
	// RoomUnchecked is set if the trial named no nodes.
	RoomUnchecked bool
}

// Trial is a pod that a plan needs a verdict on.
type Trial struct {
	Attempt
	// Pod is the member's next pod, and Old is the same on its present revision.
	Pod, Old *corev1.Pod
	// Replaces is whether the member has a pod now, whose share of quotas is freed.
	Replaces bool
	// Proven is whether a healthy member runs the revision already.
	Proven bool
	// Admitted is whether another member's pod has just passed a dry run.
	Admitted bool
	// OwnClaims are the claims that Quorate creates if they are missing.
	OwnClaims []string
	// NewClaims are those of them that have to be created for this pod.
	NewClaims []*corev1.PersistentVolumeClaim
	// Nodes, if there are any, are those of which one must have room for the pod.
	Nodes []*corev1.Node
}
