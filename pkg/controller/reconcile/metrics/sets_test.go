package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func reported(sets int) *Sets {
	var s Sets
	for i := range sets {
		key := cache.NewObjectName("ns", fmt.Sprint("db", i))
		status := &v1alpha1.QuorumSetStatus{Quorum: 2, Leader: key.Name + "-1"}
		for _, condition := range []string{
			v1alpha1.ConditionReady, v1alpha1.ConditionProgressing, v1alpha1.ConditionStalled,
			v1alpha1.ConditionDegraded, v1alpha1.ConditionClaimsSized,
		} {
			status.Conditions = append(status.Conditions, metav1.Condition{
				Type:   condition,
				Status: metav1.ConditionTrue,
				Reason: "Why",
			})
		}
		s.Report(key, status, time.Now())
		s.Updated(key, v1alpha1.ActionRestart)
	}
	return &s
}

func scraper(registry *prometheus.Registry, s *Sets) func() string {
	registry.MustRegister(s)
	return func() string {
		page := httptest.NewRecorder()
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, &http.Request{Method: http.MethodGet})
		return page.Body.String()
	}
}

func TestSeriesHaveTheirOwnLabelsAndType(t *testing.T) {
	page := scraper(prometheus.NewPedanticRegistry(), reported(2))()
	for _, line := range []string{
		`# TYPE quorate_set_quorum gauge`,
		`quorate_set_quorum{set="db0",set_namespace="ns"} 2`,
		`quorate_set_leader{member="db1-1",set="db1",set_namespace="ns"} 1`,
		`quorate_set_condition{condition="Ready",reason="Why",set="db1",set_namespace="ns"} 1`,
		`# TYPE quorate_set_member_updates_total counter`,
		`quorate_set_member_updates_total{mode="Restart",set="db0",set_namespace="ns"} 1`,
		`quorate_set_member_updates_total{mode="Silent",set="db0",set_namespace="ns"} 0`,
	} {
		if !strings.Contains(page, line+"\n") {
			t.Errorf("no line %s in\n%s", line, page)
		}
	}
}

func BenchmarkGatherOfAThousandSets(b *testing.B) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(reported(1000))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := registry.Gather(); err != nil {
			b.Fatal(err)
		}
	}
}
