package writer

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
)

func conditionalPatch(old, edited Object) ([]byte, error) {
	base, edited := differing(old, edited)
	// With no resource version in the base, the patch carries it as a precondition.
	base.SetResourceVersion("")
	from, fromErr := json.Marshal(base)
	to, toErr := json.Marshal(edited)
	if err := errors.Join(fromErr, toErr); err != nil {
		return nil, err
	}
	return strategicpatch.CreateTwoWayMergePatch(from, to, old)
}

// differing gives a copy of old, and edited. It leaves out of both the large parts
// that most writes do not change, since comparing those as JSON is costly.
func differing(old, edited Object) (from, to Object) {
	switch was := old.(type) {
	case *corev1.Pod:
		if is, _ := edited.(*corev1.Pod); reflect.DeepEqual(&was.Spec, &is.Spec) &&
			reflect.DeepEqual(&was.Status, &is.Status) {
			return &corev1.Pod{ObjectMeta: was.ObjectMeta}, &corev1.Pod{ObjectMeta: is.ObjectMeta}
		}
	case *corev1.ConfigMap:
		is, _ := edited.(*corev1.ConfigMap)
		base, next := *was, *is
		next.Data = maps.Clone(is.Data)
		maps.DeleteFunc(next.Data, func(key, value string) bool { kept, has := was.Data[key]; return has && kept == value })
		// With no key left, the patch would delete them all.
		if len(next.Data) > 0 {
			base.Data = maps.Clone(was.Data)
			maps.DeleteFunc(base.Data, func(key, _ string) bool { _, kept := is.Data[key]; return kept })
			return &base, &next
		}
	}
	from, _ = old.DeepCopyObject().(Object)
	return from, edited
}
