// Package recovery finds out what is left of a system that has lost its quorum or its data, and leads it back.
//
// A person starts each procedure, and the plugin carries it out with that person's rights. A ConfigMap records how
// far it has come, so the same command goes on from wherever it was cut off. No procedure deletes a volume. What
// differs between systems comes from their profiles and their drivers.
package recovery

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// Owner is a set or a guard.
type Owner interface {
	// Facts are fresh at each call.
	Facts(context.Context) (member.Facts, error)
	// Annotate sets an annotation on the set or the guard, or with nil removes it.
	Annotate(ctx context.Context, key string, value *string) error
	// NextPod is the pod that a member would get, and the claims that it would get if it had none.
	NextPod(facts member.Facts, name string) (*corev1.Pod, []*corev1.PersistentVolumeClaim, error)
	// Wake has whatever makes a member's pod look at that member again.
	Wake(ctx context.Context, name string) error
	// IsGuard is false for a QuorumSet.
	IsGuard() bool
}

// System is a set or a guard in a cluster.
type System struct {
	*live.Namespace
	Owner Owner
	Set   *v1alpha1.QuorumSet
	// Reference names it in a command.
	Reference     string
	ClusterDomain string
}

func (s *System) profile() system.Profile { return profiles.Of(s.Set.Spec.Profile) }

func (s *System) snapshot(ctx context.Context) (*member.Snapshot, error) {
	facts, err := s.Owner.Facts(ctx)
	if err != nil {
		return nil, err
	}
	facts.ClusterDomain = s.ClusterDomain
	return member.Take(facts), nil
}

// membership has the profile's optional driver if the set has none, since only the plugin would use that.
func (s *System) membership() *v1alpha1.MembershipSpec {
	own := profiles.Defaulted(s.Set).Spec.Membership
	if !own.HasDriver() {
		own = s.profile().Membership(s.profile().OptionalDriver)
	}
	return &own
}

var errNoDriver = errors.New("it has no driver, so its members cannot be asked")

func (s *System) driverConfig(ctx context.Context) (config driver.Config, err error) {
	config = driver.Config{Spec: s.membership(), Namespace: s.Name, Exec: prober.ExecThrough(s.Config, s.Kube)}
	if !config.Spec.HasDriver() {
		return config, errNoDriver
	}
	config.Access, _, err = prober.ReadAccess(ctx, s.Kube.CoreV1().Secrets(s.Name), config.Spec)
	return config, err
}

func (s *System) dialer() wire.Dialer { return prober.ForwardThrough(s.Config, s.Kube).In(s.Name) }

// call gives a driver's call its route and its time.
func (s *System) call(ctx context.Context, do func(context.Context, driver.Config) error) error {
	config, err := s.driverConfig(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(wire.With(ctx, wire.Route{Dial: s.dialer()}), prober.Timeout(config.Spec))
	defer cancel()
	return do(ctx, config)
}

// observation is the members, and what the driver sees of them.
type observation struct {
	*member.Snapshot
	probe.Result
}

func (s *System) observe(ctx context.Context) (o observation, err error) {
	if o.Snapshot, err = s.snapshot(ctx); err != nil {
		return o, err
	}
	config, err := s.driverConfig(ctx)
	if err != nil {
		return o, err
	}
	o.Result, err = probe.Live{Config: config, Members: o.Peers(), Dial: s.dialer()}.Run(ctx)
	return o, err
}

// seen is zero for a member that the driver was not given.
func (o observation) seen(name string) probe.Member {
	for _, m := range o.Result.Members {
		if m.Name == name {
			return m
		}
	}
	return probe.Member{}
}

// serving is the member through which the list of members is changed: the leader, or else any that is healthy.
// It may be nil.
func (o observation) serving(except string) (found *member.Member) {
	for _, m := range o.Snapshot.Members {
		seen := o.seen(m.Name)
		if m.Name != except && seen.Health == v1alpha1.Healthy && (found == nil || seen.Role == v1alpha1.RoleLeader) {
			found = m
		}
	}
	return found
}
