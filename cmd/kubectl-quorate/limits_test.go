package main

import (
	"fmt"
	"strings"
	"testing"
)

const configMap = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

func withReplicas(manifest string, replicas int) string {
	return strings.Replace(manifest, "replicas: 3", fmt.Sprint("replicas: ", replicas), 1)
}

// numberedCopies repeats a manifest, with another name in place of db each time.
func numberedCopies(manifest string, count int) string {
	var copies strings.Builder
	for i := range count {
		copies.WriteString("---\n" + strings.ReplaceAll(manifest, ": db", fmt.Sprint(": db", i)))
	}
	return copies.String()
}

func TestOutsizedInputIsRefusedByItsLimit(t *testing.T) {
	const validate = "validate -f -"
	aliased := configMap + "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 70) + "]\n"
	expectOutcomes(t, map[string]commandCase{
		"an exponent": {line: validate, stdin: edited("1Gi", `"1e-2000"`), code: 1,
			says: []string{"limits.memory", "exponent"}},
		"a large one": {line: "convert", stdin: strings.Replace(statefulSet, "1Gi", `" 1E+2000"`, 1), code: 1,
			says: []string{"exponent"}},
		"many digits": {line: validate, stdin: edited("1Gi", strings.Repeat("1", 99)+"Ki"), code: 1,
			says: []string{"digits"}},
		"a commit as a tag": {line: validate, stdin: edited("db:1", `"1e20000"`), says: []string{"is valid"}},
		"deep YAML": {line: validate, stdin: configMap + "a: " + nested(300), code: 2,
			says: []string{"200 levels"}},
		"deep JSON": {line: validate, stdin: `{"a":` + nested(300) + "}", code: 2, says: []string{"200 levels"}},
		"deeper than a parser": {line: validate, stdin: `{"a":` + nested(20_000) + "}", code: 2,
			says: []string{"200 levels"}},
		"aliases of a long text": {line: validate, stdin: aliased, code: 2, says: []string{"aliases"}},
		"an alias of itself":     {line: validate, stdin: configMap + "a: &a [*a]\n", code: 2, says: []string{"200 levels"}},
		"many values": {line: validate, stdin: `{"a":[` + strings.Repeat("0,", 2_000_001) + "0]}", code: 2,
			says: []string{"2000000 lines"}},
		"many documents": {line: validate, stdin: strings.Repeat("#\n---\n", 100_001), code: 2,
			says: []string{"100000 documents"}},
		"a long document": {line: validate, stdin: configMap + strings.Repeat("\n", 1_000_001), code: 2,
			says: []string{"give it as JSON"}},
		"a guard's members": {line: "plan -f - --from OLD", stdin: guard + "---\n" + withReplicas(statefulSet, 1001),
			old: statefulSet, code: 1, says: []string{"1000 members"}},
		"its members before": {line: "plan -f - --from OLD", stdin: guard + "---\n" + statefulSet,
			old: withReplicas(statefulSet, 1001), code: 1, says: []string{"1000 members"}},
		"the pods of an audit": {line: "audit -f -", stdin: numberedCopies(withReplicas(statefulSet, 10_000), 21), code: 2,
			says: []string{"200000 pods"}},
	})
}

func TestYAMLTagsAreRefused(t *testing.T) {
	recipe := func(rule string) string {
		return set + "  membership:\n    recipe:\n      inline:\n        port: 80\n        requests: {h: {path: /}}\n" +
			"        member:\n          unhealthy:\n          - why: it has no leader\n            if: " + rule + "\n"
	}
	refused := func(manifest, line string) commandCase {
		return commandCase{line: "validate -f -", stdin: manifest, code: 1, says: []string{line, "in quotes"}}
	}
	annotation := "  name: db\n  annotations:\n    quorate.dev/spec: |\n      version: ! has(x)\n"
	expectOutcomes(t, map[string]commandCase{
		"a lone mark":      refused(recipe("! has(h.body.leader)"), "line 27"),
		"before a name":    refused(recipe("!has(h.body.leader) == true"), "line 27"),
		"after an anchor":  refused(recipe("&rule ! has(h.body.leader)"), "line 27"),
		"a later document": refused(configMap+"---\n"+recipe("! has(h.body.leader)"), "line 31"),
		"in a flow":        refused(recipe("x")+"          - {why: é, if: ! has(h.body.leader)}\n", "line 28"),
		"in another kind":  {line: "validate -f -", stdin: configMap + "a: ! b\n---\n" + set},
		"inside a value":   {line: "validate -f -", stdin: recipe("true && ! has(h.body.leader)")},
		"in quotes":        {line: "validate -f -", stdin: recipe(`"! has(h.body.leader)"`)},
		"in a block":       {line: "validate -f -", stdin: recipe(">-\n              ! has(h.body.leader)")},
		"YAML's own":       {line: "validate -f -", stdin: edited("db:1", "!!str 1.5")},
		"in the annotation": {line: "convert", stdin: strings.Replace(statefulSet, "  name: db\n", annotation, 1), code: 1,
			says: []string{"in quotes"}},
	})
}

func TestPastedTextIsRefusedWithItsCause(t *testing.T) {
	refused := func(text, cause string) commandCase {
		return commandCase{line: "audit -f -", stdin: configMap + "---\n" + text, code: 2, says: []string{cause}}
	}
	changed := func(from, to string) string { return strings.Replace(statefulSet, from, to, 1) }
	expectOutcomes(t, map[string]commandCase{
		"a fence":            refused("```yaml\n"+statefulSet+"```\n", "line 5 is a Markdown fence"),
		"a tab":              refused(changed("  name: db", "\tname: db"), "line 8 is indented with a tab"),
		"a no-break space":   refused(changed("kind: ", "kind:\u00a0"), "line 6 has a no-break space"),
		"a tag and a syntax": refused(changed("db:1", "!has(a) && b"), "starts with !"),
		"a padded kind":      refused(changed("StatefulSet", `" StatefulSet"`), "there is no kind"),
	})
}

func TestRepeatedFieldIsLaidAtItsOwnItem(t *testing.T) {
	item := func(manifest string) string { return "- " + strings.ReplaceAll(manifest, "\n", "\n  ") + "\n" }
	list := "apiVersion: v1\nkind: List\nitems:\n" + item(set) + item(edited("name: db", "name: other")+"  replicas: 5")
	expectOutcomes(t, map[string]commandCase{
		"YAML": {line: "validate -f -", stdin: list, code: 1,
			says: []string{"db) is valid", "other) is not valid", `"replicas"`}},
		"JSON": {line: "validate -f -",
			stdin: `{"apiVersion":"quorate.dev/v1alpha1","kind":"QuorumGuard","metadata":{"name":"a","name":"b"}}`, code: 1,
			says: []string{"metadata.name", "keep one"}},
	})
}

// BenchmarkManyObjects should take four times as long for four times the objects.
func BenchmarkManyObjects(b *testing.B) {
	const budget = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: db}\nspec: {selector: {matchLabels: {app: db}}}\n"
	for name, c := range map[string]commandCase{
		"validate": {line: "validate -f - --from OLD", stdin: set},
		"plan":     {line: "plan -f - --from OLD", stdin: guard + "---\n" + statefulSet},
		"convert":  {line: "convert", stdin: budget + "---\n" + statefulSet},
	} {
		for _, count := range []int{500, 2000} {
			text := numberedCopies(c.stdin, count)
			b.Run(fmt.Sprint(name, "/", count), func(b *testing.B) {
				for b.Loop() {
					execute(b, c.line, text, text)
				}
			})
		}
	}
}
