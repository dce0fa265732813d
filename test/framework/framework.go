// Package framework gives a test its own namespace on a local cluster, and the
// means to drive sets there and to wait on them.
package framework

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	quoratev1alpha1 "quorate.dev/quorate/pkg/generated/clientset/versioned/typed/quorate/v1alpha1"
)

// Patience is how long any one condition is waited for. It is generous because
// it only bounds a failure.
const Patience = 3 * time.Minute

// Root is a path inside the checkout.
func Root(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), "..", ".."}, elements...)...)
}

// InstallCRD applies the CRDs as a user would.
func InstallCRD(ctx context.Context, c *cluster.Cluster) error {
	if out, err := c.Kubectl(ctx, "apply", "-f", Root("manifests", "crd.yaml")).CombinedOutput(); err != nil {
		return fmt.Errorf("applying the CRD: %w: %s", err, out)
	}
	return wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, Patience, true, func(ctx context.Context) (bool, error) {
		return c.Kubectl(ctx, "get", "quorumsets,quorumguards").Run() == nil, nil
	})
}

// Main runs a package's tests on a cluster that has the CRDs, the controller's roles and the plugin, after setUp.
func Main(m *testing.M, opts cluster.Options, setUp func(context.Context, *cluster.Cluster) error) {
	opts.APIServerArgs = append(opts.APIServerArgs, OwnerChecks)
	os.Exit(cluster.Main(opts, func(ctx context.Context, c *cluster.Cluster) int {
		err := errors.Join(InstallCRD(ctx, c), InstallRBAC(ctx, c), InstallPlugin(ctx, c))
		if err == nil {
			err = setUp(ctx, c)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
		return m.Run()
	}))
}

// Env is one test's namespace.
type Env struct {
	T         testing.TB
	Cluster   *cluster.Cluster
	Kube      kubernetes.Interface
	Sets      quoratev1alpha1.QuorumSetInterface
	Guards    quoratev1alpha1.QuorumGuardInterface
	Namespace string

	admission *installedAdmission
}

// New makes a namespace whose sets and pods are deleted when the test ends.
func New(t testing.TB, c *cluster.Cluster) *Env {
	t.Helper()
	e := &Env{T: t, Cluster: c, Kube: c.Client}
	namespace, err := e.Kube.CoreV1().Namespaces().Create(t.Context(),
		&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}, metav1.CreateOptions{})
	e.Must(err)
	e.Namespace = namespace.Name
	e.Sets = versioned.NewForConfigOrDie(c.Config).QuorateV1alpha1().QuorumSets(e.Namespace)
	e.Guards = versioned.NewForConfigOrDie(c.Config).QuorateV1alpha1().QuorumGuards(e.Namespace)
	e.Eventually("the default service account exists", func() error {
		_, err := e.Kube.CoreV1().ServiceAccounts(e.Namespace).Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
	t.Cleanup(e.cleanUp)
	return e
}

func (e *Env) cleanUp() {
	ctx := context.WithoutCancel(e.T.Context())
	if e.T.Failed() {
		for _, args := range [][]string{
			{"get", "qs,qg,sts,pods,pvc,pdb", "-o", "wide"},
			{"events"},
			{"logs", "-l", "statefulset.kubernetes.io/pod-name", "--prefix", "--all-containers", "--tail=25"},
		} {
			out, _ := e.Cluster.Kubectl(ctx, append(args, "-n", e.Namespace)...).CombinedOutput()
			e.T.Logf("kubectl %s\n%s", strings.Join(args, " "), out)
		}
	}
	e.Must(e.Sets.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	if err := e.Kube.CoreV1().Namespaces().Delete(ctx, e.Namespace, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
		e.Must(err)
	}
}

// Must ends the test on an error.
func (e *Env) Must(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}

// Eventually waits for check to return nil.
func (e *Env) Eventually(what string, check func() error) {
	e.T.Helper()
	var last error
	passes := func(context.Context) (bool, error) {
		last = check()
		return last == nil, nil
	}
	if err := wait.PollUntilContextTimeout(e.T.Context(), 100*time.Millisecond, Patience, true, passes); err != nil {
		e.T.Fatalf("gave up waiting until %s: %v", what, last)
	}
}

// Unless is an error with the given text unless ok holds.
func Unless(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// Read returns a file of the checkout.
func (e *Env) Read(elements ...string) string {
	e.T.Helper()
	data, err := os.ReadFile(Root(elements...))
	e.Must(err)
	return string(data)
}
