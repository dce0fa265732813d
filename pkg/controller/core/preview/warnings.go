package preview

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// A warning looks at a valid set that names its driver, and at what it replaces, which may be nil.
// It returns "" if it has nothing to say.
type warning func(old, set *v1alpha1.QuorumSet) string

var warnings = []warning{
	replacesStorage, startsMoves, evenVoters, blocksDrains, noHealthSignal, unmanagedShrink,
	sharedCores, commandlessTask, overridesVariables,
}

// SpecWarnings lists what a user should know from the specs alone, before a valid set replaces old, which may be nil.
func SpecWarnings(old, set *v1alpha1.QuorumSet) (found []string) {
	set = WithProfileDriver(set)
	for _, warn := range warnings {
		found = append(found, warn(old, set))
	}
	for _, family := range profiles.Catalogue {
		if family.SetWarning != nil {
			found = append(found, family.SetWarning(set))
		}
	}
	found = append(found, PodWarnings(&set.Spec.Template.Spec)...)
	return Spoken(append(found, LocalData(set)))
}

// PodWarnings lists what the systems have against a pod.
func PodWarnings(pod *corev1.PodSpec) (found []string) {
	for _, family := range profiles.Catalogue {
		if family.PodWarning != nil {
			found = append(found, family.PodWarning(pod))
		}
	}
	return Spoken(found)
}

// WithProfileDriver is a copy of a set that names its profile's driver. Other defaults would change its revision.
func WithProfileDriver(set *v1alpha1.QuorumSet) *v1alpha1.QuorumSet {
	copied := *set
	copied.Spec.Membership = profiles.Of(set.Spec.Profile).Membership(set.Spec.Membership)
	return &copied
}

// Restarts warns of the restarts in a plan, or returns "".
func Restarts(p *plan.Plan) string {
	const mostPaths = 3
	restarted := p.Where(p.Restarts)
	var paths []string
	for _, change := range p.Changes {
		if change.Mode == v1alpha1.ActionRestart ||
			(change.Mode == v1alpha1.ActionInPlace && strings.HasSuffix(change.Path, ".image")) {
			paths = append(paths, change.Path)
		}
	}
	if len(paths) > mostPaths {
		paths = append(paths[:mostPaths], "more")
	}
	if len(restarted) > 0 {
		return fmt.Sprintf("this change restarts %s, because of %s", member.Names(restarted), member.List(paths))
	}
	if slices.ContainsFunc(p.Changes, func(c v1alpha1.Change) bool { return strings.HasSuffix(c.Path, ".nodeSelector") }) {
		return "this change restarts the members whose nodes do not match the new nodeSelector"
	}
	return ""
}

func replacesStorage(old, set *v1alpha1.QuorumSet) string {
	if old == nil || set.Spec.Rotation.Storage != v1alpha1.StorageReplace {
		return ""
	}
	if len(validation.ValidateIdentity(&old.Spec, &set.Spec)) > 0 {
		return "this change replaces the members in turn, and deletes their claims, because of spec.volumeClaimTemplates"
	} else if old.Spec.Rotation.Storage != v1alpha1.StorageReplace {
		return "spec.rotation.storage: members whose claims differ from their templates are replaced in turn, which deletes those claims"
	}
	return ""
}

func startsMoves(old, set *v1alpha1.QuorumSet) string {
	if old == nil || old.Spec.Placement.Rebalance == v1alpha1.RebalanceAuto ||
		set.Spec.Placement.Rebalance != v1alpha1.RebalanceAuto {
		return ""
	}
	return "spec.placement.rebalance: members move until the domains are even, which deletes the claims that cannot follow them"
}

func votes(set *v1alpha1.QuorumSet) bool {
	return profiles.Defaulted(set).Spec.Disruption.Policy == v1alpha1.PolicyQuorum
}

func evenVoters(_, set *v1alpha1.QuorumSet) string {
	size := set.Spec.Size()
	if !votes(set) || size == 0 || size%2 == 1 {
		return ""
	}
	return fmt.Sprintf("spec.replicas: an even number of voters, %d, tolerates no more failures than %d; use %d or %d",
		size, size-1, size-1, size+1)
}

func blocksDrains(_, set *v1alpha1.QuorumSet) string {
	spec := &profiles.Defaulted(set).Spec
	if spec.Size() == 0 || pdb.Spare(spec, spec.Size()) > 0 {
		return ""
	}
	return "spec.replicas: " + pdb.NoneSpare(spec, spec.Size())
}

func noHealthSignal(_, set *v1alpha1.QuorumSet) string {
	pod := &set.Spec.Template.Spec
	probed := slices.ContainsFunc(pod.Containers, func(c corev1.Container) bool { return c.ReadinessProbe != nil })
	if probed || len(pod.ReadinessGates) > 0 || set.Spec.Driven() || set.Spec.Size() == 0 {
		return ""
	}
	return "with no readiness probe and no driver, a member counts as healthy as soon as it starts; add a readinessProbe or spec.membership"
}

// unmanagedShrink is for a system that is not known to vote, and may have a list of members all the same.
func unmanagedShrink(old, set *v1alpha1.QuorumSet) string {
	spec := &set.Spec
	switch {
	case old == nil || spec.Size() >= old.Spec.Size() || spec.Size() == 0 || spec.Managed():
		return ""
	case traitsOf(&spec.Membership).LeavesOnStop || profiles.Of(spec.Profile).Votes || (spec.Driven() && votes(set)):
		return ""
	case spec.Driven():
		return "spec.replicas: under Static membership, a member's pod stays until you have removed it from the system's own member list"
	}
	return "spec.replicas: with no driver, a shrink only removes pods; changing the system's own member list is up to you"
}

func sharedCores(_, set *v1alpha1.QuorumSet) string {
	if profiles.Defaulted(set).Spec.ResourcePolicy != v1alpha1.ResourcesDedicatedCPU {
		return ""
	}
	inputs := revision.InputsOf(set)
	layout := placement.Survey(&inputs, nil)
	for _, domain := range append(layout.Domains, "")[:max(1, len(layout.Domains))] {
		if rotation.QOS(&render.Template(set.Name, &inputs, layout, domain).Spec) != corev1.PodQOSGuaranteed {
			return "spec.resourcePolicy: no core is dedicated unless every container, " +
				"init containers too, has CPU and memory requests that equal its limits"
		}
	}
	return ""
}

func commandlessTask(_, set *v1alpha1.QuorumSet) string {
	for i, task := range set.Spec.Tasks {
		if len(task.Command) == 0 && task.Image == "" {
			return fmt.Sprintf("spec.tasks[%d]: with no command and no image, task %s starts the system itself; give it a command", i, task.Name)
		}
	}
	return ""
}

func overridesVariables(_, set *v1alpha1.QuorumSet) string {
	template := &set.Spec.Template
	for _, env := range template.Spec.Containers[v1alpha1.MainContainer(template)].Env {
		if set.Spec.Managed() && strings.HasPrefix(env.Name, render.VariablePrefix) {
			return "the template sets " + env.Name +
				" itself, which hides the value that Quorate gives a joining member; remove it"
		}
	}
	return ""
}
