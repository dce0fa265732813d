package convert

import (
	"strings"
	"testing"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
)

const statefulSet = `apiVersion: apps/v1 # the version
kind: StatefulSet
metadata:
  name: db
spec:
  selector:
    matchLabels: &labels {app: db}
  template:
    metadata:
      labels: *labels
    spec:
      # The system itself.
      containers:
      - {name: main, image: "db:1", tty: yes}
      volumes:
`

const budget = `apiVersion: policy/v1beta1
kind: PodDisruptionBudget
metadata: {name: old}
spec: {selector: {matchLabels: {app: db}}}
`

const unknownSystem = "  disruption:\n    policy: OneAtATime\n    whenNoneSpare: Allow\n"

var quorumSet = strings.NewReplacer("apps/v1", "quorate.dev/v1alpha1", "StatefulSet", "QuorumSet").Replace(statefulSet)

func convertText(text, profile string) (out, notes string, err error) {
	stream := &manifest.Stream{}
	if err := stream.Read(strings.NewReader(text), "in"); err != nil {
		return "", "", err
	}
	said, err := Stream(stream, profile)
	var written strings.Builder
	if err == nil {
		err = stream.Write(&written)
	}
	return written.String(), strings.Join(said, "\n"), err
}

func annotated(value string) string {
	return strings.Replace(statefulSet, "  name: db\n", "  name: db\n  annotations: {quorate.dev/spec: '"+value+"'}\n", 1)
}

func asList(documents ...string) string {
	list := "apiVersion: v1\nkind: List\nitems:\n"
	for _, document := range documents {
		list += "- " + strings.ReplaceAll(strings.TrimSpace(document), "\n", "\n  ") + "\n"
	}
	return list
}

const (
	oddlyWritten = "kind:   ConfigMap\n\napiVersion: v1 # as it is\n"
	deployment   = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: proxy}\nspec: {template: {metadata: {labels: {app: db}}}}\n"
	elsewhere    = "apiVersion: policy/v1\nkind: PodDisruptionBudget\nspec: {selector: {matchLabels: {app: web}}}\n"
	autoscaler   = "apiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nspec: {scaleTargetRef: {kind: StatefulSet, name: db}}\n"
)

var conversions = map[string]struct{ in, profile, want, note string }{
	"an unknown system":   {statefulSet, "", quorumSet + unknownSystem, ""},
	"a profile":           {statefulSet, "etcd", quorumSet + "  profile: etcd\n", ""},
	"the annotation wins": {annotated("{profile: zookeeper}"), "etcd", quorumSet + "  profile: zookeeper\n", ""},
	"a policy of one's own": {annotated("disruption: {policy: Quorum}"), "",
		quorumSet + "  disruption:\n    policy: Quorum\n", ""},
	"other documents": {"---\n" + oddlyWritten + "--- # The set.\n# Heading.\n\n" + statefulSet + "---\n" + elsewhere, "",
		"---\n" + oddlyWritten + "--- # The set.\n# Heading.\n\n" + quorumSet + unknownSystem + "---\n" + elsewhere, ""},
	"a budget": {"# Licence.\n" + budget + "---\n" + statefulSet, "", "# Licence.\n---\n" + quorumSet + unknownSystem,
		"(PodDisruptionBudget old): dropped"},
	"a shared budget": {budget + "---\n" + deployment + "---\n" + statefulSet, "",
		budget + "---\n" + deployment + "---\n" + quorumSet + unknownSystem, "also protects Deployment proxy"},
	"an autoscaler": {autoscaler + "---\n" + statefulSet, "", autoscaler + "---\n" + quorumSet + unknownSystem,
		"point it at the QuorumSet"},
	"an export": {
		strings.Replace(statefulSet, "  name: db\n", "  name: db\n  uid: x\n  resourceVersion: \"7\"\n", 1) +
			"status: {replicas: 1}\n",
		"", quorumSet + unknownSystem, ""},
	"a List whose dropped item has the anchor": {
		asList(strings.Replace(budget, "{app", "&labels {app", 1),
			strings.Replace(statefulSet, "&labels {app: db}", "*labels", 1)), "",
		asList(strings.NewReplacer("&labels ", "", "*labels", "{app: db}").Replace(quorumSet) + unknownSystem), "dropped"},
	"folded text": {statefulSet + "      hostname: >\n        a\n          b\n", "",
		quorumSet + "      hostname: |\n        a\n          b\n" + unknownSystem, ""},
	"JSON": {`{"apiVersion":"apps/v1","kind":"StatefulSet","spec":{}}`, "etcd",
		"{\n  \"apiVersion\": \"quorate.dev/v1alpha1\",\n  \"kind\": \"QuorumSet\",\n  \"spec\": {\n    \"profile\": \"etcd\"\n  }\n}\n",
		"not valid as it stands"},
	"nothing to convert": {quorumSet, "", quorumSet, "no StatefulSet"},
}

func TestStreamChangesOnlyWhatItMust(t *testing.T) {
	for name, test := range conversions {
		got, notes, err := convertText(test.in, test.profile)
		noted := strings.Contains(notes, test.note) && (test.note != "" || notes == "")
		if err != nil || got != test.want || !noted {
			t.Errorf("%s: got notes %q, error %v, and\n%s\nwant\n%s", name, notes, err, got, test.want)
		}
	}
}

func TestStreamNamesWhatItCannotConvert(t *testing.T) {
	for in, want := range map[string]string{
		annotated("{profil: etcd}"):                                "[quorate.dev/spec].profil: unknown field",
		annotated("{profile: etdc}"):                               `no profile "etdc"`,
		annotated("{replicas: 5}"):                                 "a StatefulSet has this field itself",
		annotated("etcd"):                                          "such as {profile: etcd}",
		strings.Replace(statefulSet, "apps/v1", "apps/v1beta1", 1): "move it to apps/v1",
		"apiVersion: apps/v1\nkind: StatefulSet\n":                 "spec: Required",
	} {
		if out, _, err := convertText(in, ""); err == nil || !strings.Contains(err.Error(), want) || out != "" {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func FuzzStream(f *testing.F) {
	for _, test := range conversions {
		f.Add(test.in)
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, _, err := convertText(text, "")
		if err != nil {
			return
		}
		if _, notes, err := convertText(once, ""); err != nil || !strings.Contains(notes, "no StatefulSet") {
			t.Errorf("the output does not read back as converted: %v\n%s", err, once)
		}
	})
}
