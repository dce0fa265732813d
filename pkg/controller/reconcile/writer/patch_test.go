package writer

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestPatchHasTheVersionAndOnlyWhatChanges(t *testing.T) {
	type data = map[string]string
	meta := metav1.ObjectMeta{Name: "db", ResourceVersion: "7"}
	configMap := func(d data) Object { return &corev1.ConfigMap{ObjectMeta: meta, Data: d} }
	pod := func(labels data, image string) Object {
		pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "db", Image: image}}}}
		pod.Labels = labels
		return pod
	}
	const version = `"metadata":{"resourceVersion":"7"}`
	for name, test := range map[string]struct {
		old, edited Object
		want        string
	}{
		"a key changes": {configMap(data{"a": "1", "b": "1"}), configMap(data{"a": "1", "b": "2"}),
			`{"data":{"b":"2"},` + version + `}`},
		"a key goes": {configMap(data{"a": "1", "b": "1"}), configMap(data{"a": "1"}),
			`{"data":{"b":null},` + version + `}`},
		"one for another": {configMap(data{"a": "1", "b": "1"}), configMap(data{"a": "1", "c": ""}),
			`{"data":{"b":null,"c":""},` + version + `}`},
		"a pod's label": {pod(nil, "1"), pod(data{"a": "1"}, "1"), `{"metadata":{"labels":{"a":"1"},"resourceVersion":"7"}}`},
		"a pod's own spec": {pod(nil, "1"), pod(nil, "2"),
			`{` + version + `,"spec":{"$setElementOrder/containers":[{"name":"db"}],"containers":[{"image":"2","name":"db"}]}}`},
	} {
		got, err := conditionalPatch(test.old, test.edited)
		if err != nil || string(got) != test.want || test.old.GetResourceVersion() != "7" {
			t.Errorf("%s: %s, with error %v", name, got, err)
		}
	}
}
