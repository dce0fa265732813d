package recipe_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/recipe"
)

var members = []driver.Peer{
	{Name: "db-0", Run: driver.Run{IP: "a"}}, {Name: "db-1", Ordinal: 1, Run: driver.Run{IP: "b"}},
	{Name: "db-2", Ordinal: 2},
}

// server answers by the names of requests, and keeps a line for each.
type server struct {
	replies map[string]recipe.Reply
	sent    []string
}

func ok(body string) recipe.Reply { return recipe.Reply{Status: 200, Body: []byte(body)} }

func (s *server) session(t *testing.T, text string) *recipe.Session {
	t.Helper()
	compiled, errs := recipe.Compile([]byte(text), field.NewPath("r"))
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	send := func(_ context.Context, to driver.Peer, r recipe.Request) (recipe.Reply, error) {
		request := cmp.Or(strings.Join(r.Command, " "), r.Method+" "+r.Path)
		s.sent = append(s.sent, strings.TrimSpace(fmt.Sprintf("%s %s %s", to.Name, request, r.Body)))
		if reply, has := s.replies[r.Name]; has {
			return reply, nil
		}
		return recipe.Reply{}, errors.New("refused")
	}
	return &recipe.Session{Recipe: compiled, Resolve: strings.ToLower, Send: send}
}

func TestReplyThatDoesNotFitNamesRequestStatusAndExpression(t *testing.T) {
	const hidden = `"health.body.ok == false && false"`
	for _, test := range []struct {
		rule  string
		reply recipe.Reply
		want  string
	}{
		{"", ok(`{}`), "GET /health gave status 200: member.unhealthy[0].if (!health.body.ok): no such key: ok"},
		{"", ok(`<html>`), "the reply is not JSON"},
		{"", ok(`{"ok": "yes"}`), "no such overload"},
		{"health.body.ok", ok(`{"ok": 1}`), "it gave int, and has to give bool"},
		{"", recipe.Reply{Status: 500}, "GET /health gave status 500: the recipe does not expect that"},
		{"", recipe.Reply{Status: 403}, "check credentialsSecret"},
		{hidden, recipe.Reply{Status: 500}, "gave status 500"},
		{`"health.text.replace('', health.text) == ''"`, ok(strings.Repeat("x", 1<<19)), "more than 32 items or bytes"},
		{`"[[1]]` + strings.Repeat(".map(a, a + a)", 24) + `[0].exists(a, a == 2)"`, ok("{}"),
			"more than 1048576 items or bytes"},
		{`"size([dyn(1)]` + strings.Repeat(".map(a, [a, a, a, a])", 14) + `.flatten(99)) == 0"`, ok("{}"),
			"more than 1048576 items or bytes"},
		{`"size(lists.range(9999999999)) == 0"`, ok("{}"), "range"},
		{`"size(lists.range(5000).distinct()) == 0"`, ok("{}"), "more than 1000 items"},
		{"false", ok(`{}`), "no rule looked at a reply"},
		{`"health.body.all(a, health.body.all(b, size(lists.range(100000)) > 0))"`, ok("[1, 1, 1, 1, 1]"),
			"cost limit exceeded"},
	} {
		s := server{replies: map[string]recipe.Reply{"health": test.reply}}
		const rule = `"!health.body.ok"`
		report := s.session(t, strings.Replace(smallest, rule, cmp.Or(test.rule, rule), 1)).Ask(t.Context(), members[0])
		if report.Healthy() || report.Failure == nil || !strings.Contains(report.Failure.Error(), test.want) {
			t.Errorf("got %+v, want %s", report, test.want)
		}
	}
}

const clustered = smallest + `  leader: health.body.leader == self.name
  facts: {ordinal: self.ordinal}
cluster:
  list: {of: list.body, name: entry.id, voter: entry.votes, down: "!members.exists(m, m.name == entry.id && m.healthy)"}
  holds:
  - {if: size(members) > size(list.body), why: "${size(list.body)} of ${size(members)} are listed"}
  spare: math.greatest(members.filter(m, m.healthy).map(m, m.facts.ordinal))
actions:
  handOff:
  - {method: POST, path: "/to/${successor.name}", body: {from: "${member.name}", count: 1, gone: "${null}", to: "${successor.ordinal}"}}
  leave:
  - {method: DELETE, path: "/node/${entry.key}?why=${entry.key}", body: ["<${entry.key}>"]}
  join:
  - {exec: [add, "${health.body.word}"], to: member}
  afterRemoval:
  - {method: POST, path: /flush, optional: true}
  - {method: POST, path: "/reset/${member.name}", to: everyone}
`

func cluster(leader, key string) (*server, string) {
	return &server{replies: map[string]recipe.Reply{
		"health": ok(fmt.Sprintf(`{"ok": true, "leader": %q, "word": %q}`, leader, key)),
		"list":   ok(fmt.Sprintf(`{"x": {"id": "db-1", "votes": true, "key": %q}, "y": {"id": "DB-0", "votes": false}}`, key)),

		"handOff-0": ok(""), "leave-0": ok(""), "join-0": ok(""), "afterRemoval-1": ok(""),
	}}, strings.Replace(clustered, "requests:\n", "requests:\n  list: {path: /list}\n", 1)
}

func TestOnlyTheLeaderIsAskedAboutTheCluster(t *testing.T) {
	s, text := cluster("db-1", "")
	session := s.session(t, text)
	reports := map[string]recipe.Report{}
	for _, m := range members[:2] {
		reports[m.Name] = session.Ask(t.Context(), m)
	}
	c := session.Survey(t.Context(), members, reports)
	if len(c.List) != 2 || c.List[0].Name != "db-0" || c.List[0].Voter || !c.List[1].Voter || c.List[1].Down ||
		c.Hold != "2 of 3 are listed" || *c.Spare != 1 {
		t.Errorf("the cluster is %+v", c)
	}
	if want := []string{"db-0 GET /health", "db-1 GET /health", "db-1 GET /list"}; !slices.Equal(s.sent, want) {
		t.Errorf("sent %q, want %q", s.sent, want)
	}
}

func TestActions(t *testing.T) {
	const nasty = `a/../b?c=d&e#"`
	for _, test := range []struct {
		name, leader, key string
		action            driver.Verb
		about             int
		want, failure     string
	}{
		{"a hand-off", "db-0", "", driver.HandOff, 1, `db-0 POST /to/db-1 {"count":1,"from":"db-0","gone":null,"to":1}`, ""},
		{"is not repeated", "db-1", "", driver.HandOff, 1, "", ""},
		{"a value stays text", "db-0", nasty, driver.Leave, 1,
			"db-0 DELETE /node/" + url.PathEscape(nasty) + "?why=" + url.QueryEscape(nasty) +
				` ["\u003ca/../b?c=d\u0026e#\"\u003e"]`, ""},
		{"and cannot climb", "db-0", "..", driver.Leave, 1, "", "another resource"},
		{"or vanish", "db-0", "", driver.Leave, 1, "", "another resource"},
		{"a leave is not repeated", "db-0", "x", driver.Leave, 2, "", ""},
		{"a join", "db-0", "x y", driver.Join, 0, "db-0 add x y", ""},
		{"takes no option from a reply", "db-0", "--force", driver.Join, 0, "", "for an option"},
		{"goes to no member that is not running", "db-0", "x", driver.Join, 2, "", "db-2 is not running"},
		{"and is not repeated", "db-0", "x", driver.Join, 1, "", ""},
		{"a step for everyone, after one that may fail", "db-0", "", driver.AfterRemoval, 2,
			"db-0 POST /flush; db-0 POST /reset/db-0; db-1 POST /reset/db-1", ""},
	} {
		s, text := cluster(test.leader, test.key)
		call := driver.Call{Verb: test.action, Via: members[0], About: members[test.about]}
		failure := s.session(t, text).Act(t.Context(), call, members)
		onlyReads := func(line string) bool { return strings.Contains(line, " GET ") }
		sent := strings.Join(slices.DeleteFunc(s.sent, onlyReads), "; ")
		if sent != test.want || (failure == nil) != (test.failure == "") ||
			(failure != nil && !strings.Contains(failure.Error(), test.failure)) {
			t.Errorf("%s: sent %s, with failure %v\nwant %s, with %q", test.name, sent, failure, test.want, test.failure)
		}
	}
}

func TestValueInACommandStaysText(t *testing.T) {
	for _, test := range []struct {
		command, value string
		sent           bool
	}{
		{`[sh, -c, "echo ${v}"]`, "rabbit@db-0.db:5672", true},
		{`[sh, -c, "echo ${v}"]`, "a; touch b", false},
		{`[sh, -c, "echo '${v}'"]`, "a'b", false},
		{`[sh, -c, "echo \"${v}\""]`, "$(b)", false},
		{`[sh, -c, "echo ${v}"]`, "a\nb", false},
		{`[sh, -c, "rm ${v}"]`, "-rf", false},
		{`[sh, -c, "rm ${v}"]`, "*", false},
		{`[sh, -c, 'echo "$1"', -, "${v}"]`, "a; touch b", true},
		{`[psql, -c, "drop role ${v}"]`, "a, b", false},
		{`[mongosh, --eval, "${v}"]`, "db.drop()", false},
		{`[mongosh, "--eval=${v}"]`, "db.drop()", false},
		{`[ctl, "--queue=${v}"]`, "new orders (1)", true},
		{`[rm, -r, "/data/${v}"]`, "../etc", false},
		{`[rm, -r, "/data/${v}"]`, "", false},
	} {
		text := strings.Replace(smallest, "requests:\n", "let: {v: a.text}\nrequests:\n  a: {path: /}\n", 1)
		s := server{replies: map[string]recipe.Reply{"a": ok(test.value), "health": ok(`{"ok": true}`)}}
		text = strings.Replace(text, "{path: /health}", "{exec: "+test.command+"}", 1)
		report := s.session(t, text).Ask(t.Context(), members[0])
		if report.Healthy() != test.sent || (len(s.sent) == 2) != test.sent {
			t.Errorf("%s with %q: sent %q, and the failure is %v", test.command, test.value, s.sent, report.Failure)
		}
	}
}

func TestExpressionsWorkOnTheLargePartsOfAReply(t *testing.T) {
	var fields []string
	for i := range 20000 {
		fields = append(fields, fmt.Sprintf(`"k%d": {"note": "%s"}`, i, strings.Repeat("x", 100)))
	}
	s := server{replies: map[string]recipe.Reply{"health": ok("{" + strings.Join(fields, ",") + "}")}}
	for _, rule := range []string{
		"health.body == null",
		"health.body.exists(k, !(k in health.body))",
		"size([health.body.map(k, health.body[k])].flatten() + [1]) != 20001",
	} {
		report := s.session(t, strings.Replace(smallest, "!health.body.ok", rule, 1)).Ask(t.Context(), members[0])
		if !report.Healthy() {
			t.Errorf("%s: %v", rule, report.Failure)
		}
	}
}

// FuzzRecipe gives any recipe that compiles the same reply to every request.
func FuzzRecipe(f *testing.F) {
	s, text := cluster("db-0", "x")
	f.Add([]byte(text), s.replies["health"].Body, 200)
	for _, name := range recipe.Builtins() {
		f.Add(profiles.Of(name).Recipe, []byte(`{"status": "ok"}`), 503)
	}
	for _, fault := range faults[:len(faults)-2] {
		f.Add([]byte(strings.Replace(smallest, fault.from, fault.to, 1)), []byte(`{"ok": true}`), 200)
	}
	f.Fuzz(func(t *testing.T, text, body []byte, status int) {
		compiled, errs := recipe.Compile(text, field.NewPath("r"))
		if (compiled == nil) != (len(errs) > 0) {
			t.Fatalf("got %v, with the faults %v", compiled, errs)
		} else if compiled == nil {
			return
		}
		sent := 0
		session := &recipe.Session{Recipe: compiled, Authenticated: true, Resolve: strings.ToLower}
		session.Send = func(_ context.Context, to driver.Peer, r recipe.Request) (recipe.Reply, error) {
			sent++
			if to.IP == "" || (r.Command == nil && !strings.HasPrefix(r.Path, "/")) {
				t.Errorf("%+v goes to %+v", r, to)
			}
			return recipe.Reply{Status: status, Body: body}, nil
		}
		report := session.Ask(t.Context(), members[0])
		if report.Healthy() && sent == 0 {
			t.Error("a member is healthy without having been asked")
		}
		c := session.Survey(t.Context(), members, map[string]recipe.Report{"db-0": report})
		if sent > 12 || (c.List != nil && (c.Failure != nil || !report.Healthy())) {
			t.Errorf("after %d requests and the report %+v, the cluster is %+v", sent, report, c)
		}
		for _, action := range []driver.Verb{driver.HandOff, driver.Join, driver.Leave, driver.AfterRemoval} {
			failure := session.Act(t.Context(), driver.Call{Verb: action, Via: members[0], About: members[2]}, members)
			if failure != nil && failure.Error() == "" {
				t.Error("a failure says nothing")
			}
		}
	})
}

func TestNATSAsksForEveryAccount(t *testing.T) {
	// The server gives the first 1,024 unless it is asked for more. The last account has a stream with one copy.
	accounts := append(slices.Repeat([]string{`{"stream_detail": [{"cluster": {"replicas": [{}, {}]}}]}`}, 1024),
		`{"stream_detail": [{}]}`)
	session := new(server).session(t, string(profiles.Of("nats").Recipe))
	session.Send = func(_ context.Context, _ driver.Peer, r recipe.Request) (recipe.Reply, error) {
		asked, err := url.Parse(r.Path)
		if err != nil {
			return recipe.Reply{}, err
		}
		limit, err := strconv.Atoi(cmp.Or(asked.Query().Get("limit"), "1024"))
		given := strings.Join(accounts[:min(limit, len(accounts))], ",")
		return ok(`{"status": "ok", "account_details": [` + given + `]}`), err
	}
	reports := map[string]recipe.Report{"db-0": session.Ask(t.Context(), members[0])}
	if cluster := session.Survey(t.Context(), members[:1], reports); cluster.Spare == nil || *cluster.Spare != 0 {
		t.Errorf("the cluster is %+v", cluster)
	}
}

func TestOptionalRequestMayBeAbsentButMustBeAnswered(t *testing.T) {
	const text = `port: 1
requests:
  health: {path: /health, optional: true}
member:
  unhealthy:
  - {if: health.status == 200 && !health.body.ok, why: it is ill}
`
	for status, healthy := range map[int]bool{404: true, 500: false, 403: false, 0: false} {
		s := server{replies: map[string]recipe.Reply{}}
		if status != 0 {
			s.replies["health"] = recipe.Reply{Status: status}
		}
		if report := s.session(t, text).Ask(t.Context(), members[0]); report.Healthy() != healthy {
			t.Errorf("the status %d gives %+v", status, report)
		}
	}
}
