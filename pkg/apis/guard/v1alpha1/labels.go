package v1alpha1

const (
	// LabelGuard names the guard that a budget or a roster belongs to.
	LabelGuard = "quorate.dev/guard"
	// LabelRolloutGroup is on the StatefulSets that Grafana's rollout-operator rolls out.
	LabelRolloutGroup = "rollout-group"
)

// Annotations that Quorate writes on a guard's budget.
const (
	// AnnotationOpenDomain names the domain whose members the budget leaves out.
	AnnotationOpenDomain = "quorate.dev/open-domain"
	// AnnotationTakingOver is the time at which a competing budget was about to be deleted.
	AnnotationTakingOver = "quorate.dev/taking-over"
)
