package etcddriver

import (
	"context"
	"errors"
	"fmt"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/version"
)

// etcd passes over a field of a request that it does not know, and answers as if it had obeyed.
var (
	// withLearners is the oldest that the driver supports.
	// Before it, a learner is added as a voter, and a status has no alarms.
	withLearners = version.MajorMinor(3, 4)
	// withLinearizableList is the first to ask a quorum before it lists the members.
	withLinearizableList = version.MajorMinor(3, 5)
)

// supported gives a version that does not parse the benefit of the doubt.
func supported(text string) error {
	if v, err := version.ParseGeneric(text); err == nil && v.LessThan(withLearners) {
		return fmt.Errorf("it runs etcd %s, and the driver needs %s or later; take out spec.membership.etcd until it is upgraded",
			v, withLearners)
	}
	return nil
}

// catchUp returns once the member has applied all that a quorum had committed. etcd checks
// the right to a key only after that, so a user who lacks it learns as much.
func catchUp(ctx context.Context, client *clientv3.Client, running string) error {
	if v, err := version.ParseGeneric(running); err == nil && v.AtLeast(withLinearizableList) {
		return nil // The list does that itself.
	}
	_, err := client.Get(ctx, "health", clientv3.WithCountOnly())
	if errors.Is(err, rpctypes.ErrUserEmpty) || errors.Is(err, rpctypes.ErrPermissionDenied) {
		return nil
	}
	return err
}
