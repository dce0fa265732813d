//go:build e2e

package howto

import (
	"io"
	"log"
	"net/http/httptest"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"

	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/hack/cluster/install"
	"quorate.dev/quorate/test/framework"
)

const guarded = "Guarded:  rollouts, scale-downs, evictions and deletes"

// removeQuorate leaves the cluster as a first-time user has it.
func (r *reader) removeQuorate() {
	r.Helper()
	r.shell(`helm uninstall quorate -n quorate-system --ignore-not-found
		kubectl delete --ignore-not-found -f "$ROOT/manifests/install.yaml" -f "$ROOT/manifests/crd.yaml"`)
}

func (r *reader) awaitInstall() {
	r.Helper()
	if err := install.Await(r.Context(), local); err != nil {
		r.Fatal(err)
	}
}

func TestAudit(t *testing.T) {
	r := read(t, "docs", "audit.md")
	r.installEtcd()
	r.follow("quorate audit", "default/etcd", "RolloutIgnoresBudget")
}

func TestReadme(t *testing.T) {
	r := read(t, "README.md")
	r.run.Insert(0) // The demo has a cluster of its own, so test/manual runs it.
	r.removeQuorate()
	expectNoRestart := r.installEtcd()
	r.follow("quorate audit", "RolloutIgnoresBudget")
	r.follow("helm install", "etcd")
	r.shell("kubectl quorate status etcd --watch\nkubectl quorate status etcd", guarded, "Leader")
	expectNoRestart()
}

func TestInstall(t *testing.T) {
	r := read(t, "docs", "install.md")
	r.removeQuorate()
	r.dir = framework.Root()
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	r.image = server.Listener.Addr().String() + "/quorate:v1"
	r.follow("make push", r.image)

	// The nodes reach no registry, and have the image under this name.
	r.image = image.ControllerName
	r.follow("helm install", "STATUS: deployed")
	r.awaitInstall()
	r.follow("get pods,lease", "1/1", "lease.coordination.k8s.io/quorate-controller")
	r.follow("helm uninstall", "uninstalled")

	r.follow("kubectl apply", "deployment.apps/quorate-controller created")
	r.awaitInstall()
	r.follow("--clean-up", `"quorate-controller" deleted`)
}

func TestGuard(t *testing.T) {
	r := read(t, "docs", "guard.md")
	r.installQuorate()
	expectNoRestart := r.installEtcd()
	r.follow("--dry-run -o yaml")
	r.follow("quorate probe", "Leader")
	r.follow("guard statefulset/etcd", guarded, "goes by its driver")
	expectNoRestart()

	r.shell("sed -i 's|- --name=|- --log-level=warn\\n        &|' chart/templates/etcd.yaml")
	r.follow("helm upgrade", "members affected: 3", "STATUS: deployed")

	r.shell(`for zone in a b c; do sed "s/NAME/db-$zone/" "$ROOT/test/howto/testdata/idle.yaml" | kubectl apply -f -; done`)
	r.follow("statefulset/db-a", "covers 3 members")
}

func TestMigrating(t *testing.T) {
	r := read(t, "docs", "migrating.md")
	r.installQuorate()
	r.follow("quorate convert")
	r.shell("kubectl quorate validate -f quorumset.yaml", "is valid")
	r.shell("kubectl apply -f etcd.yaml\nkubectl rollout status statefulset/etcd")
	r.follow("adopt statefulset/etcd --profile")
	r.shell("kubectl quorate status etcd --watch")
	r.follow("quorate release", "kind: StatefulSet")
	r.shell("kubectl delete statefulset/etcd service/etcd --cascade=foreground\nkubectl delete pdb,pvc --all")

	expectNoRestart := r.installEtcd()
	r.follow("--post-renderer-args", "Settled")
	r.shell("helm upgrade etcd ./chart") // The post-renderer has been forgotten.
	r.follow("helm rollback", "Rollback was a success")
	r.helm = helm4
	r.follow("helm plugin install", "Settled")
	expectNoRestart()
}

func TestTools(t *testing.T) {
	r := read(t, "docs", "tools.md")
	r.shell("kubectl create namespace argocd\nkubectl create configmap argocd-cm -n argocd")
	r.follow("argocd-cm", "patched")
}

// The members are a web server that gives the recorded replies of SeaweedFS.
func TestWriteARecipe(t *testing.T) {
	r := read(t, "docs", "write-a-recipe.md")
	r.installQuorate()
	r.shell(`recorded=$ROOT/cmd/kubectl-quorate/testdata/seaweedfs
		kubectl create namespace staging
		kubectl create namespace production
		for namespace in default staging production; do
		  kubectl create configmap weed -n $namespace \
		    $(for pod in weed-0 weed-1 weed-2; do echo --from-file=$pod=$recorded/replies/$pod/status.json; done)
		  kubectl apply -n $namespace -f "$ROOT/test/howto/testdata/weed.yaml"
		  kubectl rollout status -n $namespace statefulset/weed
		done`)
	r.follow("kubectl get --raw")
	r.shell(`diff -r replies "$ROOT/cmd/kubectl-quorate/testdata/seaweedfs/replies"`)

	// The page's last recipe, and its excerpt of a set.
	r.shell(`block() { awk -v n="$1" '/^` + "```" +
		`/ { on = $0 ~ /yaml/ && ++seen == n; next } on' "$ROOT/docs/write-a-recipe.md"; }
		block 2 >recipe.yaml
		{ printf 'apiVersion: quorate.dev/v1alpha1\nkind: QuorumGuard\nmetadata: {name: weed}\n'; block 3; } >weed.yaml`)
	r.follow("probe weed -f", "Leader")
	r.follow("--recipe recipe.yaml", "3 are healthy")
	r.shell(`for namespace in staging production; do
		  kubectl wait -n $namespace quorumguard/weed --for=jsonpath={.status.leader}=weed-0
		done`)
}
