package main

import (
	"maps"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
)

func replicaPod(name, hash, side string, created int64) *corev1.Pod {
	labels := map[string]string{"app.kubernetes.io/name": "quorate", appsv1.DefaultDeploymentUniqueLabelKey: hash}
	if side != "" {
		labels[sideLabel] = side
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:         "ns",
			Name:              name,
			Labels:            labels,
			CreationTimestamp: metav1.Unix(created, 0),
		},
	}
}

func TestReplicasTakeDifferentSides(t *testing.T) {
	terminating := replicaPod("old", "1", "b", 0)
	terminating.DeletionTimestamp = &metav1.Time{Time: time.Unix(1, 0)}
	evicted := replicaPod("old", "1", "b", 0)
	evicted.Status.Phase = corev1.PodFailed
	x := replicaPod("x", "1", "", 2)
	y := replicaPod("y", "1", "", 2)
	for name, test := range map[string]struct {
		pods   []runtime.Object
		starts []string
		want   map[string]string
	}{
		"in order":          {[]runtime.Object{x, y}, []string{"x", "y"}, map[string]string{"x": "a", "y": "b"}},
		"the younger first": {[]runtime.Object{x, y}, []string{"y", "x"}, map[string]string{"x": "a", "y": "b"}},
		"after a restart":   {[]runtime.Object{replicaPod("x", "1", "b", 2)}, []string{"x"}, map[string]string{"x": "b"}},
		"for a terminated one": {[]runtime.Object{terminating, replicaPod("x", "1", "a", 0), y}, []string{"y"},
			map[string]string{"y": "b"}},
		"for an evicted one": {[]runtime.Object{evicted, replicaPod("x", "1", "a", 0), y}, []string{"y"},
			map[string]string{"y": "b"}},
		"in an upgrade": {
			[]runtime.Object{replicaPod("old", "0", "a", 0), x, y}, []string{"x", "y"}, map[string]string{"x": "a", "y": "b"},
		},
	} {
		pods := fake.NewSimpleClientset(test.pods...).CoreV1().Pods("ns")
		got := map[string]string{}
		for _, own := range test.starts {
			if err := takeSide(t.Context(), pods, own); err != nil {
				t.Fatal(err)
			}
			pod, err := pods.Get(t.Context(), own, metav1.GetOptions{})
			if err != nil {
				t.Fatal(err)
			}
			got[own] = pod.Labels[sideLabel]
		}
		if !maps.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
}
