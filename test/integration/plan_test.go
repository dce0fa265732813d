package integration

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/test/given"
)

func TestPlanRefusesWhatTheAPIServerDoes(t *testing.T) {
	e := startAdmitting(t)
	e.CreateStatefulSet(chartedStatefulSet())
	e.Apply("---\n{apiVersion: quorate.dev/v1alpha1, kind: QuorumGuard, metadata: {name: db}}")
	e.Settled("db")
	for name, test := range map[string]struct {
		edit    func(*appsv1.StatefulSet)
		refused bool
	}{
		"nothing":        {func(*appsv1.StatefulSet) {}, false},
		"the template":   {func(s *appsv1.StatefulSet) { given.EditStatefulSet(s, given.Env("1")) }, false},
		"a larger claim": {func(s *appsv1.StatefulSet) { given.EditStatefulSet(s, given.Storage("500Gi")) }, true},
		"a claim's label": {func(s *appsv1.StatefulSet) {
			s.Spec.VolumeClaimTemplates[0].Labels = map[string]string{"a": "b"}
		}, true},
		"the Service": {func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "other" }, true},
		"a default, written out": {func(s *appsv1.StatefulSet) {
			s.Spec.VolumeClaimTemplates[0].Spec.VolumeMode = new(corev1.PersistentVolumeFilesystem)
		}, false},
	} {
		set := chartedStatefulSet()
		test.edit(set)
		file, err := yaml.Marshal(set)
		e.Must(err)
		_, err = e.TryKubectl(string(file), "apply", "--dry-run=server", "-f", "-")
		plan := e.TryPlugin(string(file), "plan", "-f", "-")
		if (err != nil) != test.refused || (plan.Code == 1) != test.refused ||
			strings.Contains(plan.Out, "Refused") != test.refused {
			t.Errorf("%s: the API server gave %v, and the plan %+v", name, err, plan)
		}
	}
}
