// Package profiles has the catalogue of systems, finds a profile in it, and applies the profile's defaults.
package profiles

import (
	"cmp"
	"maps"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

var byName = func() map[string]system.Profile {
	named := map[string]system.Profile{}
	for _, family := range Catalogue {
		for _, profile := range family.Profiles {
			named[profile.Name] = profile
		}
	}
	return named
}()

// Names lists the profiles in order.
func Names() []string { return slices.Sorted(maps.Keys(byName)) }

// Of is the named profile.
// What it leaves out is cautious, and is all that a set gets which names none, or an unknown one.
func Of(name string) system.Profile {
	profile := byName[name]
	profile.Policy = cmp.Or(profile.Policy, v1alpha1.PolicyQuorum)
	profile.WhenNoneSpare = cmp.Or(profile.WhenNoneSpare, v1alpha1.NoneSpareBlock)
	profile.Hosts = cmp.Or(profile.Hosts, v1alpha1.HostsPreferred)
	return profile
}

// Defaulted is a shallow copy of a set with Quorate's own fields filled in. Explicit fields win over the profile.
func Defaulted(set *v1alpha1.QuorumSet) *v1alpha1.QuorumSet {
	copied := *set
	spec := &copied.Spec
	profile := Of(set.Spec.Profile)
	spec.Disruption.Policy = cmp.Or(spec.Disruption.Policy, profile.Policy)
	spec.Disruption.WhenNoneSpare = cmp.Or(spec.Disruption.WhenNoneSpare, profile.WhenNoneSpare)
	spec.ResourcePolicy = profile.Resources(spec.ResourcePolicy)
	spec.Placement = profile.Placement(spec.Placement)
	spec.Membership = profile.Membership(spec.Membership)
	if spec.Managed() {
		spec.Placement.ScaleIn = cmp.Or(spec.Placement.ScaleIn, v1alpha1.ScaleInFullestDomain)
	}
	spec.Placement.ScaleIn = cmp.Or(spec.Placement.ScaleIn, v1alpha1.ScaleInHighestOrdinal)
	spec.Rotation.ProgressDeadlineSeconds = cmp.Or(spec.Rotation.ProgressDeadlineSeconds, 600)
	spec.Rotation.OnFailure = cmp.Or(spec.Rotation.OnFailure, v1alpha1.OnFailureRetry)
	return &copied
}
