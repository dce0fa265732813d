package admission

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/reconcile"
	quoratefake "quorate.dev/quorate/pkg/generated/clientset/versioned/fake"
)

// fakeController refuses every request for db-1, and admits the rest.
type fakeController struct{ asked []member.Request }

func (c *fakeController) inquire(namespace string, request member.Request) *reconcile.Inquiry {
	c.asked = append(c.asked, request)
	if namespace == "ns" && request.Pod == "db-1" {
		return reconcile.Answered(member.Observing("db-0 is out"))
	}
	return reconcile.Answered(nil)
}

func always() bool { return true }

func podsOf(t *testing.T, leader *Leader) *Pods {
	index := startIndex(t, quoratefake.NewSimpleClientset(&v1alpha1.QuorumSet{ObjectMeta: named("db")}))
	return NewPods(index, leader, nil)
}

func leadingPods(t *testing.T) (*Pods, *fakeController) {
	leader := NewLeader(nil)
	controller := &fakeController{}
	leader.Become(t.Context(), controller.inquire, always)
	return podsOf(t, leader), controller
}

func raw(format string, args ...any) runtime.RawExtension {
	return runtime.RawExtension{Raw: fmt.Appendf(nil, format, args...)}
}

// deletion has no name, as for a pod of a collection.
func deletion(pod string, dryRun bool, gracePeriod int) *admissionv1.AdmissionRequest {
	return &admissionv1.AdmissionRequest{
		UID:       "review",
		Operation: admissionv1.Delete,
		Resource:  metav1.GroupVersionResource{Resource: "pods"},
		Namespace: "ns",
		DryRun:    &dryRun,
		UserInfo:  authenticationv1.UserInfo{Username: "ann"},
		OldObject: raw(`{"metadata":{"name":%q,"uid":"u"}}`, pod),
		Options:   raw(`{"gracePeriodSeconds":%d}`, gracePeriod),
	}
}

func eviction(pod string, dryRun bool, options string) *admissionv1.AdmissionRequest {
	return &admissionv1.AdmissionRequest{
		UID:         "review",
		Operation:   admissionv1.Create,
		Resource:    metav1.GroupVersionResource{Resource: "pods"},
		SubResource: "eviction",
		Namespace:   "ns",
		Name:        pod,
		DryRun:      &dryRun,
		UserInfo:    authenticationv1.UserInfo{Username: "ann"},
		Object:      raw(`{"deleteOptions":%s}`, options),
	}
}

func post(t *testing.T, pods *Pods, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	t.Helper()
	review := admissionv1.AdmissionReview{Request: request}
	page := httptest.NewRecorder()
	body, err := json.Marshal(review)
	must(t, err)
	pods.ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodPost, PodsPath, bytes.NewReader(body)))
	must(t, json.Unmarshal(page.Body.Bytes(), &review))
	if review.Response.UID != request.UID {
		t.Fatalf("the response is for %q", review.Response.UID)
	}
	return review.Response
}

func counted(t *testing.T, pods *Pods, operation, result string) float64 {
	registry := prometheus.NewRegistry()
	registry.MustRegister(pods.requests.WithLabelValues(operation, result))
	families, err := registry.Gather()
	must(t, err)
	return families[0].GetMetric()[0].GetCounter().GetValue()
}

func TestControllerIsAskedOnlyAboutMembers(t *testing.T) {
	for name, test := range map[string]struct {
		review *admissionv1.AdmissionRequest
		want   []member.Request
	}{
		"a delete":                 {deletion("db-0", false, 30), []member.Request{{UID: "u"}}},
		"a dry delete":             {deletion("db-0", true, 30), []member.Request{{UID: "u", DryRun: true}}},
		"a marker, but no dry run": {deletion("db-0", false, policyMarker), []member.Request{{UID: "u"}}},
		"an eviction":              {eviction("db-0", false, "null"), []member.Request{{Evicts: true}}},
		"with a precondition": {eviction("db-0", false, `{"preconditions":{"uid":"u"}}`),
			[]member.Request{{Evicts: true, UID: "u"}}},
		"a dry request": {eviction("db-0", true, "{}"), []member.Request{{Evicts: true, DryRun: true}}},
		"a dry Eviction": {eviction("db-0", false, `{"dryRun":["All"]}`),
			[]member.Request{{Evicts: true, DryRun: true}}},
		"another pod":             {eviction("web-1", false, "null"), nil},
		"the policy's marker":     {deletion("db-1", true, policyMarker), nil},
		"one that cannot be read": {eviction("db-1", false, "7"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pods, controller := leadingPods(t)
				for i := range test.want {
					test.want[i].Pod = "db-0"
					test.want[i].User = "ann"
				}
				if response := post(t, pods, test.review); !response.Allowed || !slices.Equal(controller.asked, test.want) {
					t.Errorf("the answer is %v, after asking %+v; want it admitted after %+v", response, controller.asked, test.want)
				}
			})
		})
	}
}

func TestRefusalIs429WithNoTimeToWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pods, _ := leadingPods(t)
		response := post(t, pods, eviction("db-1", false, "null"))
		got := response.Result
		if response.Allowed || got.Code != http.StatusTooManyRequests || got.Message != "db-0 is out" || got.Details != nil {
			t.Errorf("got %v", response)
		}
		post(t, pods, eviction("db-1", true, "null"))
		post(t, pods, deletion("db-0", false, 0))
		post(t, pods, deletion("web-0", false, 0))
		refused := counted(t, pods, "evict", resultRefused)
		admitted := counted(t, pods, "delete", resultAdmitted)
		if refused != 1 || admitted != 1 {
			t.Errorf("it counts %v refused evictions and %v admitted deletes, want one of each", refused, admitted)
		}
	})
}

func TestMarkerIsRefusedOnlyIfTheLeaderAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replicas := newPair(t)
		pods := podsOf(t, replicas.standby)
		response := post(t, pods, deletion("web-0", true, webhookMarker))
		if response.Allowed || response.Result.Message != webhookProof || len(replicas.controller.asked) > 0 {
			t.Errorf("with a leader: %v, after asking %v", response, replicas.controller.asked)
		}
		replicas.cut.Store(true)
		if response := post(t, pods, deletion("db-1", true, webhookMarker)); !response.Allowed {
			t.Errorf("with no leader: %v", response)
		}
	})
}

func TestUnjudgedRequestIsCountedAndWarnedOf(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leader := NewLeader(nil)
		leader.SetHolder(Identity("laptop", ""))
		pods := podsOf(t, leader)
		response := post(t, pods, deletion("db-1", false, 0))
		unjudged := counted(t, pods, "delete", resultUnjudged)
		if !response.Allowed || !strings.Contains(fmt.Sprint(response.Warnings), "has not judged") || unjudged != 1 {
			t.Errorf("got %v, and a count of %v", response, unjudged)
		}
	})
}
