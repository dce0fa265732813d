package live

import (
	"errors"
	"fmt"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	quoratefake "quorate.dev/quorate/pkg/generated/clientset/versioned/fake"
)

func TestInventoryReadsInPages(t *testing.T) {
	const total = 1200
	kube := fake.NewSimpleClientset()
	kube.PrependReactor("list", "statefulsets", func(action clienttesting.Action) (bool, runtime.Object, error) {
		options := action.(clienttesting.ListActionImpl).ListOptions
		page := &appsv1.StatefulSetList{}
		next, _ := strconv.Atoi(options.Continue)
		for ; next < total && len(page.Items) < int(options.Limit); next++ {
			page.Items = append(page.Items, appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("db", next)}})
		}
		if next < total {
			page.Continue = strconv.Itoa(next)
		}
		return true, page, nil
	})
	in, err := Inventory(t.Context(), kube, quoratefake.NewSimpleClientset(), "")
	if err != nil || len(in.StatefulSets) != total || in.StatefulSets[total-1].Name != "db1199" {
		t.Fatalf("got %d StatefulSets, and %v", len(in.StatefulSets), err)
	}
	if calls := kube.Actions(); len(calls) != 6 {
		t.Errorf("want three pages and three other lists, got %v", calls)
	}
}

func TestInventorySaysWhatItCouldNotRead(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no"))
	for name, test := range map[string]struct {
		resource      string
		err           error
		hasCRD, fails bool
		want          audit.Unseen
	}{
		"nodes": {resource: "nodes", err: forbidden, want: audit.Unseen{Nodes: "you may not list nodes"}},
		"pods":  {resource: "pods", err: forbidden, want: audit.Unseen{Pods: "you may not list pods"}},
		"budgets": {resource: "poddisruptionbudgets", err: forbidden,
			want: audit.Unseen{Budgets: "you may not list poddisruptionbudgets"}},
		"guards": {resource: "quorumguards", err: forbidden, hasCRD: true,
			want: audit.Unseen{Guards: "you may not list quorumguards"}},
		"no CRD":              {resource: "quorumguards", err: apierrors.NewNotFound(schema.GroupResource{}, "")},
		"no CRD and no right": {resource: "quorumguards", err: forbidden},
		"StatefulSets":        {resource: "statefulsets", err: forbidden, fails: true},
		"a server error":      {resource: "pods", err: apierrors.NewInternalError(errors.New("no")), fails: true},
	} {
		kube := fake.NewSimpleClientset()
		guards := quoratefake.NewSimpleClientset()
		refuse := func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, test.err }
		kube.PrependReactor("list", test.resource, refuse)
		guards.PrependReactor("list", test.resource, refuse)
		if test.hasCRD {
			kube.Resources = []*metav1.APIResourceList{{
				GroupVersion: "quorate.dev/v1alpha1",
				APIResources: []metav1.APIResource{{Kind: "QuorumGuard"}},
			}}
		}
		in, err := Inventory(t.Context(), kube, guards, "ns")
		if (err != nil) != test.fails || (err == nil && in.Unseen != test.want) {
			t.Errorf("%s: got %+v, %v", name, in, err)
		}
	}
}
