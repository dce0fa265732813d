package validation_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/test/given"
)

func check(t *testing.T, base func() *v1alpha1.QuorumSet, rules []given.Rule) {
	t.Helper()
	for _, rule := range rules {
		set := base()
		rule.Edit(set)
		errs := validation.Validate(set)
		if rule.Change {
			errs = validation.ValidateChange(set, validation.BaselineOf(base()))
		}
		if got := fmt.Sprint(errs); (len(errs) == 0) != (rule.Refusal == "") || !strings.Contains(got, rule.Refusal) {
			t.Errorf("%s: got %s, want %q", rule.Name, got, rule.Refusal)
		}
	}
}

func plain() *v1alpha1.QuorumSet { return given.Set("db", 3) }

func spec(edit func(*v1alpha1.QuorumSetSpec)) given.Edit {
	return func(set *v1alpha1.QuorumSet) { edit(&set.Spec) }
}

type setSpec = v1alpha1.QuorumSetSpec

func TestScylla(t *testing.T) { check(t, given.Scylla, given.ScyllaRules) }

func TestValues(t *testing.T) {
	hooks := func(observe v1alpha1.Hook) given.Edit {
		return spec(func(s *setSpec) { s.Membership.Hooks = &v1alpha1.HooksDriver{Observe: observe} })
	}
	schedule := func(text string) given.Edit {
		return given.All(given.Task("x", "Backup", ""), spec(func(s *setSpec) { s.Tasks[0].Schedule = text }))
	}
	recipe := func(profile string, mode v1alpha1.MembershipMode, own *v1alpha1.RecipeDriver) given.Edit {
		return spec(func(s *setSpec) {
			s.Profile = profile
			s.Membership = v1alpha1.MembershipSpec{Mode: mode, Recipe: own}
		})
	}
	inline := func(condition string) *runtime.RawExtension {
		return &runtime.RawExtension{Raw: fmt.Appendf(nil,
			`{"port": 1, "requests": {"a": {"path": "/"}}, "member": {"unhealthy": [{"if": %q, "why": "x"}]}}`, condition)}
	}
	check(t, plain, []given.Rule{
		{Name: "a profile alone", Edit: recipe("vault", "Managed", nil)},
		{Name: "which needs a Service",
			Edit:    given.All(given.Profile("mongodb"), spec(func(s *setSpec) { s.ServiceName = "" })),
			Refusal: "spec.serviceName: Required"},
		{Name: "a change to its recipe's port", Edit: recipe("vault", "", &v1alpha1.RecipeDriver{Port: 443})},
		{Name: "a port that is none", Edit: recipe("vault", "", &v1alpha1.RecipeDriver{Port: -1}),
			Refusal: "spec.membership.recipe.port"},
		{Name: "Managed where the protocol forbids it", Edit: recipe("nats", "Managed", nil),
			Refusal: "over its own protocol; use Static"},
		{Name: "no recipe", Edit: recipe("", "", &v1alpha1.RecipeDriver{}), Refusal: "spec.membership.recipe.name: Required"},
		{Name: "an unknown recipe", Edit: recipe("", "", &v1alpha1.RecipeDriver{Name: "../vault"}),
			Refusal: `supported values: "arangodb-dbserver", `},
		{Name: "two recipes", Edit: recipe("", "", &v1alpha1.RecipeDriver{Name: "vault", Inline: inline("true")}),
			Refusal: "one of name and inline"},
		{Name: "an inline recipe over a profile's",
			Edit: recipe("vault", "", &v1alpha1.RecipeDriver{Inline: inline("a.status > 200")})},
		{Name: "one that cannot remove a member",
			Edit:    recipe("", "Managed", &v1alpha1.RecipeDriver{Inline: inline("a.status > 200")}),
			Refusal: "cannot remove a member"},
		{Name: "one that does not compile", Edit: recipe("", "", &v1alpha1.RecipeDriver{Inline: inline("a.status > b")}),
			Refusal: `spec.membership.recipe.inline.member.unhealthy[0].if: Invalid value: "a.status > b": ` +
				`at line 1, column 12: undeclared reference to 'b'`},
		{Name: "X.509 with no certificate", Edit: spec(func(s *setSpec) {
			s.Membership.MongoDB = &v1alpha1.MongoDBDriver{X509: true}
		}), Refusal: "mongodb.x509"},
		{Name: "an unknown profile", Edit: given.Profile("etdc"), Refusal: `supported values: "arangodb-agent"`},
		{Name: "labels that miss the selector", Edit: spec(func(s *setSpec) { s.Template.Labels = nil }),
			Refusal: "must match the selector"},
		{Name: "two drivers", Edit: given.All(given.Static, hooks(v1alpha1.Hook{})), Refusal: "keep one driver"},
		{Name: "Managed with no driver", Edit: spec(func(s *setSpec) { s.Membership.Mode = "Managed" }),
			Refusal: "Managed needs a driver"},
		{Name: "Managed at zero", Edit: given.All(given.Managed, given.Replicas(0)), Refusal: "the last member cannot leave"},
		{Name: "replaceAfter under Static", Edit: given.All(given.Static, given.ReplaceAfter("1h")),
			Refusal: "needs membership.mode: Managed"},
		{Name: "replaceAfter with no unit", Edit: given.All(given.Managed, given.ReplaceAfter("30")), Refusal: "such as 30m"},
		{Name: "a hook with a whole URL", Edit: hooks(v1alpha1.Hook{
			HTTP: &v1alpha1.HTTPHook{Port: 80, Path: "http://example.com/"},
		}), Refusal: "begins with a slash"},
		{Name: "an image in place of no container",
			Edit:    spec(func(s *setSpec) { s.Rotation.InPlaceImages = []string{"typo"} }),
			Refusal: "spec.rotation.inPlaceImages[0]"},
		{Name: "a window with a bad schedule", Edit: window("saturdays", "4h", ""),
			Refusal: `spec.rotation.window.schedule: Invalid value: "saturdays"`},
		{Name: "one with no unit", Edit: window("0 2 * * 6", "4", ""), Refusal: "such as 4h"},
		{Name: "one with a bad zone", Edit: window("0 2 * * 6", "4h", "Berlin"), Refusal: "such as Europe/Berlin"},
		{Name: "a Secret with its kind",
			Edit:    spec(func(s *setSpec) { s.Rotation.RestartOn.Secrets = []string{"secret/tls"} }),
			Refusal: "spec.rotation.restartOn.secrets[0]"},
		{Name: "a set after itself", Edit: spec(func(s *setSpec) { s.Rotation.After = []string{"db"} }),
			Refusal: "would wait for itself"},
		{Name: "a negative canary", Edit: spec(func(s *setSpec) { s.Rotation.PauseAfter = -1 }),
			Refusal: "spec.rotation.pauseAfter"},
		{Name: "new storage with no driver", Edit: spec(func(s *setSpec) { s.Rotation.Storage = "Replace" }),
			Refusal: "set that, or use Keep"},
		{Name: "a rebalance with no driver", Edit: spec(func(s *setSpec) { s.Placement.Rebalance = "Auto" }),
			Refusal: "set that, or use Manual"},
		{Name: "a task that the selector matches", Edit: taskLabel("app", "db"), Refusal: "would match this task's pods"},
		{Name: "a task that looks like a member", Edit: taskLabel(v1alpha1.LabelSet, "db"),
			Refusal: "spec.tasks[0].labels[quorate.dev/set]"},
		{Name: "a task with a bad label", Edit: taskLabel("a", "b c"), Refusal: "spec.tasks[0].labels"},
		{Name: "an unknown route", Edit: spec(func(s *setSpec) { s.Membership.Route = "Proxy" }),
			Refusal: "spec.membership.route"},
		{Name: "a bad schedule", Edit: schedule("nightly"), Refusal: "spec.tasks[0].schedule"},
		{Name: "a schedule that is only a zone", Edit: schedule("TZ=UTC"), Refusal: "timeZone"},
		{Name: "too many members", Edit: given.Replicas(1001), Refusal: "at most 1000 members"},
		{Name: "too many domains", Edit: given.Domains(make([]string, 101)...), Refusal: "must have at most 100 items"},
		{Name: "too many bytes", Edit: given.Env(strings.Repeat("x", 600<<10)), Refusal: "move large values to a ConfigMap"},
	})
}

func taskLabel(key, value string) given.Edit {
	return given.All(given.Task("backup", v1alpha1.TaskBackup, ""), spec(func(s *setSpec) {
		s.Tasks[0].Labels = map[string]string{key: value}
	}))
}

func window(schedule, duration, zone string) given.Edit {
	return spec(func(s *setSpec) {
		s.Rotation.Window = &v1alpha1.Window{Schedule: schedule, Duration: duration, TimeZone: zone}
	})
}

func TestTransitions(t *testing.T) {
	rules := []given.Rule{
		{Name: "a selector", Edit: spec(func(s *setSpec) {
			s.Selector.MatchLabels["b"] = "c"
			s.Template.Labels["b"] = "c"
		}), Refusal: "spec.selector: Invalid value"},
		{Name: "a service", Edit: spec(func(s *setSpec) { s.ServiceName = "other" }), Refusal: `keep "db"`},
		{Name: "a topology key", Edit: spec(func(s *setSpec) { s.Placement.TopologyKey = "rack" }),
			Refusal: "spec.placement.topologyKey"},
		{Name: "the default one spelt out",
			Edit: spec(func(s *setSpec) { s.Placement.TopologyKey = corev1.LabelTopologyZone })},
		{Name: "a first profile", Edit: given.Profile("etcd")},
		{Name: "a larger claim", Edit: given.Storage("2Gi")},
		{Name: "the same in other units", Edit: given.Storage("1024Mi")},
		{Name: "a smaller claim", Edit: given.Storage("1G"), Refusal: "claims only grow; use 1Gi or more"},
		{Name: "another class",
			Edit:    spec(func(s *setSpec) { s.VolumeClaimTemplates[0].Spec.StorageClassName = new("fast") }),
			Refusal: "only the size"},
		{Name: "both, with the old claims kept",
			Edit: given.All(given.Class("fast"), given.Storage("1G"), spec(func(s *setSpec) { s.Rotation.Storage = "Keep" }))},
		{Name: "no claims", Edit: spec(func(s *setSpec) { s.VolumeClaimTemplates = nil }),
			Refusal: "cannot be added, removed or renamed"},
	}
	for i := range rules {
		rules[i].Change = true
	}
	check(t, plain, rules)
}

func TestProfileMayBeChangedOrRemoved(t *testing.T) {
	vault := func() *v1alpha1.QuorumSet {
		set := plain()
		given.Profile("vault")(set)
		return set
	}
	check(t, vault, []given.Rule{
		{Name: "another profile", Change: true, Edit: given.Profile("consul")},
		{Name: "none", Change: true, Edit: given.Profile("")},
	})
	check(t, given.Scylla, []given.Rule{
		{Name: "none, with its settings left", Change: true, Edit: given.Profile(""), Refusal: "declares no settings"},
	})
}

func TestAllErrorsComeAtOnceAndOnce(t *testing.T) {
	set := given.Scylla()
	set.Spec.Template.Spec.Containers[0].Resources.Limits = nil
	set.Spec.ServiceName = "Not A Name"
	if errs := validation.Validate(set); len(errs) != 3 {
		t.Errorf("got %v, want the service and two limits", errs)
	}
}

func FuzzValidateChange(f *testing.F) {
	encode := func(set *v1alpha1.QuorumSet) []byte {
		data, err := json.Marshal(set)
		if err != nil {
			f.Fatal(err)
		}
		return data
	}
	for _, rule := range given.ScyllaRules {
		set := given.Scylla()
		rule.Edit(set)
		f.Add(encode(given.Scylla()), encode(set))
	}
	f.Fuzz(func(t *testing.T, from, to []byte) {
		var old, set v1alpha1.QuorumSet
		if json.Unmarshal(from, &old) != nil || json.Unmarshal(to, &set) != nil {
			return
		}
		values := validation.Validate(&set)
		if changed := validation.ValidateChange(&set, validation.BaselineOf(&old)); len(changed) < len(values) {
			t.Errorf("a change has fewer errors than its values: %v", changed)
		}
		if unchanged := validation.ValidateChange(&set, validation.BaselineOf(&set)); len(values) == 0 && len(unchanged) > 0 {
			t.Errorf("a valid set may not stay as it is: %v", unchanged)
		}
	})
}

func TestWithoutDataNamesOnlyGuardedStatefulSets(t *testing.T) {
	guard := given.Guard("db", "db", "db-arbiter")
	guard.Spec.WithoutData = []string{"db-arbiter"}
	if errs := validation.ValidateGuard(guard); len(errs) > 0 {
		t.Error(errs)
	}
	guard.Spec.WithoutData = []string{"arbiter"}
	if got := fmt.Sprint(validation.ValidateGuard(guard)); !strings.Contains(got, "spec.withoutData[0]: Invalid") {
		t.Errorf("a name that the guard lacks gave %s", got)
	}
}
