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

	// AwaitNode keeps a member running until some node suits its replacement.
	// Turn it off where an autoscaler makes nodes only for Pending pods.
	// Default: true.
	// +optional
	AwaitNode *bool `json:"awaitNode,omitempty"`
}

// OnFailure is what a rollout does after it has passed its deadline.
type OnFailure string

// The ways to go on. Neither rolls back: old binaries on migrated data lose data.
const (
	OnFailureRetry OnFailure = "Retry"
	OnFailurePause OnFailure = "Pause"
)
