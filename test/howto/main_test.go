//go:build e2e

// Package howto types the commands of the how-to pages into a shell, on real nodes. Its tests
// run one after another, since the pages all speak of one install and of the default namespace.
package howto

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/hack/cluster/install"
	"quorate.dev/quorate/test/framework"
)

var (
	local *cluster.Cluster
	// helm3 and helm4 are the directories that have each.
	helm3, helm4 string
)

func TestMain(m *testing.M) {
	flag.Parse()
	if testing.Short() {
		return
	}
	program3, err3 := fetch.Helm(context.Background())
	program4, err4 := fetch.Helm4(context.Background())
	if err := errors.Join(err3, err4); err != nil {
		log.Fatal(err)
	}
	helm3 = filepath.Dir(program3)
	helm4 = filepath.Dir(program4)
	opts := cluster.Options{
		Kind:   cluster.Real,
		Images: []image.Recipe{image.Etcd, image.Controller(framework.Root(), image.ControllerName)},
	}
	os.Exit(cluster.Main(opts, func(ctx context.Context, c *cluster.Cluster) int {
		local = c
		if err := framework.InstallPlugin(ctx, c); err != nil {
			log.Print(err)
			return 1
		}
		return m.Run()
	}))
}

// reader is somebody who follows one page. The test fails unless they have run each of its blocks of commands.
type reader struct {
	*testing.T
	blocks []string
	run    sets.Set[int]
	// dir is where the commands are typed, and helm is the directory of the Helm that they get.
	dir, helm string
	image     string
	home      string
}

// read starts in a directory that has the demo's etcd, both as etcd.yaml and as a chart.
func read(t *testing.T, path ...string) *reader {
	t.Helper()
	page, err := os.ReadFile(framework.Root(path...))
	if err != nil {
		t.Fatal(err)
	}
	r := &reader{T: t, blocks: framework.Commands(string(page)), run: sets.New[int]()}
	r.dir = t.TempDir()
	r.home = t.TempDir()
	r.helm = helm3
	r.image = image.ControllerName
	r.shell(`cp "$ROOT/hack/demo/etcd.yaml" .
		ln -s "$ROOT/manifests" .
		mkdir -p chart/templates
		cp etcd.yaml chart/templates
		echo '{apiVersion: v2, name: etcd, version: 1.0.0}' >chart/Chart.yaml
		touch values.yaml`)
	t.Cleanup(func() {
		for i, block := range r.blocks {
			if !r.run.Has(i) && !t.Failed() {
				t.Errorf("no test runs\n%s", block)
			}
		}
		r.helm = helm3
		r.shell(`helm uninstall etcd --ignore-not-found
			if kubectl get crd quorumsets.quorate.dev; then kubectl delete qs,qg --all; fi
			kubectl delete statefulsets,pdb,pvc --all --cascade=foreground
			kubectl delete service etcd --ignore-not-found`)
	})
	return r
}

// shell answers every question with yes, and fails unless the commands succeed and print all that is wanted.
func (r *reader) shell(script string, wanted ...string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), 10*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-eo", "pipefail", "-c", "exec < <(yes)\n"+script)
	shell.Dir = r.dir
	shell.WaitDelay = time.Second
	shell.Env = append(os.Environ(), "PATH="+r.helm+":"+os.Getenv("PATH"), "ROOT="+framework.Root(), "IMAGE="+r.image,
		"HELM_DATA_HOME="+r.home, "HELM_CACHE_HOME="+r.home)
	out, err := shell.CombinedOutput()
	r.Logf("%s\n%s", script, out)
	if err != nil {
		r.Fatal(err)
	}
	for _, text := range wanted {
		if !strings.Contains(string(out), text) {
			r.Fatalf("that did not print %q", text)
		}
	}
}

// follow runs the first block that has some words, and that has yet to be run.
func (r *reader) follow(words string, wanted ...string) {
	r.Helper()
	for i, block := range r.blocks {
		if strings.Contains(block, words) && !r.run.Has(i) {
			r.run.Insert(i)
			r.shell(block, wanted...)
			return
		}
	}
	r.Fatalf("no further block has %q", words)
}

// installQuorate is for a page that takes it for granted.
func (r *reader) installQuorate() {
	r.Helper()
	if local.Kubectl(r.Context(), "get", "-n", framework.SystemNamespace, "deployment/quorate-controller").Run() == nil {
		return
	}
	if err := install.Apply(r.Context(), local, framework.Root()); err != nil {
		r.Fatal(err)
	}
}

// installEtcd returns a check that no member has restarted since.
func (r *reader) installEtcd() (expectNoRestart func()) {
	r.Helper()
	const uids = "kubectl get pods -l app=etcd -o 'jsonpath={.items[*].metadata.uid}'"
	r.shell("helm install etcd ./chart --wait\n" + uids + " >uids")
	return func() {
		r.Helper()
		r.shell(uids + " | diff - uids")
	}
}
