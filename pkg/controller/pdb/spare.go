// Package pdb decides a set's disruption budget from its members.
package pdb

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Spare is how many of a set's voters its policy can do without.
func Spare(spec *v1alpha1.QuorumSetSpec, voters int) int {
	return min(max(voters-1, 0)/2, maxUnavailable(spec, voters))
}

// Quorum is how many of a set's voters must be healthy for it to serve.
func Quorum(_ *v1alpha1.QuorumSetSpec, voters int) int {
	return voters - max(voters-1, 0)/2
}

func maxUnavailable(spec *v1alpha1.QuorumSetSpec, voters int) int {
	limit, err := intstr.GetScaledValueFromIntOrPercent(spec.RollingUpdate().MaxUnavailable, voters, false)
	if err != nil {
		return voters
	}
	return max(limit, 1)
}
