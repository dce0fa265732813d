package main

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/inventory"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/revision"
	"quorate.dev/quorate/test/given"
)

func TestGuardAdvisesAgainstAPreStopThatRemovesTheMember(t *testing.T) {
	sets := map[string]*appsv1.StatefulSet{"etcd-a": given.StatefulSet("etcd-a", 1), "etcd-b": given.StatefulSet("etcd-b", 1)}
	sets["etcd-b"].Spec.Template.Spec.Containers[0].Lifecycle = &corev1.Lifecycle{
		PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"/opt/bitnami/scripts/etcd/prestop.sh"}}},
	}
	objects := inventory.GuardObjects{
		StatefulSet: func(name string) *appsv1.StatefulSet { return sets[name] },
		Pods:        func(string) []*corev1.Pod { return nil },
		Claim:       func(string) *corev1.PersistentVolumeClaim { return nil },
		Revision:    func(string) (*revision.Revision, error) { return nil, nil },
	}
	guard, facts := given.Guard("etcd", "etcd-a", "etcd-b"), member.Facts{}
	if err := objects.Complete(guard, &facts); err != nil {
		t.Fatal(err)
	}
	advice := fmt.Sprint(leftToChange(guard, facts))
	if !strings.Contains(advice, "StatefulSet etcd-b") || strings.Contains(advice, "etcd-a") || !strings.Contains(advice, "removeMemberOnContainerTermination=false") {
		t.Errorf("the advice is %s", advice)
	}
}
