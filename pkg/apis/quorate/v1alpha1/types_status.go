package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// QuorumSetStatus is the set as the controller last saw it. The controller
// takes no decision from it, so losing it is harmless.
type QuorumSetStatus struct {
	// ObservedGeneration is the generation that this status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration"`
	// Replicas is the number of pods that exist.
	// +optional
	Replicas int32 `json:"replicas"`
	// ReadyReplicas is the number of pods that are Ready.
	// +optional
	ReadyReplicas int32 `json:"readyReplicas"`
	// AvailableReplicas is the number of members that are healthy.
	// +optional
	AvailableReplicas int32 `json:"availableReplicas"`
	// CurrentReplicas is the number of pods on currentRevision.
	// +optional
	CurrentReplicas int32 `json:"currentReplicas"`
	// UpdatedReplicas is the number of pods on updateRevision.
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// CurrentRevision is the revision that the rollout under way started from,
	// or updateRevision if there is none.
	// +optional
	CurrentRevision string `json:"currentRevision,omitempty"`
	// UpdateRevision is the revision that the spec describes.
	// +optional
	UpdateRevision string `json:"updateRevision,omitempty"`
	// CollisionCount is how many names for updateRevision were already taken.
	// +optional
	CollisionCount *int32 `json:"collisionCount,omitempty"`
	// Selector is spec.selector as a string, for the scale subresource.
	// +optional
	Selector string `json:"selector,omitempty"`

	// Leader is the member that leads, as the driver last saw it. It is empty
	// where each shard has its own, which members then shows.
	// +optional
	Leader string `json:"leader,omitempty"`
	// Quorum is how many members must stay healthy under the disruption policy.
	// +optional
	Quorum int32 `json:"quorum"`
	// DisruptionsAllowed is how many healthy members can be spared now.
	// +optional
	DisruptionsAllowed int32 `json:"disruptionsAllowed"`
	// Changes lists what the latest rollout changes, and at what cost.
	// +optional
	// +listType=atomic
	Changes []Change `json:"changes,omitempty"`
	// Members lists the members by ordinal.
	// +optional
	// +listType=atomic
	Members []MemberStatus `json:"members,omitempty"`
	// Queue names the first ten members that are to be taken down, in order. The
	// Ready condition says what the first waits for.
	// +optional
	// +listType=atomic
	Queue []string `json:"queue,omitempty"`
	// AbsentVoters names those that are not members, and that the system may
	// still count as voters. Each counts as a voter that is down.
	// +optional
	// +listType=atomic
	AbsentVoters []string `json:"absentVoters,omitempty"`
	// Conditions are Ready, Available, Progressing, Stalled, Degraded,
	// Drainable, DisruptionsGuarded, DomainFaultTolerant and ClaimsSized.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// Leaders names the member that leads the system, or those that each lead a shard.
func (s *QuorumSetStatus) Leaders() (names []string) {
	if s.Leader != "" {
		return []string{s.Leader}
	}
	for _, m := range s.Members {
		if m.Role == RoleLeader {
			names = append(names, m.Name)
		}
	}
	return names
}

// MemberStatus describes one member.
type MemberStatus struct {
	// Name is the name of the member's pod.
	Name string `json:"name"`
	// Domain is the failure domain that the member is in, or is assigned to.
	// +optional
	Domain string `json:"domain,omitempty"`
	// Node is where the pod is scheduled.
	// +optional
	Node string `json:"node,omitempty"`
	// Role is Leader, Follower or Learner, as the driver last saw it.
	// +optional
	Role Role `json:"role,omitempty"`
	// Shard is what the role is for, in a system that has a leader for each shard.
	// +optional
	Shard string `json:"shard,omitempty"`
	// Health is Healthy, Down or Unknown.
	Health Health `json:"health"`
	// Message says why the member is not healthy.
	// +optional
	Message string `json:"message,omitempty"`
	// Revision is the revision that the member runs, or returns on.
	// +optional
	Revision string `json:"revision,omitempty"`
	// PendingAction is what Quorate has yet to do to this member.
	// +optional
	PendingAction Action `json:"pendingAction,omitempty"`
}

// Health is what is known of a member.
type Health string

// Unknown never opens the budget and never justifies deleting anything.
const (
	Healthy Health = "Healthy"
	Down    Health = "Down"
	Unknown Health = "Unknown"
)

// Action is something that Quorate does to a member.
type Action string

// The actions on a member. The first four are the modes of a change, from the
// cheapest up.
const (
	// ActionNone is for templates that make the same pod.
	ActionNone Action = "None"
	// ActionSilent is recorded, and applies when the pod is next created.
	ActionSilent Action = "Silent"
	// ActionInPlace patches the live pod.
	ActionInPlace Action = "InPlace"
	// ActionRestart recreates the pod.
	ActionRestart Action = "Restart"

	ActionCreate  Action = "Create"
	ActionRemove  Action = "Remove"
	ActionReplace Action = "Replace"
	// ActionMove restarts a member in another domain, with its claims. One whose claims cannot follow is replaced.
	ActionMove Action = "Move"
)

// Costlier is the higher of two modes.
func Costlier(a, b Action) Action {
	modes := []Action{ActionNone, ActionSilent, ActionInPlace, ActionRestart}
	return modes[max(0, slices.Index(modes, a), slices.Index(modes, b))]
}

// Change is one field in which two revisions differ.
type Change struct {
	// Path is the field's, in the template with placement applied.
	Path string `json:"path"`
	// Mode is Silent, InPlace or Restart.
	Mode Action `json:"mode"`
}
