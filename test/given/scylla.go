package given

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Scylla is a valid set with the scylla profile and three racks.
func Scylla() *v1alpha1.QuorumSet {
	set := Set("db", 3)
	All(Profile("scylla"), Image("scylladb/scylla:6.2.3"), Domains("zone-a", "zone-b", "zone-c"),
		setting("datacenter", "dc1"))(set)
	set.Spec.Template.Spec.Containers[0].Resources.Limits = Resources("2", "4Gi")
	return set
}

// Rule is one row of Scylla's validation.
type Rule struct {
	Name string
	// Edit is made to [Scylla]. With Change, that is to one which is stored already.
	Edit   Edit
	Change bool
	// Refusal is part of the error, or empty if the set is valid.
	Refusal string
}

func setting(key, value string) Edit {
	return func(set *v1alpha1.QuorumSet) {
		if set.Spec.Settings == nil {
			set.Spec.Settings = map[string]string{}
		}
		set.Spec.Settings[key] = value
	}
}

func argsOn(version string) Edit {
	return All(setting("args", "--smp 2"), func(set *v1alpha1.QuorumSet) { set.Spec.Version = version })
}

func rack(limits, requests corev1.ResourceList) Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.Placement.Domains[1].Resources = corev1.ResourceRequirements{Limits: limits, Requests: requests}
	}
}

func dedicated(set *v1alpha1.QuorumSet) { set.Spec.ResourcePolicy = v1alpha1.ResourcesDedicatedCPU }

const inRack = "spec.placement.domains[1]."

// ScyllaRules are checked both in Go and through a real API server.
var ScyllaRules = []Rule{
	{Name: "a known write isolation", Edit: setting("alternatorWriteIsolation", "forbid_rmw")},
	{Name: "an empty one", Edit: setting("alternatorWriteIsolation", "")},
	{Name: "another", Edit: setting("alternatorWriteIsolation", "never"),
		Refusal: `spec.settings[alternatorWriteIsolation]: Unsupported value: "never"`},
	{Name: "an undeclared setting", Edit: setting("dc", "x"),
		Refusal: "use one of args, datacenter, alternatorWriteIsolation"},
	{Name: "args below 4.2.0", Edit: argsOn("4.1.9"), Refusal: "needs version 4.2.0 or later, and this is 4.1.9"},
	{Name: "by the image's tag", Edit: All(argsOn(""), Image("registry:5000/scylla:4.0.0")), Refusal: "this is 4.0.0"},
	{Name: "args on 4.2.0", Edit: argsOn("4.2.0")},
	{Name: "args on its release candidate", Edit: argsOn("4.2.0-rc1")},
	{Name: "args on latest", Edit: argsOn("latest")},
	{Name: "args on 4.1", Edit: argsOn("4.1")},
	{Name: "args on v4.1.0", Edit: argsOn("v4.1.0")},
	{Name: "a repeated rack", Edit: Domains("a", "b", "a"),
		Refusal: `spec.placement.domains[2].name: Duplicate value: "a"`},
	{Name: "no CPU limit", Edit: rack(Resources("", "1Gi"), nil),
		Refusal: inRack + "resources.limits[cpu]: Required value"},
	{Name: "no memory limit", Edit: rack(Resources("1", ""), nil),
		Refusal: inRack + "resources.limits[memory]: Required value"},
	{Name: "a zero limit", Edit: rack(Resources("0", "1Gi"), nil), Refusal: "above zero"},
	{Name: "a negative limit", Edit: rack(Resources("1", "-1Gi"), nil), Refusal: "above zero"},
	{Name: "part of a core", Edit: rack(Resources("1500m", "1Gi"), nil)},
	{Name: "part of a dedicated core", Edit: All(dedicated, rack(Resources("1500m", "1Gi"), nil)),
		Refusal: inRack + `resources.limits[cpu]: Invalid value: "1500m": DedicatedCPU needs whole cores; use 1 or 2`},
	{Name: "dedicated with less CPU requested", Edit: All(dedicated, rack(Resources("2", "1Gi"), Resources("1", "1Gi"))),
		Refusal: inRack + "resources.requests[cpu]"},
	{Name: "dedicated with less memory requested",
		Edit:    All(dedicated, rack(Resources("2", "2Gi"), Resources("2", "1Gi"))),
		Refusal: inRack + "resources.requests[memory]"},
	{Name: "dedicated with no requests", Edit: dedicated},
	{Name: "dedicated with some, in other units",
		Edit: All(dedicated, rack(Resources("2", "1Gi"), Resources("2000m", "")))},
	{Name: "a name shared by a repair and a backup", Edit: All(Task("x", "Repair", ""), Task("x", "Backup", "")),
		Refusal: `spec.tasks[1].name: Duplicate value: "x"`},
	{Name: "an intensity", Edit: Task("x", "Repair", "0.5")},
	{Name: "one that is no number", Edit: Task("x", "Repair", "high"), Refusal: "spec.tasks[0].intensity"},
	{Name: "a negative one", Edit: Task("x", "Repair", "-1"), Refusal: "spec.tasks[0].intensity"},
	{Name: "NaN", Edit: Task("x", "Repair", "NaN"), Refusal: "spec.tasks[0].intensity"},
	{Name: "Inf", Edit: Task("x", "Repair", "Inf"), Refusal: "spec.tasks[0].intensity"},
	{Name: "a strategy other than Retry", Edit: func(set *v1alpha1.QuorumSet) {
		set.Spec.Rotation.OnFailure = v1alpha1.OnFailurePause
	},
		Refusal: `spec.rotation.onFailure: Invalid value: "Pause"`},

	{Name: "a new repository", Change: true, Edit: Image("mirror/scylla:6.2.3"),
		Refusal: `image: Invalid value: "mirror/scylla"`},
	{Name: "one that is unfrozen", Change: true,
		Edit: All(Image("mirror/scylla:6.2.3"), Annotate(v1alpha1.AnnotationUnfreeze, "storage, repository"))},
	{Name: "a renamed datacenter", Change: true, Edit: setting("datacenter", "dc2"), Refusal: "spec.settings[datacenter]"},
	{Name: "a removed rack", Change: true, Edit: Domains("zone-a", "zone-b"), Refusal: "unfreeze=racks"},
	{Name: "a renamed rack", Change: true, Edit: Domains("zone-a", "zone-b", "zone-d"), Refusal: "unfreeze=racks"},
	{Name: "one that is unfrozen but has members", Change: true,
		Edit:    All(Domains("zone-a", "zone-b"), Annotate(v1alpha1.AnnotationUnfreeze, "true")),
		Refusal: `domain "zone-c" still has members`},
	{Name: "a rack's placement", Change: true, Edit: func(set *v1alpha1.QuorumSet) {
		set.Spec.Placement.Domains[1].NodeSelector = map[string]string{"a": "b"}
	},
		Refusal: inRack + "nodeSelector"},
	{Name: "a rack's resources", Change: true, Edit: rack(Resources("4", "4Gi"), nil), Refusal: inRack + "resources"},
	{Name: "the same in other units", Change: true, Edit: rack(Resources("2000m", "4096Mi"), corev1.ResourceList{})},
	{Name: "storage", Change: true, Edit: Storage("2Gi"), Refusal: "unfreeze=storage"},
	{Name: "an added rack", Change: true, Edit: Domains("zone-a", "zone-b", "zone-c", "zone-d")},
	{Name: "reordered racks", Change: true, Edit: func(set *v1alpha1.QuorumSet) {
		slices.Reverse(set.Spec.Placement.Domains)
	}},
	{Name: "more members and a new version", Change: true, Edit: All(Replicas(6), Image("scylladb/scylla:2025.1.0"))},
}
