package integration

import (
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

func (e *env) fetch(url string) string {
	request, err := http.NewRequestWithContext(e.T.Context(), http.MethodGet, url, nil)
	e.Must(err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	e.Must(err)
	return string(body)
}

var (
	queryLine  = regexp.MustCompile(`(?m)"?expr"?: .*$(?:\s*"legendFormat".*)?`)
	metricName = regexp.MustCompile(`\b(?:quorate|workqueue|rest_client)_\w+`)
	labelName  = regexp.MustCompile(`(\w+)=[~"\\]|\{\{(\w+)\}\}|by \((\w+)(?:, (\w+))?\)`)
)

func TestDashboardAndAlertsUseMetricsThatExist(t *testing.T) {
	e := start(t)
	e.running(3)
	e.Stop()
	binary, err := framework.Build(t.Context(), local, "quorate-controller")
	e.Must(err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	e.Must(err)
	address := listener.Addr().String()
	e.Must(listener.Close())
	process, err := local.Start(e.Namespace, binary, "--namespace", e.Namespace, "--leader-elect=false",
		"--http-address", address)
	e.Must(err)
	e.Edit("db", given.Env("1"))
	e.Settled("db")

	page := func(path string) string { return e.fetch("http://" + address + path) }
	metrics := page("/metrics")
	labels := `set="db",set_namespace="` + e.Namespace + `"} `
	e.expectText(metrics, "quorate_set_healthy_members{"+labels+"3", "quorate_set_spare_members{"+labels+"1",
		`quorate_set_member_updates_total{mode="Restart",`+labels+"3")
	e.expectText(page("/healthz")+page("/readyz")+page("/debug/pprof/"), "ok\nok\n404")

	// Only a driver gives a leader, and the one that reaches simulated pods runs in this process.
	e.Must(process.Stop())
	e.startController()
	e.Edit("db", given.Static)
	e.Await("db", "has a leader", func(s *v1alpha1.QuorumSetStatus) bool { return s.Leader != "" })
	series := strings.Split(metrics+e.Metrics(), "\n")

	shipped := e.Read("manifests", "monitoring", "dashboard.json") + e.Read("manifests", "monitoring", "alerts.yaml")
	queries := queryLine.FindAllString(shipped, -1)
	for _, query := range queries {
		var found []string
		for _, name := range metricName.FindAllString(query, -1) {
			i := slices.IndexFunc(series, func(line string) bool {
				return strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
			})
			if i < 0 {
				t.Fatalf("there is no metric %s, for %s", name, query)
			}
			found = append(found, series[i])
		}
		for _, match := range labelName.FindAllStringSubmatch(query, -1) {
			for _, label := range match[1:] {
				if label != "" && !regexp.MustCompile(`[{,]`+label+`=`).MatchString(strings.Join(found, "")) {
					t.Errorf("there is no label %s in %v, for %s", label, found, query)
				}
			}
		}
	}
	if len(queries) < 15 {
		t.Errorf("found only %d queries", len(queries))
	}
}
