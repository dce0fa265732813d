package system

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Profile has the defaults and the rules for the sets that name it. Defaults are applied in memory and
// never written back, so whatever in a released profile shapes a pod must not change: that would restart members.
type Profile struct {
	Name string
	// Left out, these are Quorum, Block and Preferred.
	Policy        v1alpha1.Policy
	WhenNoneSpare v1alpha1.NoneSpare
	Hosts         v1alpha1.Hosts
	// Votes is set if the system keeps a list of voters, on which a member stays after it has stopped.
	Votes bool
	// Remove is the system's own command for taking a member off that list. It has [MemberName] for the member.
	Remove string
	Data   Data

	// NotTogether says why the system would not come back by itself once all its members had stopped, if that is so.
	NotTogether string

	Recovery Recovery

	// Driver is that of a set which names none. OptionalDriver is used only on request.
	Driver, OptionalDriver v1alpha1.MembershipSpec
	// NotAlone says why the driver may not reach the only member of a set, if that is so.
	NotAlone string
	// Recipe is the text of the built-in recipe that has the profile's name.
	Recipe []byte

	// Mismatch names a difference between two pods for which their members reject each other, such as "the image", or
	// returns "". It is nil for a system whose members can take any change one by one.
	Mismatch func(a, b *corev1.PodTemplateSpec) string

	ResourcePolicy v1alpha1.ResourcePolicy
	// RetryOnly refuses rotation.onFailure: Pause.
	RetryOnly bool
	Settings  []Setting
	Freezes   []Freeze
}

// MemberName stands for a member's name in a command.
const MemberName = "MEMBER"

// ByRecipe is the driver that follows a built-in recipe.
func ByRecipe(name string) v1alpha1.MembershipSpec {
	return v1alpha1.MembershipSpec{Recipe: &v1alpha1.RecipeDriver{Name: name}}
}

// Data says what becomes of a member that starts again with none of its data.
type Data int

const (
	// DataUnknown is for a system that Quorate does not know.
	DataUnknown Data = iota
	// DataNone is for members that keep no data.
	DataNone
	// DataCopied is for a system that gives such a member a copy from the others, unasked.
	DataCopied
	// DataNotCopied is for a system in which such a member has to be repaired or added anew.
	DataNotCopied
)

// Freeze names a part of a spec that a profile does not let change.
type Freeze string

// The parts that can be frozen.
const (
	FreezeRepository Freeze = "repository"
	FreezeDatacenter Freeze = "datacenter"
	FreezeStorage    Freeze = "storage"
	FreezeRacks      Freeze = "racks"
	FreezePlacement  Freeze = "placement"
	FreezeResources  Freeze = "resources"
)

// Setting is one key that a profile allows in spec.settings.
type Setting struct {
	Key string
	// Flag takes the value on the main container's command line. With none, the value's words are arguments themselves.
	Flag string
	// Values are those allowed. Nil allows any.
	Values []string
	// Since is the first version of the system that has the setting.
	Since string
}

// Args turns settings into arguments, in the profile's order.
func (p Profile) Args(settings map[string]string) []string {
	var args []string
	for _, setting := range p.Settings {
		// Doubled, a dollar sign stays text instead of starting a variable.
		value := strings.ReplaceAll(settings[setting.Key], "$", "$$")
		if setting.Flag == "" {
			args = append(args, strings.Fields(value)...)
		} else if value != "" {
			args = append(args, setting.Flag+"="+value)
		}
	}
	return args
}

// Membership fills in a copy of a membership. A driver of the set's own wins over the profile's.
func (p Profile) Membership(own v1alpha1.MembershipSpec) v1alpha1.MembershipSpec {
	m := own.DeepCopy()
	if !m.HasDriver() && p.Driver.HasDriver() && m.Mode != v1alpha1.MembershipReadiness {
		m = p.Driver.DeepCopy()
		m.Mode = own.Mode
		m.ReplaceAfter = own.ReplaceAfter
		m.Route = own.Route
	}
	if d := m.Recipe; d != nil && d.Inline == nil && p.Driver.Recipe != nil {
		d.Name = cmp.Or(d.Name, p.Driver.Recipe.Name)
	}
	if d := m.Hooks; d != nil {
		d.TimeoutSeconds = cmp.Or(d.TimeoutSeconds, 10)
	}
	for _, port := range m.Driver().Ports {
		*port.Value = cmp.Or(*port.Value, port.Default)
	}
	return *m
}

// Placement fills in those of a placement's fields that shape a pod.
func (p Profile) Placement(own v1alpha1.PlacementSpec) v1alpha1.PlacementSpec {
	own.TopologyKey = cmp.Or(own.TopologyKey, corev1.LabelTopologyZone)
	own.Hosts = cmp.Or(own.Hosts, p.Hosts)
	return own
}

// Resources fills in a resource policy.
func (p Profile) Resources(own v1alpha1.ResourcePolicy) v1alpha1.ResourcePolicy {
	return cmp.Or(own, p.ResourcePolicy, v1alpha1.ResourcesAny)
}

// Version is the system's own version: spec.version, else the main image's tag.
func Version(spec *v1alpha1.QuorumSetSpec) string {
	if spec.Version != "" || len(spec.Template.Spec.Containers) == 0 {
		return spec.Version
	}
	_, tag, _ := v1alpha1.SplitImage(spec.Template.Spec.Containers[v1alpha1.MainContainer(&spec.Template)].Image)
	return tag
}
