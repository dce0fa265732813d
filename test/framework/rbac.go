package framework

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"k8s.io/client-go/rest"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/controller"
)

// SystemNamespace is where the install puts the controller.
const SystemNamespace = "quorate-system"

// OwnerChecks has the API server ask for further rights before an object gets an owner, as on OpenShift.
const OwnerChecks = "--enable-admission-plugins=OwnerReferencesPermissionEnforcement"

var runsSomething = regexp.MustCompile(
	`(?m)^kind: (Deployment|PodDisruptionBudget|Service|ValidatingWebhookConfiguration|ValidatingAdmissionPolicyBinding)$`)

// InstallRBAC applies all of the install that the controller's rights depend on,
// and the policy, which does nothing until it is bound.
func InstallRBAC(ctx context.Context, c *cluster.Cluster) error {
	install, err := os.ReadFile(Root("manifests", "install.yaml"))
	if err != nil {
		return err
	}
	documents := slices.DeleteFunc(strings.Split(string(install), "\n---\n"), runsSomething.MatchString)
	apply := c.Kubectl(ctx, "apply", "-f", "-")
	apply.Stdin = strings.NewReader(strings.Join(documents, "\n---\n"))
	if out, err := apply.CombinedOutput(); err != nil {
		return fmt.Errorf("applying the controller's roles: %w: %s", err, out)
	}
	return nil
}

// AsController has the rights that the install gives the controller, and no others.
func (e *Env) AsController() *rest.Config {
	config := rest.CopyConfig(e.Cluster.Config)
	config.Impersonate.UserName = "system:serviceaccount:" + SystemNamespace + ":" + controller.Name
	return config
}
