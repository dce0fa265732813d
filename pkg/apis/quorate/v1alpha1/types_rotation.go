package v1alpha1

// RotationSpec tunes how changes reach the members.
type RotationSpec struct {
	// ProgressDeadlineSeconds is how long a member may stay unhealthy before the
	// set is Stalled. Default: 600.
	// +optional
	// +kubebuilder:validation:Minimum=1
	ProgressDeadlineSeconds int32 `json:"progressDeadlineSeconds,omitempty"`

	// OnFailure is for a rollout that has passed its deadline. Retry, the
	// default, carries on once the member is healthy. Pause waits for you to
	// change the template or the quorate.dev/resume annotation.
	// +optional
	// +kubebuilder:validation:Enum=Retry;Pause
	OnFailure OnFailure `json:"onFailure,omitempty"`

	// InPlaceImages names the containers whose image may change without a new
	// pod. The container still restarts, and init containers do not run again.
	// +optional
	// +listType=atomic
	InPlaceImages []string `json:"inPlaceImages,omitempty"`

	// LiveAnnotations are further prefixes of annotations that are patched onto
	// running pods with no restart.
	// +optional
	// +listType=atomic
	LiveAnnotations []string `json:"liveAnnotations,omitempty"`

	// AwaitNode keeps a member running until some node suits its next pod.
	// Turn it off where an autoscaler makes nodes only for Pending pods.
	// Default: true.
	// +optional
	AwaitNode *bool `json:"awaitNode,omitempty"`
	// RestartOn names ConfigMaps and Secrets. A change of their data restarts the
	// members that started before it, within the budget.
	// +optional
	RestartOn RestartOn `json:"restartOn,omitzero"`
	// After names sets and guards in this namespace, which must have settled
	// before a healthy member here restarts.
	// +optional
	// +listType=atomic
	After []string `json:"after,omitempty"`
	// Window says when healthy members may restart. Default: at any time.
	// +optional
	Window *Window `json:"window,omitempty"`
	// PauseAfter is how many members restart onto a new revision before the rollout
	// waits for the quorate.dev/resume annotation to get a new value. Default: it does not wait.
	// +optional
	// +kubebuilder:validation:Minimum=0
	PauseAfter int32 `json:"pauseAfter,omitempty"`
	// Storage lets a QuorumSet's claim templates take another class or a smaller
	// size. Keep leaves the claims that exist as they are. Replace, which needs Managed
	// membership, replaces the members in turn and DELETES their claims. Default: such
	// a change is refused.
	// +optional
	// +kubebuilder:validation:Enum=Keep;Replace
	Storage Storage `json:"storage,omitempty"`
}

// OnFailure is what a rollout does after it has passed its deadline.
type OnFailure string

// The ways to go on. Neither rolls back: old binaries on migrated data lose data.
const (
	OnFailureRetry OnFailure = "Retry"
	OnFailurePause OnFailure = "Pause"
)

// RestartOn names objects in the set's namespace. A change of their data is one rollout.
type RestartOn struct {
	// ConfigMaps are watched by name.
	// +optional
	// +listType=atomic
	ConfigMaps []string `json:"configMaps,omitempty"`
	// Secrets are watched by name where the controller may, and otherwise read every 15 seconds.
	// +optional
	// +listType=atomic
	Secrets []string `json:"secrets,omitempty"`
}

// Window is a time that recurs.
type Window struct {
	// Schedule says when the window opens, in cron's format, such as "0 2 * * 6".
	Schedule string `json:"schedule"`
	// Duration is how long it then stays open, such as 4h.
	Duration string `json:"duration"`
	// TimeZone is the schedule's, such as Europe/Berlin. Default: UTC.
	// +optional
	TimeZone string `json:"timeZone,omitempty"`
}

// Storage is what becomes of claims that cannot be changed to match their template.
type Storage string

// With neither, validation refuses such a change to the template.
const (
	StorageKeep    Storage = "Keep"
	StorageReplace Storage = "Replace"
)
