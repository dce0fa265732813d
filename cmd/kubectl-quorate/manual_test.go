package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/controller/system/recipe"
)

// texts reads, by path, the files of the checkout that match the patterns.
func texts(t *testing.T, patterns ...string) map[string]string {
	t.Helper()
	found := map[string]string{}
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join("..", "..", pattern))
		if len(paths) == 0 {
			t.Fatalf("nothing matches %s: %v", pattern, err)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			found[path] = string(data)
		}
	}
	return found
}

func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func expectValid(t *testing.T, path, manifests string) {
	t.Helper()
	if out, errOut, code := execute(t, "validate -f -", manifests, ""); code != 0 || !strings.Contains(out, "is valid") {
		t.Errorf("%s: %s%s", path, out, errOut)
	}
}

func TestExamplesAreValidAndGetNoWarning(t *testing.T) {
	for path, text := range texts(t, "manifests/examples/*.yaml") {
		out, errOut, code := execute(t, "validate -f -", text, "")
		if code != 0 || !strings.Contains(out, "is valid") || strings.Contains(out, "warning:") {
			t.Errorf("%s: %s%s", path, out, errOut)
		}
	}
}

func TestManifestsInTheManualAreValid(t *testing.T) {
	// An excerpt is laid over a set that has the containers which the manual speaks of.
	const sidecars = "      - {name: exporter, image: exporter}\n      - {name: tools, image: tools}\n"
	over := func(base, excerpt string) string {
		whole, baseErr := yaml.YAMLToJSON([]byte(base + sidecars))
		patch, patchErr := yaml.YAMLToJSONStrict([]byte(excerpt))
		whole, err := jsonpatch.MergePatch(whole, patch)
		if err != nil {
			t.Fatal(excerpt, baseErr, patchErr, err)
		}
		return string(whole)
	}
	for path, text := range texts(t, "*.md", "docs/*.md") {
		for _, block := range captures("(?s)```yaml\n(.*?)```", text) {
			switch key, _, _ := strings.Cut(block, ":"); key {
			case "components":
				over(set, block) // This is Kustomize's, so it need only parse.
			case "port": // This is a recipe, which the tutorial's own test runs.
			case "requests", "holds": // These are parts of a recipe.
				if _, err := recipe.ToJSON([]byte(block)); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			case "apiVersion":
				if strings.Contains(block, "quorate.dev/") {
					expectValid(t, path, block)
				}
				over(set, block)
			case "metadata":
				converted, _, _ := execute(t, "convert -f -", over(statefulSet, block), "")
				expectValid(t, path, converted)
			default:
				expectValid(t, path, over(set, block))
			}
		}
	}
}

func TestRunbookHasEveryReason(t *testing.T) {
	var reasons, explained []string
	for _, text := range texts(t, "pkg/apis/*/v1alpha1/conditions.go") {
		reasons = append(reasons, captures(`Reason = "(\w+)"`, text)...)
	}
	for _, text := range texts(t, "docs/runbook.md") {
		text, _, _ = strings.Cut(text, "\n## Metrics\n")
		explained = captures("`(\\w+)`", strings.Join(captures(`(?m)^\|(.*?)\|`, text), " "))
	}
	slices.Sort(reasons)
	slices.Sort(explained)
	if len(reasons) == 0 || !slices.Equal(reasons, explained) {
		t.Errorf("the API has\n%v\nand the runbook\n%v", reasons, explained)
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	for path, text := range texts(t, "*.md", "docs/*.md", "manifests/monitoring/alerts.yaml") {
		text = regexp.MustCompile(`runbook_url: (.*)`).ReplaceAllString(text, "](../../$1)")
		for _, link := range captures(`\]\(([^):]+)\)`, text) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			page, err := os.ReadFile(target)
			hyphenated := strings.NewReplacer(" ", "-", "'", "", ",", "").Replace(strings.ToLower(string(page)))
			headings := captures(`(?m)^#+-(.*)`, hyphenated)
			if err != nil || (anchor != "" && !slices.Contains(headings, anchor)) {
				t.Errorf("%s links to %s, which is not there", path, link)
			}
		}
	}
}

func TestRunbookHasEveryAlert(t *testing.T) {
	var alerts, explained []string
	for _, text := range texts(t, "manifests/monitoring/alerts.yaml") {
		alerts = captures(`alert: (\w+)`, text)
	}
	for _, text := range texts(t, "docs/runbook.md") {
		explained = captures(`(?m)^\| (Quorate\w+) \|`, text)
	}
	slices.Sort(alerts)
	slices.Sort(explained)
	if len(alerts) == 0 || !slices.Equal(alerts, explained) {
		t.Errorf("the rules have\n%v\nand the runbook\n%v", alerts, explained)
	}
}
