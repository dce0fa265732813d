//go:build e2e

package systems

import (
	"cmp"
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

var (
	chartDir   = flag.String("chart", "", "the absolute path of the makers' chart, to run in place of the one in testdata")
	valuesFile = flag.String("values", "",
		"the absolute path of values for -chart, which must give the pods the label app=SYSTEM")
)

// chart is what a test needs to know of a system's chart. The one in testdata and its makers' agree on all of it.
type chart struct {
	// service is the headless one.
	service string
	// These are the paths of values.
	imageValue, envValue, replicasValue string
	// admin gives the values that let a user remove servers, as JSON.
	admin func(load.Login) string
	// removal finds, in status, the pod that the system's own command is to be run for. remove does as that command does.
	removal *regexp.Regexp
	remove  func(ctx context.Context, host string, login load.Login, pod string) error
}

var charts = map[string]chart{
	"nats": {
		service:       "nats-headless",
		imageValue:    "container.image",
		envValue:      "container.env",
		replicasValue: "config.cluster.replicas",
		admin: func(login load.Login) string {
			return fmt.Sprintf(`config.merge={"system_account": "SYS", "accounts": {"SYS": {"users": [{"user": %q, "password": %q}]}}}`,
				login.Username, login.Password)
		},
		removal: regexp.MustCompile(`nats server cluster peer-remove (nats-\d)`),
		remove:  load.RemoveNATSServer,
	},
	"vault": {
		service:       "vault-internal",
		imageValue:    "server.image",
		envValue:      "server.extraEnvironmentVars",
		replicasValue: "server.ha.replicas",
		removal:       regexp.MustCompile(`vault operator raft remove-peer .*?(vault-\d)`),
		remove:        load.RemoveVaultServer,
	},
}

// helms has each major version's program.
var helms = map[int]string{}

// fetchHelms runs before the cluster shuts the network out.
func fetchHelms() {
	for version, source := range map[int]fetch.Source{3: fetch.Helm, 4: fetch.Helm4} {
		program, err := source(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		helms[version] = program
	}
}

// release is a system that runs from a chart, with the chart's own update strategy and budget.
type release struct {
	*run
	chart       chart
	helmVersion int
}

func installRelease(t *testing.T, name string, helmVersion int) release {
	r := release{newRun(t, name), charts[name], helmVersion}
	r.service = r.chart.service
	repository, tag, _ := strings.Cut(r.image.Name, ":")
	args := []string{"install", name, r.dir(), "--set", r.chart.imageValue + ".repository=" + repository, r.setTag(tag)}
	if *valuesFile != "" {
		args = append(args, "--values", *valuesFile)
	}
	if r.chart.admin != nil {
		args = append(args, "--set-json", r.chart.admin(r.login))
	}
	r.Must(r.helm(args...))
	if name == "vault" {
		unsealVault(r.run)
	}
	r.store = r.client(t.Context(), r.login)
	r.KubectlWait("statefulset/"+name, "--for=jsonpath={.status.readyReplicas}=3")
	// Vault's servers are Ready some time before they have a vote, which a driver with no token cannot see.
	r.awaitSize(3)
	r.Eventually("the system can be set up for writes", func() error {
		return r.store.Prepare(t.Context(), r.hosts(3)[0])
	})
	return r
}

// in is the same release, for a subtest.
func (r release) in(t *testing.T) release {
	env := *r.Env
	env.T = t
	run := *r.run
	run.Env = &env
	r.run = &run
	return r
}

func (r release) dir() string {
	return cmp.Or(*chartDir, framework.Root("test", "systems", "testdata", r.name))
}

func (r release) helm(args ...string) error {
	r.T.Helper()
	result := r.Run("", helms[r.helmVersion], append(args, "--namespace", r.Namespace)...)
	return framework.Unless(result.Code == 0, "helm %s: %+v", args[0], result)
}

func (r release) upgrade(flags ...string) error {
	r.T.Helper()
	return r.helm(append([]string{"upgrade", r.name, r.dir(), "--reuse-values"}, flags...)...)
}

func (r release) setTag(tag string) string {
	return "--set-string=" + r.chart.imageValue + ".tag=" + tag
}

func (r release) setReplicas(n int) string {
	return fmt.Sprintf("--set=%s=%d", r.chart.replicasValue, n)
}

// setNewEnv is a change for which every member has to restart.
func (r release) setNewEnv() string {
	return fmt.Sprintf("--set-string=%s.EDIT=%s", r.chart.envValue, rand.Text())
}

// strategy reads a field of the StatefulSet's update strategy.
func (r release) strategy(field string) string {
	return r.Kubectl("get", "statefulset", r.name, "-o", "jsonpath={.spec.updateStrategy."+field+"}")
}

// guard makes a guard with one command, and changes nothing else.
func (r release) guard() {
	before := r.Pods(r.name)
	r.expectNoLoss(r.under("guarding", func() {
		r.T.Log(r.Plugin("", "guard", "statefulset/"+r.name, "--profile", r.name))
		r.AwaitReason(r.name, v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonGuarded)
		r.AwaitGuarded(r.name)
		r.rest()
	}))
	r.ExpectRestarted(r.name, before)
}

// rest waits until the guard has settled with nothing to report, and both it and the chart's budget can spare a member.
func (r release) rest() {
	r.T.Helper()
	r.Settled(r.name)
	r.Await(r.name, "is drainable and not degraded", func(s *v1alpha1.QuorumSetStatus) bool {
		return meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionDrainable) &&
			!meta.IsStatusConditionTrue(s.Conditions, v1alpha1.ConditionDegraded)
	})
	r.Eventually("a follower can be evicted", func() error { return r.DryEvict(r.follower()) })
}

// guardExample gives the pods of a system's example to a StatefulSet, under a guard that the plugin makes with no flag.
func (r *run) guardExample() release {
	const byDriver = "by its driver"
	r.rolled(r.becomeStatefulSet())
	r.awaitSize(3)
	r.Eventually("the plugin makes a guard that has a driver", func() error {
		result := r.TryPlugin("", "guard", "statefulset/"+r.name, "--dry-run")
		return framework.Unless(result.Code == 0 && strings.Contains(result.Out, byDriver), "it says %+v", result)
	})
	r.expectSays(r.Plugin("", "guard", "statefulset/"+r.name), byDriver)
	r.AwaitReason(r.name, v1alpha1.ConditionRolloutsGuarded, v1alpha1.ReasonGuarded)
	guarded := release{run: r}
	guarded.rest()
	return guarded
}
