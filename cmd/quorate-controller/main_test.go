package main

import (
	"strings"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func TestStartWaitsForACRDThatHasJustBeenApplied(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		kube := fake.NewSimpleClientset()
		if err := checkInstalled(kube); err == nil || !strings.Contains(err.Error(), "kubectl apply") {
			t.Errorf("with no CRD: %v", err)
		}
		asked := 0
		kube.PrependReactor("get", "resource", func(clienttesting.Action) (bool, runtime.Object, error) {
			asked++
			if asked == 3 {
				kube.Resources = []*metav1.APIResourceList{{GroupVersion: v1alpha1.SchemeGroupVersion.String()}}
			}
			return false, nil, nil
		})
		if err := checkInstalled(kube); err != nil {
			t.Error(err)
		}
	})
}
