package audit

import (
	"fmt"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// usualCopies is the most copies of a piece of data that these systems keep by default.
const usualCopies = 3

const fewCopies = "Unless its data has more than the usual two or three copies, " +
	"two members down at once can take some of it out of service."

// holdsShards reports whether a member has only some of its system's data, whether or not it also votes.
func (p *pod) holdsShards() bool {
	id := p.set.system
	return id.Replication == system.Shards || (id.Replication == system.Majority && id.Sharded)
}

// shardHolders lists the members that hold shards, in all the system's roles: Kafka's controllers may be brokers too.
// It is empty for a role that holds none.
func (g *group) shardHolders() (holders []*pod) {
	if !slices.ContainsFunc(g.members, (*pod).holdsShards) {
		return nil
	}
	for _, role := range g.roles {
		holders = append(holders, where(role.members, (*pod).holdsShards)...)
	}
	return holders
}

// budgetLosesShards is for budgets that keep a quorum,
// and still let go two members that may have copies of the same data.
func budgetLosesShards(g *group) *Finding {
	holders := g.shardHolders()
	budgets := budgetsOf(holders)
	isOperators := func(b *budget) bool { return isOperated(b) && b.guardName() == "" }
	if len(holders) == 0 || slices.ContainsFunc(budgets, isOperators) {
		return nil
	}
	isElsewhere := func(p *pod) bool { return p.set.guard != g.guard }
	if (g.judged() || g.underGuardsBudget()) && !slices.ContainsFunc(holders, isElsewhere) {
		return guardLosesShards(g, holders)
	}
	// Members with no budget have a finding of their own.
	evictable := g.evictable(where(holders, func(p *pod) bool { return len(p.budgets) > 0 }), (*budget).atRest)
	if evictable < 2 || len(g.budgets) == 0 {
		return nil
	}
	// The fix is one guard over all the roles.
	fix := newGroup(g.cluster, g.namespace, g.whole()).guardFully()
	return &Finding{Severity: Medium, Fix: fix, Message: fmt.Sprintf(
		"Under %s, drains may evict %d of the %d members that hold data at once. %s",
		budgetNames(budgets), evictable, len(holders), fewCopies)}
}

// guardLosesShards is for a guard that only counts votes.
// A driver, or a policy that goes by domains, knows where the copies are.
func guardLosesShards(g *group, holders []*pod) *Finding {
	if g.guard == nil || len(holders) <= usualCopies {
		return nil
	}
	spare := g.namespace.sparedBy(g.guard)
	spec := profiles.Defaulted(g.guard.AsSet()).Spec
	if spare < 2 || spec.Membership.HasDriver() || spec.Disruption.Policy != v1alpha1.PolicyQuorum {
		return nil
	}
	if g.evictable(holders, (*budget).atRest) < 2 {
		return nil
	}
	return &Finding{
		Severity: Medium,
		Message: fmt.Sprintf("QuorumGuard %s lets %d of the %d members go at once. %s",
			g.guard.Name, spare, len(holders), fewCopies),
		Fix: g.Patch("quorumguard", g.guard.Name, "merge", `{"spec":{"disruption":{"policy":"OneAtATime"}}}`),
	}
}
