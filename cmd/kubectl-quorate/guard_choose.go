package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// guarding is the work on one system's guard: it is chosen, stored, and awaited.
type guarding struct {
	*guardScope
	*proposal.Proposal
	name string
	// n is nil for files.
	n *live.Namespace
	// existing is nil if the system has no guard yet.
	existing *v1alpha1.QuorumGuard
	// drivers are those to probe.
	drivers []v1alpha1.MembershipSpec

	guard *v1alpha1.QuorumGuard
	facts member.Facts
	// seen is what a probe has shown through the guard's driver, or nil.
	seen *probe.Result
	// blind may say why a probe saw nothing.
	blind string
	// reported is nil until the guard has a status.
	reported *target
}

// unknownSystem is the disruption that earlier releases of this command gave a guard with no
// profile. It would override a profile's, so it goes when the guard is given one.
var unknownSystem = v1alpha1.DisruptionSpec{Policy: v1alpha1.PolicyOneAtATime, WhenNoneSpare: v1alpha1.NoneSpareAllow}

// choose works out the guard, and makes nothing. It may run beside that of other systems.
func (g *guarding) choose(ctx context.Context) (err error) {
	current := g.currentDriver()
	if g.recipe != nil {
		g.Follow(g.recipe, current)
		g.drivers = g.Drivers()
	}
	if g.n != nil {
		if g.facts, err = g.n.GuardFacts(ctx, g.with(cmp.Or(current, g.Found()))); err != nil {
			return err
		}
		g.facts.ClusterDomain = g.clusterDomain
	}
	setUpByUser := current != nil &&
		(current.Access() != v1alpha1.Access{} || systems.DriverProfile(current) != g.Profile)
	var driver *v1alpha1.MembershipSpec
	switch {
	case g.recipe == nil && setUpByUser:
		// The current driver stays.
	case g.n == nil:
		driver = g.Foreseen()
	default:
		driver = g.probeDrivers(ctx)
	}
	if g.recipe != nil && g.forcesDriver() {
		driver = cmp.Or(driver, g.Found())
	}
	// A probe that fails today is no reason to take away a driver that a guard has.
	driver = cmp.Or(driver, current)
	if g.forcesDriver() {
		driver = cmp.Or(driver, g.Found())
		if driver == nil {
			return unreadableError{errors.New("--driver and --managed need a profile that has a driver, such as --profile etcd; " +
				"for any other system, write a recipe, and give it with --recipe")}
		}
	}
	g.guard = g.with(driver)
	return validation.ValidateGuard(g.guard).ToAggregate()
}

// currentDriver is the one that the existing guard has and keeps, with its defaults. It is nil if there is none.
func (g *guarding) currentDriver() *v1alpha1.MembershipSpec {
	if g.existing == nil {
		return nil
	}
	own := g.existing.Spec
	driver := profiles.Of(own.Profile).Membership(own.Membership)
	if !driver.HasDriver() || (!own.Membership.HasDriver() && own.Profile != g.Profile) {
		return nil
	}
	driver.Mode = ""
	driver.Route = ""
	return &driver
}

// with is the guard that has a driver, or for nil the one that goes by readiness.
// Of an existing guard it keeps all the rest.
func (g *guarding) with(driver *v1alpha1.MembershipSpec) *v1alpha1.QuorumGuard {
	guard := g.Guard(g.name, driver)
	if g.existing != nil {
		wanted, own := guard.Spec, g.existing.Spec
		guard = g.existing.DeepCopy()
		spec := &guard.Spec
		spec.Profile = wanted.Profile
		if !slices.Equal(g.StatefulSets(), guard.StatefulSetNames()) {
			spec.StatefulSets = wanted.StatefulSets
		}
		// What the user has said of a StatefulSet holds for as long as the guard has it.
		withoutData := sets.New(own.WithoutData...).Insert(wanted.WithoutData...)
		spec.WithoutData = sets.List(withoutData.Intersection(sets.New(guard.StatefulSetNames()...)))
		current := g.currentDriver()
		if current == nil || !proposal.SameDriver(*current, *driver) || own.Profile != wanted.Profile {
			spec.Membership = wanted.Membership
			spec.Membership.Route = own.Membership.Route
			if own.Membership.Mode != v1alpha1.MembershipReadiness {
				spec.Membership.Mode = cmp.Or(wanted.Membership.Mode, own.Membership.Mode)
			}
		}
		if own.Profile == "" && wanted.Profile != "" && own.Disruption == unknownSystem {
			spec.Disruption = wanted.Disruption
		}
	}
	if g.managed {
		guard.Spec.Membership.Mode = v1alpha1.MembershipManaged
	}
	return guard
}

func (g *guarding) goesBy() string {
	if proposal.Driven(g.guard) {
		return "its driver"
	}
	return "readiness"
}

// title is the guard's name, with its namespace where there may be several.
func (g *guarding) title() string {
	if g.all && !g.unplaced {
		return g.Namespace() + "/" + g.name
	}
	return g.name
}

func (g *guarding) printable() runtime.Object {
	guard := g.guard.DeepCopy()
	if g.unplaced {
		guard.Namespace = ""
	}
	return quorumGuard{guard}.printable()
}
