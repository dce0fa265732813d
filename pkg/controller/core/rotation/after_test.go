package rotation_test

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/test/given"
)

func TestAwaitOthers(t *testing.T) {
	after := func(names ...string) given.Edit {
		return given.Rotation(func(r *v1alpha1.RotationSpec) { r.After = names })
	}
	// a comes after b, and b after c. Each case changes c.
	for want, edit := range map[string]given.Edit{
		"":                            given.All(),
		"c has yet to report":         func(c *v1alpha1.QuorumSet) { c.Generation++ },
		"c has yet to settle":         func(c *v1alpha1.QuorumSet) { c.Status.Conditions[0].Status = metav1.ConditionFalse },
		"only 1 of the 3 members":     func(c *v1alpha1.QuorumSet) { c.Status.UpdatedReplicas = 1 },
		"a after b after c after a":   after("a"),
		"rotation.after of c names d": after("d"),
	} {
		sets := map[string]*v1alpha1.QuorumSet{}
		for name, edit := range map[string]given.Edit{"a": after("b"), "b": after("c"), "c": edit} {
			sets[name] = given.Set(name, 3)
			sets[name].Status = v1alpha1.QuorumSetStatus{
				Replicas:        3,
				UpdatedReplicas: 3,
				Conditions:      []metav1.Condition{{Type: v1alpha1.ConditionReady, Status: metav1.ConditionTrue}},
			}
			edit(sets[name])
		}
		wait := rotation.AwaitOthers(sets["a"], func(name string) *v1alpha1.QuorumSet { return sets[name] })
		if (wait == nil) != (want == "") || (wait != nil && !strings.Contains(wait.Message, want)) {
			t.Errorf("got %v, want %q", wait, want)
		}
	}
}
