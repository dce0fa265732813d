package recipe_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/recipe"
)

const smallest = `port: 80
requests:
  health: {path: /health}
member:
  unhealthy:
  - {if: "!health.body.ok", why: it says so}
`

func TestBuiltinsCompileAndHaveProfiles(t *testing.T) {
	// These recipes have not been run against a real server, so their profiles do not turn them on.
	optional := []string{"arangodb-dbserver", "cockroachdb", "qdrant", "redpanda", "rqlite", "scylla"}
	for _, name := range recipe.Builtins() {
		if _, errs := recipe.Compile(profiles.Of(name).Recipe, field.NewPath(name)); len(errs) > 0 {
			t.Error(errs)
		}
		driver := profiles.Of(name).Driver.Recipe
		if !slices.Contains(profiles.Names(), name) || (driver == nil) != slices.Contains(optional, name) ||
			(driver != nil && driver.Name != name) {
			t.Errorf("the profile %s has the recipe %v", name, driver)
		}
	}
}

func manyLets(count int) (text string) {
	for i := range count {
		text += fmt.Sprintf("a%d: 1, ", i)
	}
	return text
}

func TestExclamationMarkThatIsNoTagIsKept(t *testing.T) {
	const lets = "let:\n  a: true && ! false # ! here\n  b: '! a'\n  c: >-\n    ! a\n  d: a !=\n    ! b\nmember:"
	text := strings.Replace(smallest, "member:", lets, 1)
	if _, errs := recipe.Compile([]byte(text), field.NewPath("r")); len(errs) > 0 {
		t.Error(errs)
	}
}

// Each step would multiply the size of the expression's type, and so the time that it takes to check.
func TestTypesDoNotGrowExponentially(t *testing.T) {
	text := strings.Replace(smallest, "!health.body.ok",
		"size([1]"+strings.Repeat(".map(a, {{a: a}: {a: a}})", 10)+") == 0", 1)
	if _, errs := recipe.Compile([]byte(text), field.NewPath("r")); len(errs) > 0 {
		t.Error(errs)
	}
}

var faults = []struct{ from, to, want string }{
	{"!health.body.ok", "health.status ==",
		"r.member.unhealthy[0].if: Invalid value: \"health.status ==\": at line 1, column 17: Syntax error"},
	{"!health.body.ok", `true &&\n  helth.status == 1`, "at line 2, column 8: undeclared reference to 'helth.status'"},
	{"!health.body.ok", "health.statsu == 1", "undeclared reference to 'health.statsu'"},
	{"!health.body.ok", "self.nmae == ''", "column 5: undefined field 'nmae'"},
	{"!health.body.ok", "health.status", "it gives int, and has to give bool"},
	{"!health.body.ok", "size(members) > 1", "members has no value here"},
	{`"!health.body.ok"`, "[a]", "put it in quotes"},
	{`if: "!health.body.ok", `, "", "r.member.unhealthy[0].if: Required"},
	{"it says so", `"${health.text"`, "r.member.unhealthy[0].why: Invalid value: \"${health.text\": a ${ has no }"},
	{"unhealthy:", "unwell:", `unknown field "member.unwell"`},
	{"port: 80", "port: 80\nport: 81", `line 2: key "port" already set`},
	{"port: 80", "port: http", "port of type int32"},
	{"port: 80", "port: 70000", "r.port: Invalid value"},
	{"port: 80", "", "r.requests.health.port: Required"},
	{"/health", "'@other/'", "begins with a slash"},
	{"/health", "'${self.ip}/'", "begins with a slash"},
	{"/health}", "/health, method: DELETE}", `unknown field "requests.health.method"`},
	{"/health}", "/health, exec: [x]}", "exactly one of path and exec"},
	{"/health}", "/health, timeoutSeconds: 600}", "r.requests.health.timeoutSeconds"},
	{"/health}", "/health, headers: {'a b': c}}", "r.requests.health.headers[a b]"},
	{"/health}", "'/${health.text}'}", "r.requests.health: Invalid value: \"health\": it depends on itself"},
	{"{path: /health}", "null", "r.requests.health: Required"},
	{"  health:", "  self:", "this name is taken"},
	{"member:", "let: {a: b, b: a}\nmember:", "r.let.a: Invalid value: \"a\": it depends on itself"},
	{"member:", "let: {a: entry}\nmember:\n  leader: a", "r.member.leader: Invalid value: \"a\": entry has no value here"},
	{"member:", "cluster: {list: {of: '[]', name: entry}}\nmember:", "r.cluster.list.voter: Required"},
	{"member:", "actions: {stop: []}\nmember:", `r.actions.stop: Unsupported value`},
	{"member:", "actions: {join: [{path: /}]}\nmember:", `r.actions.join[0].method: Unsupported value`},
	{"member:", "actions: {join: [{method: PUT, path: /, to: everyone}]}\nmember:",
		`r.actions.join[0].to: Unsupported value`},
	{"member:", "actions: {handOff: [{method: PUT, path: /}]}\nmember:", "r.member.leader: Required"},
	{"member:", "actions: {leave: [{method: PUT, path: /, body: {a: ['${x}']}}]}\nmember:",
		"r.actions.leave[0].body[a][0]: Invalid value"},
	{`"!health.body.ok"`, "! has(health.body.ok)", "line 6: YAML takes a ! at the start of a value for a tag"},
	{`"!health.body.ok"`, "&a ! has(health.body.ok)", "for a tag"},
	{`"!health.body.ok"`, "!health.body.ok", "for a tag"},
	{`"!health.body.ok"`, "!health.body.ok && true", "for a tag"},
	{`"!health.body.ok"`, "!!bool true", "for a tag"},
	{"member:", "let:\n  a: !\n    health.body.ok\nmember:", "line 5: YAML takes a !"},
	{"member:", "let:\n  a: !(health.body.ok) || true\nmember:", "line 5: YAML takes a !"},
	{"{path: /health}", "{exec: ['${self.name}']}", "r.requests.health.exec[0]: Invalid value"},
	{"{path: /health}", "{exec: [env, /bin/bash, -o, pipefail, -ec, ' ${self.name} x']}", "exec[5]: Invalid value"},
	{"member:", "actions: {join: [{method: PUT, path: /, body: " + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}]}\nmember:",
		"nested more than 100 deep"},
	{"member:", "let: {a: &a '" + strings.Repeat("1+", 2000) + "1', b: &b [*a, *a, *a], c: [*b, *b, *b]}\nmember:",
		"once its aliases are written out"},
	{"!health.body.ok", strings.Repeat("[", 240) + strings.Repeat("]", 240), "more than 32 deep"},
	{"!health.body.ok", "[1]" + strings.Repeat(".map(a, [[[[[[[[a]]]]]]]])", 100), "more than 32 deep"},
	{"member:", "let: {" + manyLets(201) + "}\nmember:", "r.let: Too many"},
	{"member:", "#" + strings.Repeat(" ", 40000) + "\nmember:", "Too long"},
	{smallest, "", "r.member.unhealthy: Required"},
}

func TestFaultNamesItsFieldPositionAndCause(t *testing.T) {
	for _, fault := range faults {
		_, errs := recipe.Compile([]byte(strings.Replace(smallest, fault.from, fault.to, 1)), field.NewPath("r"))
		if len(errs) == 0 || !strings.Contains(errs.ToAggregate().Error(), fault.want) {
			t.Errorf("with %.60s\n got: %v\nwant: %s", fault.to, errs, fault.want)
		}
	}
}
