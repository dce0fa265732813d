package tolerant

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func set(name, spec, status string) string {
	const format = `{"apiVersion":"quorate.dev/v1alpha1","kind":"QuorumSet","metadata":{"name":%q},"spec":%s,"status":%s}`
	return fmt.Sprintf(format, name, spec, status)
}

func TestEachObjectKeepsThePartsThatDecode(t *testing.T) {
	const spec, status = `{"serviceName":"db"}`, `{"leader":"db-0"}`
	items := []string{
		set("sound", spec, status),
		set("spec", `{"serviceName":"db","replicas":"many"}`, status),
		set("status", spec, `{"leader":"db-0","quorum":"most"}`),
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Query().Has("watch"):
			for _, item := range items {
				fmt.Fprintf(w, `{"type":"ADDED","object":%s}`, item)
			}
		case strings.HasSuffix(r.URL.Path, "/spec"):
			fmt.Fprint(w, items[1])
		default:
			const list = `{"apiVersion":"quorate.dev/v1alpha1","kind":"QuorumSetList","metadata":{"resourceVersion":"7"},"items":[%s]}`
			fmt.Fprintf(w, list, strings.Join(items, ","))
		}
	}))
	defer server.Close()
	clientset, err := NewClientset(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	sets := clientset.QuorateV1alpha1().QuorumSets("ns")

	list, err := sets.List(t.Context(), metav1.ListOptions{})
	if err != nil || list.ResourceVersion != "7" {
		t.Fatalf("the list is %+v, with error %v", list, err)
	}
	watch, err := sets.Watch(t.Context(), metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer watch.Stop()
	for i, want := range []string{"sound db db-0 false", "spec  db-0 true", "status db  false"} {
		watched, _ := (<-watch.ResultChan()).Object.(*v1alpha1.QuorumSet)
		for _, set := range []*v1alpha1.QuorumSet{&list.Items[i], watched} {
			got := fmt.Sprintf("%s %s %s %t", set.Name, set.Spec.ServiceName, set.Status.Leader, SpecFault(set) != nil)
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}

	one, err := sets.Get(t.Context(), "spec", metav1.GetOptions{})
	if err == nil || IgnoreUnreadable(err) != nil || one.Name != "spec" {
		t.Errorf("a get gave %+v, with error %v", one, err)
	}
}
