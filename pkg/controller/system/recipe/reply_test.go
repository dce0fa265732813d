package recipe_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/recipe"
)

// judging is a recipe whose member is healthy if the expression is true.
func judging(expression string) string {
	return strings.Replace(smallest, `"!health.body.ok"`, fmt.Sprintf("%q", "!("+expression+")"), 1)
}

// expectOf fails unless the expression is true of a reply, or fails with the wanted text if there is one.
func expectOf(t *testing.T, reply recipe.Reply, expression, want string) {
	t.Helper()
	s := server{replies: map[string]recipe.Reply{"health": reply}}
	report := s.session(t, judging(expression)).Ask(t.Context(), members[0])
	if want == "" && !report.Healthy() {
		t.Errorf("%s is not true: %v", expression, report.Failure)
	}
	if want != "" && (report.Failure == nil || !strings.HasSuffix(report.Failure.Error(), want)) {
		t.Errorf("%s gives %v, want %s", expression, report.Failure, want)
	}
}

func TestHeadersAreFoundInAnyCase(t *testing.T) {
	reply := recipe.Reply{Status: http.StatusOK, Headers: http.Header{"X-Lag": {"3"}, "Via": {"a", "b"}}}
	for expression, want := range map[string]string{
		"int(health.headers['x-lag']) == 3 && health.headers['X-LAG'] == '3'":  "",
		"'X-Lag' in health.headers && health.headers[?'X-Lag'].hasValue()":     "",
		"health.headers.Via == 'a, b' && has(health.headers.VIA)":              "",
		"health.headers[?'x-other'].orValue('0') == '0'":                       "",
		"health.headers.all(name, name == name.lowerAscii())":                  "",
		"[health.headers].all(h, dyn(h)['X-Lag'] == '3' && 'X-Lag' in dyn(h))": "",
		"health.headers['X-Other'] == ''":                                      "no such key: X-Other",
	} {
		expectOf(t, reply, expression, want)
	}
}

func TestHeadersAreKeptOnlyForARecipeThatReadsThem(t *testing.T) {
	for expression, want := range map[string]bool{"health.status == 200": false, "size(health.headers) == 0": true} {
		session := (&server{}).session(t, judging(expression))
		kept := !want
		session.Send = func(_ context.Context, _ driver.Peer, r recipe.Request) (recipe.Reply, error) {
			kept = r.KeepHeaders
			return ok(""), nil
		}
		session.Ask(t.Context(), members[0])
		if kept != want {
			t.Errorf("for %s, KeepHeaders is %t", expression, kept)
		}
	}
}

const metrics = `# HELP behind Ranges that are behind.
# TYPE behind gauge
behind{store="1",note="a \"b\" } # c"} 0
up 1 1700000000000
  behind{store="2",} 1.5e3

# TYPE wait histogram
wait_bucket{le="+Inf"} 7
wait_sum NaN
wait_count 7
broken{hunter2} 1`

func TestMetrics(t *testing.T) {
	for _, text := range []string{metrics, strings.ReplaceAll(metrics, "\n", "\r\n") + "\r\n"} {
		for expression, want := range map[string]string{
			"health.metrics.behind.map(s, s.value) == [0.0, 1500.0]":                         "",
			"health.metrics.behind.exists(s, s.labels.store == '2' && s.value > 1)":          "",
			`health.metrics.behind[0].labels.note == 'a "b" } # c'`:                          "",
			"health.metrics['up'][0].value == 1 && size(health.metrics.up[0].labels) == 0":   "",
			"health.metrics.wait_bucket[0].labels.le == '+Inf' && !has(health.metrics.wait)": "",
			"size(health.metrics.?other.orValue([])) == 0 && size(health.metrics) == 6":      "",
			"size(health.metrics.other) == 0":                                                "no such key: other",
			"size(health.metrics.broken) == 0":                                               "the reply is not in Prometheus' text format",
			"size(health.metrics.?broken.orValue([])) == 0":                                  "the reply is not in Prometheus' text format",
		} {
			expectOf(t, ok(text), expression, want)
		}
	}
}

func numbered(format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format, i)
	}
	return text.String()
}

func TestMetricsUpToTheirLimitsAndNoFurther(t *testing.T) {
	for text, want := range map[string]string{
		"<html>":                                "the reply is not in Prometheus' text format",
		`{"up": 1}`:                             "the reply is not in Prometheus' text format",
		"up 1\n" + numbered("m%d 1\n", 99_999):  "",
		"up 1\n" + numbered("m%d 1\n", 100_000): "more than 100000 metrics",
		numbered("up{id=\"%d\"} 1\n", 50_000):   "",
		numbered("up{id=\"%d\"} 1\n", 70_000):   "over 1 MiB",
		"up{" + numbered(`l%d="",`, 64) + "} 1": "",
		"up{" + numbered(`l%d="",`, 65) + "} 1": "more than 64 labels",
	} {
		expectOf(t, ok(text), "size(health.metrics.?up.orValue([])) > 0", want)
	}
}

func TestMetricsCountAgainstTheMemoryForReplies(t *testing.T) {
	s := server{replies: map[string]recipe.Reply{"health": ok(numbered("up{id=\"%d\"} 1\n", 1000))}}
	session := s.session(t, judging("size(health.metrics.up) + size(health.metrics.up) == 2000"))
	reserved := 0
	session.Reserve = func(_ context.Context, bytes int) error {
		reserved += bytes
		return nil
	}
	if report := session.Ask(t.Context(), members[0]); !report.Healthy() || reserved < 500_000 || reserved > 1_000_000 {
		t.Errorf("it reserved %d bytes, and failed with %v", reserved, report.Failure)
	}
}

func FuzzMetrics(f *testing.F) {
	compiled, errs := recipe.Compile([]byte(judging("health.metrics.all(name, size(health.metrics[name]) > 0)")),
		field.NewPath("r"))
	if len(errs) > 0 {
		f.Fatal(errs)
	}
	f.Add(metrics)
	f.Fuzz(func(t *testing.T, text string) {
		send := func(context.Context, driver.Peer, recipe.Request) (recipe.Reply, error) { return ok(text), nil }
		report := (&recipe.Session{Recipe: compiled, Send: send}).Ask(t.Context(), members[0])
		// CEL turns a panic into an error, whose cause is then the one for any function that fails.
		if report.Unhealthy != "" ||
			(report.Failure != nil && strings.Contains(report.Failure.Error(), "a function cannot")) {
			t.Errorf("the report is %+v", report)
		}
	})
}

const looping = `
port: 80
requests:
  tables: {path: /tables}
  states: {each: tables.body, path: "/tables/${entry}", optional: true}
let:
  behind: states.filter(r, r.status == 200 && r.body.lag > 0)
member:
  unhealthy:
  - {if: "size(behind) > 0 && size(states) > 0", why: "${behind[0].entry} is behind"}
`

func TestRequestForEachItemOfAList(t *testing.T) {
	s := server{replies: map[string]recipe.Reply{
		"tables": ok(`["a/b", "gone", "c"]`), "states-0": ok(`{"lag": 0}`),
		"states-1": {Status: http.StatusNotFound}, "states-2": ok(`{"lag": 1}`),
	}}
	report := s.session(t, looping).Ask(t.Context(), members[0])
	want := []string{"db-0 GET /tables", "db-0 GET /tables/a%2Fb", "db-0 GET /tables/gone", "db-0 GET /tables/c"}
	if report.Unhealthy != "c is behind" || !slices.Equal(s.sent, want) {
		t.Errorf("it sent %q, and the report is %+v", s.sent, report)
	}
}

func TestRequestForEachItemStopsAtTheFirstFailure(t *testing.T) {
	for tables, test := range map[string]struct {
		sent int
		want string
	}{
		`["a", "b", "c"]`:                  {3, "GET /tables/${entry}: refused"},
		`["a"]`:                            {2, "GET /tables/${entry} gave status 200: let.behind"},
		`[".."]`:                           {1, "would lead to another resource"},
		`"a"`:                              {1, "has to give a list or a map"},
		"[" + numbered("%d,", 1000) + "1]": {1, "more than 1000 entries"},
	} {
		s := server{replies: map[string]recipe.Reply{"tables": ok(tables), "states-0": ok("<html>")}}
		report := s.session(t, looping).Ask(t.Context(), members[0])
		if report.Failure == nil || !strings.Contains(report.Failure.Error(), test.want) || len(s.sent) != test.sent {
			t.Errorf("for %.20s it sent %d, and failed with %v", tables, len(s.sent), report.Failure)
		}
	}
}

func TestEachIsRefusedWhereItCannotWork(t *testing.T) {
	for text, want := range map[string]string{
		strings.Replace(looping, "each: tables.body", "each: entry", 1):                "entry has no value here",
		strings.Replace(looping, "each: tables.body", "each: states", 1):               "depends on itself",
		looping + "actions: {afterJoin: [{each: tables.body, method: POST, path: /}]}": "not with one of an action",
	} {
		_, errs := recipe.Compile([]byte(text), field.NewPath("r"))
		if len(errs) == 0 || !strings.Contains(errs.ToAggregate().Error(), want) {
			t.Errorf("got %v, want %s", errs, want)
		}
	}
}
