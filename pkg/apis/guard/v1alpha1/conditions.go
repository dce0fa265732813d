package v1alpha1

import quorate "quorate.dev/quorate/pkg/apis/quorate/v1alpha1"

// ConditionRolloutsGuarded is true if the guard rolls out every one of its
// StatefulSets. A guard's other conditions are those of a QuorumSet.
const ConditionRolloutsGuarded = "RolloutsGuarded"

// Reasons of the RolloutsGuarded condition.
const (
	ReasonGuarded         quorate.Reason = "Guarded"
	ReasonRollingUpdate   quorate.Reason = "RollingUpdate"
	ReasonDrivenElsewhere quorate.Reason = "DrivenElsewhere"
	ReasonRolloutsOff     quorate.Reason = "RolloutsOff"
)

// Reasons for which only a guard waits.
const (
	ReasonStatefulSetMissing    quorate.Reason = "StatefulSetMissing"
	ReasonStatefulSetUnobserved quorate.Reason = "StatefulSetUnobserved"
	ReasonAlreadyGuarded        quorate.Reason = "AlreadyGuarded"
	ReasonOrderedReady          quorate.Reason = "OrderedReady"
)
