package preview_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

func TestWarnsOfFlagsThatScyllaDBLacks(t *testing.T) {
	unset := func(set *v1alpha1.QuorumSet) { set.Spec.Settings = nil }
	expectWarning(t, "--dc and --rack", given.Scylla(), map[string]warningCase{
		"the setting on 6.2.3":     {given.All(), true},
		"on 2025.3":                {given.Image("scylladb/scylla:2025.3"), true},
		"on 2026.1":                {given.Image("scylladb/scylla:2026.1.0-rc1"), false},
		"on latest":                {given.Image("scylladb/scylla:latest"), false},
		"by spec.version":          {func(set *v1alpha1.QuorumSet) { set.Spec.Version = "2026.1.2" }, false},
		"neither flag":             {unset, false},
		"the rack as an argument":  {given.All(unset, onMain(func(c *corev1.Container) { c.Args = []string{"--rack", "a"} })), true},
		"the rack in settings":     {func(set *v1alpha1.QuorumSet) { set.Spec.Settings = map[string]string{"args": "--rack=a"} }, true},
		"an entrypoint of its own": {onMain(func(c *corev1.Container) { c.Command = []string{"/start"} }), false},
	})
}

func TestWarnsThatAScyllaDBRackRestartsAtOnce(t *testing.T) {
	expectWarning(t, "one node at a time", given.Scylla(), map[string]warningCase{
		"one member a rack": {given.All(), false},
		"two":               {given.Replicas(6), true},
		"a chosen policy":   {given.All(given.Replicas(6), given.Policy(v1alpha1.PolicyDomain)), false},
		"another profile":   {given.All(given.Replicas(6), given.Profile("ceph-osd")), false},
		"a limit": {given.All(given.Replicas(6), func(set *v1alpha1.QuorumSet) {
			set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{MaxUnavailable: new(intstr.FromInt32(1))}
		}), false},
		"the recipe": {given.All(given.Replicas(6), func(set *v1alpha1.QuorumSet) { set.Spec.Membership.Recipe = &v1alpha1.RecipeDriver{Name: "scylla"} }), false},
	})
}
