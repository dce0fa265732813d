package preview_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/test/given"
)

func TestWarnsOfFlagsThatScyllaDBLacks(t *testing.T) {
	unset := func(set *v1alpha1.QuorumSet) { set.Spec.Settings = nil }
	expectWarning(t, "--dc and --rack", given.Scylla(), map[string]warningCase{
		"the setting on 6.2.3": {given.All(), true},
		"on 2025.3":            {given.Image("scylladb/scylla:2025.3"), true},
		"on 2026.1":            {given.Image("scylladb/scylla:2026.1.0-rc1"), false},
		"on latest":            {given.Image("scylladb/scylla:latest"), false},
		"by spec.version":      {func(set *v1alpha1.QuorumSet) { set.Spec.Version = "2026.1.2" }, false},
		"neither flag":         {unset, false},
		"the rack as an argument": {given.All(unset, onMain(func(c *corev1.Container) {
			c.Args = []string{"--rack", "a"}
		})), true},
		"the rack in settings": {func(set *v1alpha1.QuorumSet) {
			set.Spec.Settings = map[string]string{"args": "--rack=a"}
		}, true},
		"an entrypoint of its own": {onMain(func(c *corev1.Container) { c.Command = []string{"/start"} }), false},
	})
}

func TestScyllaDBSparesOneNodeWhateverItsRacks(t *testing.T) {
	old := given.Scylla()
	given.Replicas(6)(old)
	set := old.DeepCopy()
	given.Env("1")(set)
	cluster, err := setowner.Preview(old, set, nil)
	if err != nil {
		t.Fatal(err)
	}
	most := 0
	for p := cluster.Plan(); cluster.Apply(p); p = cluster.Plan() {
		most = max(most, 6-len(cluster.Pods))
	}
	if most != 1 {
		t.Errorf("%d members were down at once", most)
	}
}
