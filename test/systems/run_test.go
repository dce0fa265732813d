//go:build e2e

package systems

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/load"
)

// run is one system, running from its example.
type run struct {
	*framework.Env
	system
	// service is the headless one.
	name, service, example string
	login                  load.Login
	store                  load.System
	controller             *framework.Controller
	edits                  int
}

var imageLine = regexp.MustCompile(`(?m)^( +image: ).*`)

func newRun(t *testing.T, name string) *run {
	r := &run{
		Env:     framework.New(t, nodes),
		system:  systems[name],
		name:    name,
		service: name,
		login:   load.Login{Username: cmp.Or(systems[name].user, "operator"), Password: rand.Text()},
	}
	r.InstallAdmission()
	exec := prober.ExecThrough(nodes.Config, r.Kube)
	forward := prober.ForwardThrough(nodes.Config, r.Kube)
	r.controller = r.StartController(prober.Builtin(r.Kube.CoreV1(), exec, forward))
	return r
}

func start(t *testing.T, name string) *run {
	r := startFrom(t, name, systems[name].image)
	r.probe("settled")
	return r
}

// startFrom runs a system's example with the given image.
func startFrom(t *testing.T, name string, from image.Recipe) *run {
	r := newRun(t, name)
	r.image = from
	r.Kubectl("create", "secret", "generic", name, "--from-literal=username="+r.login.Username,
		"--from-literal=password="+r.login.Password, "--from-literal=key="+rand.Text())
	r.example = imageLine.ReplaceAllString(r.Read("manifests", "examples", name+".yaml"), "${1}"+r.image.Name)
	if r.lags {
		r.example = strings.Replace(r.example, "      volumes:\n", router+"      volumes:\n", 1)
		if !strings.Contains(r.example, router) {
			r.example = strings.Replace(r.example, "  volumeClaimTemplates:\n", router+"  volumeClaimTemplates:\n", 1)
		}
	}
	r.Apply(r.example)
	if r.found != nil {
		r.found(r)
	}
	r.store = r.client(t.Context(), r.login)
	r.rest()
	r.Eventually("the system can be set up for writes", func() error {
		return r.store.Prepare(t.Context(), r.hosts(1)[0])
	})
	r.rest()
	return r
}

// size is how many members the example has.
func (r *run) size() int { return cmp.Or(r.members, 3) }

func (r *run) hosts(members int) []string {
	return load.HostsUnder(r.service, r.name, r.Namespace, members)
}

// rest waits until the set has settled, and can spare a member.
func (r *run) rest() *v1alpha1.QuorumSet {
	r.T.Helper()
	r.Settled(r.name)
	r.AwaitBudget(r.name, 1)
	return r.Settled(r.name)
}

func (r *run) awaitSize(want int) {
	r.T.Helper()
	r.Eventually(fmt.Sprint("the system itself counts ", want, " members"), func() error {
		n, err := r.store.Size(r.T.Context(), r.hosts(r.size()))
		return framework.Unless(err == nil && n == want, "it counts %d, with error %v", n, err)
	})
}

func (r *run) probe(moment string) {
	r.Probe(r.name, cmp.Or(r.replies, r.name), moment, r.login.Password)
}

// leaders asks the members themselves, and returns nil unless exactly one leads, or one for each shard.
func (r *run) leaders(ctx context.Context) []string {
	leaders := slices.DeleteFunc(r.hosts(r.size()), func(host string) bool {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		return !r.store.Leads(ctx, host)
	})
	if len(leaders) != cmp.Or(r.shards, 1) {
		return nil
	}
	for i, host := range leaders {
		leaders[i], _, _ = strings.Cut(host, ".")
	}
	return leaders
}

// leader is "" unless exactly one member leads.
func (r *run) leader(ctx context.Context) string {
	if leaders := r.leaders(ctx); len(leaders) == 1 {
		return leaders[0]
	}
	return ""
}

// followers lists the members that do not lead, by ordinal.
func (r *run) followers() (names []string) {
	leaders := r.leaders(r.T.Context())
	for ordinal := range r.size() {
		if name := fmt.Sprintf("%s-%d", r.name, ordinal); !slices.Contains(leaders, name) {
			names = append(names, name)
		}
	}
	return names
}

// edit changes the environment of the main container, in a workload of either kind.
func (r *run) edit(kind string) {
	r.edits++
	const patch = `[{"op":"add","path":"/spec/template/spec/containers/0/envFrom",` +
		`"value":[{"prefix":"EDIT%d_","secretRef":{"name":%q}}]}]`
	r.Kubectl("patch", kind, r.name, "--type=json", "-p", fmt.Sprintf(patch, r.edits, r.name))
}

// follower is the lowest member that does not lead.
func (r *run) follower() string { return r.followers()[0] }
