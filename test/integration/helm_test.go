package integration

import (
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
)

// helm is one major version, and a release named db.
type helm struct {
	*env
	program, home string
	// converted passes the post-renderer, and rollBackOnFailure rolls a failed upgrade back.
	converted         []string
	rollBackOnFailure string
}

func withEachHelm(t *testing.T, test func(h helm)) {
	t.Parallel()
	for name, source := range map[string]fetch.Source{"3": fetch.Helm, "4": fetch.Helm4} {
		t.Run(name, func(t *testing.T) {
			program, err := source(t.Context())
			if err != nil {
				t.Skip("no Helm:", err)
			}
			h := helm{
				env:               start(t),
				program:           program,
				home:              t.TempDir(),
				converted:         []string{"--post-renderer", framework.PluginName, "--post-renderer-args", "convert"},
				rollBackOnFailure: "--atomic",
			}
			if name == "4" {
				h.converted = []string{"--post-renderer", "quorate"}
				h.rollBackOnFailure = "--rollback-on-failure"
				h.must("plugin", "install", framework.Root("manifests", "helm-plugin"))
			}
			test(h)
		})
	}
}

func (h helm) try(args ...string) framework.Result {
	variables := []string{"HELM_DATA_HOME=" + h.home, "HELM_CACHE_HOME=" + h.home, "HELM_NAMESPACE=" + h.Namespace}
	return h.Run("", "env", slices.Concat(variables, []string{h.program}, args)...)
}

func (h helm) must(args ...string) {
	h.T.Helper()
	if result := h.try(args...); result.Code != 0 {
		h.T.Fatalf("helm %v: %+v", args, result)
	}
}

func upgrade(values string, flags ...string) []string {
	chart := framework.Root("test", "integration", "testdata", "chart")
	return append([]string{"upgrade", "--install", "db", chart, "--set", values}, flags...)
}

// expectSpec waits until an object has settled, and checks what the chart has given it.
func (h helm) expectSpec(kind, want string) {
	h.T.Helper()
	if kind == "qs" {
		h.Settled("db")
	} else {
		h.awaitStatefulSet("db")
	}
	got := h.Kubectl("get", kind+"/db", "-o", "jsonpath={.spec.template..image} {.spec.template..env[*].value}")
	if strings.TrimSpace(got) != want {
		h.T.Fatalf("%s/db has %q, not %q", kind, got, want)
	}
}

func TestFirstHelmUpgradeAfterAMoveHasItsChanges(t *testing.T) {
	withEachHelm(t, func(h helm) {
		h.must(upgrade("extra=a")...)
		h.expectSpec("sts", "db:1 a")
		before := h.Pods("db")
		h.Plugin("", "adopt", "statefulset/db", "--yes")
		h.must(upgrade("tag=2", h.converted...)...)
		h.expectSpec("qs", "db:2")
		h.ExpectRestarted("db", before, before.Names()...)
		h.must("rollback", "db", "1")
		h.expectSpec("qs", "db:1 a")

		h.Plugin("", "release", "db", "--yes")
		h.must(upgrade("tag=3")...)
		h.expectSpec("sts", "db:3")
		h.must("rollback", "db", "2")
		h.expectSpec("sts", "db:2")
	})
}

func TestNoHelmFailureAroundAMoveStopsAMember(t *testing.T) {
	withEachHelm(t, func(h helm) {
		h.must(upgrade("tag=1")...)
		h.awaitStatefulSet("db")
		h.Kubectl("rollout", "restart", "statefulset/db")
		h.awaitStatefulSet("db")
		before := h.Pods("db")
		fails := func(flags ...string) {
			h.T.Helper()
			result := h.try(upgrade("fail=true,minReady=1", append(flags, h.rollBackOnFailure)...)...)
			if !strings.Contains(result.Err, "Refused") || !strings.Contains(result.Err, "has been rolled back") {
				h.T.Fatalf("the upgrade ended with %+v", result)
			}
		}
		h.Plugin("", "adopt", "statefulset/db", "--yes")
		fails(h.converted...)
		h.must("rollback", "db", "1")
		h.must(upgrade("minReady=2", h.converted...)...)
		if h.Settled("db").Spec.MinReadySeconds != 2 {
			h.T.Error("the upgrade was lost")
		}
		h.ExpectRestarted("db", before)

		// The manual's way out of an upgrade with no post-renderer.
		h.must(upgrade("tag=9")...)
		h.AwaitReason("db", v1alpha1.ConditionStalled, v1alpha1.ReasonStatefulSetExists)
		h.Kubectl("delete", "statefulset/db", "pdb/db", "--cascade=orphan")
		h.Plugin("", "adopt", "statefulset/db", "--yes")
		h.must("rollback", "db")
		h.expectSpec("qs", "db:1")
		h.ExpectRestarted("db", before)

		h.Plugin("", "release", "db", "--yes")
		fails()
		h.must(upgrade("minReady=3")...)
		h.expectSpec("sts", "db:1")
		h.ExpectRestarted("db", before)
	})
}

func TestHelmKeepsAStatefulSetThatWasNotAdopted(t *testing.T) {
	withEachHelm(t, func(h helm) {
		h.must(upgrade("cache=true")...)
		h.awaitStatefulSet("db")
		h.awaitStatefulSet("cache")
		before := h.Pods("cache")
		h.Plugin("", "adopt", "statefulset/db", "--yes")
		h.must(upgrade("cache=true,minReady=1",
			slices.Concat(h.converted, []string{"--post-renderer-args", "--only=db"})...)...)
		if sets := h.Kubectl("get", "quorumsets", "-o", "name"); strings.Contains(sets, "cache") {
			h.T.Fatalf("with --only there are %s", sets)
		}
		h.must(upgrade("cache=true", h.converted...)...)
		h.Kubectl("get", "statefulset/cache")
		h.AwaitReason("cache", v1alpha1.ConditionStalled, v1alpha1.ReasonStatefulSetExists)
		h.Plugin("", "adopt", "statefulset/cache", "--yes")
		h.Settled("cache")
		h.ExpectRestarted("cache", before)
	})
}

func TestHelmIsKeptFromTheSetBeforeTheStatefulSetGoes(t *testing.T) {
	withEachHelm(t, func(h helm) {
		h.must(upgrade("tag=1")...)
		h.awaitStatefulSet("db")
		for _, move := range [][]string{{"adopt", "statefulset/db"}, {"release", "db"}} {
			steps := h.TryPlugin("", append(move, "--yes")...)
			before, _, _ := strings.Cut(steps.Out+steps.Err, "and keep its")
			if steps.Code != 0 || !strings.Contains(before, "helm.sh/resource-policy") {
				h.T.Fatalf("an interruption would leave the pods' owner for Helm to delete: %+v", steps)
			}
			if move[0] == "adopt" {
				h.Settled("db")
			}
		}
	})
}

func TestReleaseKeepsThePolicyThatAChartStates(t *testing.T) {
	withEachHelm(t, func(h helm) {
		h.must(upgrade("policy=OrderedReady")...)
		h.awaitStatefulSet("db")
		h.Plugin("", "adopt", "statefulset/db", "--yes")
		h.Settled("db")
		h.Stop() // The controller must not call the etcd driver, since these pods run nothing.
		h.Kubectl("patch", "qs/db", "--type=merge", "-p", `{"spec":{"membership":{"etcd":{}}}}`)
		h.Plugin("", "release", "db", "--yes")
		h.must(upgrade("policy=OrderedReady,minReady=1")...)
	})
}
