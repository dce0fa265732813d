package install

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
)

//go:embed check.yaml
var guardedStatefulSet string

const statefulSetController = "system:serviceaccount:kube-system:statefulset-controller"

// check guards a StatefulSet of its own until that is seen to be protected, and then deletes both.
func (k kubectl) check(ctx context.Context) error {
	if _, err := k.run(ctx, guardedStatefulSet, "apply", "-f", "-"); err != nil {
		return err
	}
	err := poll(ctx, k.guarded)
	if err == nil {
		err = poll(ctx, k.held)
	}
	_, deleteErr := k.run(ctx, guardedStatefulSet,
		"delete", "--cascade=foreground", "--timeout", patience.String(), "-f", "-")
	return errors.Join(err, deleteErr)
}

// guarded goes by the controller's own dry runs, which pass through the policy and the webhook.
func (k kubectl) guarded(ctx context.Context) error {
	const condition = `.status.conditions[?(@.type=="DisruptionsGuarded")]`
	const format = "jsonpath={" + condition + ".status}: {" + condition + ".message}"
	said, err := k.run(ctx, "", "get", "quorumguard/install-check", "-o", format)
	if err == nil && !strings.HasPrefix(said, "True") {
		return fmt.Errorf("a new guard's condition DisruptionsGuarded is %q", said)
	}
	return err
}

func (k kubectl) held(ctx context.Context) error {
	_, err := k.run(ctx, "", "delete", "pod/install-check-0", "--dry-run=server", "--as", statefulSetController)
	switch {
	case err == nil:
		return errors.New("the StatefulSet controller may delete a guarded pod")
	case strings.Contains(err.Error(), "ValidatingAdmissionPolicy"):
		return nil
	}
	return err
}
