package main

import (
	"slices"
	"strings"

	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

// advice lists what the user has to do about a guard, and what would make it better.
func (g *guarding) advice() []shell.Advice {
	advice := slices.Concat(g.earlierEdit(), g.blockedDrains(), g.adviceOnDriver())
	return append(advice, g.Advice(g.guard)...)
}

// earlierEdit is for the members that an edit has left on an old revision.
// Making a guard restarts nothing, so a new one leaves them alone.
func (g *guarding) earlierEdit() []shell.Advice {
	if g.n == nil || g.existing != nil {
		return nil
	}
	behind := member.Take(g.facts).Where(func(m *member.Member) bool {
		set := guardowner.Of(g.facts).SetOf(m.Name)
		return m.Live() && m.Outdated() && set.OffLimits() == nil && set.OnDelete()
	})
	if len(behind) == 0 {
		return nil
	}
	return []shell.Advice{{
		Text: "An earlier edit has yet to reach " + member.Names(behind) +
			". The guard holds it until you let it roll that out.",
		Command: shell.Namespace(g.Namespace()).Quorate("resume", "qg/"+g.name),
	}}
}

// checkBudgets looks at other people's budgets as if the chosen guards were made.
// They stay as they are unless they let no drain through.
func (s *guardScope) checkBudgets(chosen ...*guarding) {
	in := *s.inventory
	in.Guards = nil
	in.FromFiles = false
	for _, g := range chosen {
		in.Guards = append(in.Guards, g.guard)
	}
	s.blocked = audit.BlockedDrains(&in)
}

func (g *guarding) blockedDrains() (advice []shell.Advice) {
	for _, w := range g.Workloads {
		for _, finding := range g.blocked[cache.MetaObjectToName(w.Set)] {
			advice = append(advice, shell.Advice{Text: finding.Message, Command: finding.Fix})
		}
	}
	return advice
}

// adviceOnDriver says why the driver is off or blind, or else what it has seen that blocks drains.
func (g *guarding) adviceOnDriver() []shell.Advice {
	if g.seen != nil {
		return g.adviceOnView()
	}
	// The controller may get through where the user's port-forward does not.
	r := g.reported
	settled := r != nil && view.StateOf(r.set) == view.Settled
	if settled && proposal.Driven(g.guard) && driverRefusal(r.set) == "" {
		return nil
	}
	var sentences []string
	if g.blind != "" {
		sentences = append(sentences, "The driver does not see the members: "+g.blind+".")
	}
	if !proposal.Driven(g.guard) || g.blind != "" || g.existing == nil {
		sentences = append(sentences, g.Lacking())
	}
	if g.n == nil && g.Connection.NotRun && !proposal.Driven(g.guard) {
		text := "The driver has not been run against a real server, and files cannot be probed, so the guard goes by readiness. " +
			g.Lacking() + " Once the pods run, this command turns the driver on if a probe finds nothing wrong."
		return []shell.Advice{{Text: strings.ReplaceAll(text, "  ", " "), Command: g.Command()}}
	}
	text := strings.TrimSpace(strings.Join(sentences, " "))
	switch {
	case text == "":
		return nil
	case proposal.Driven(g.guard):
		return []shell.Advice{{Text: text + " It is on all the same, and a driver that reaches no member blocks drains."}}
	default:
		return []shell.Advice{{
			Text: text + " So the guard goes by readiness, and does not know who leads or who has caught up. " +
				"Mend that and run this command, or replace spec.membership yourself. " +
				"With --driver, it turns the driver on whatever a probe sees.",
			Command: g.Command(g.flags()...),
		}}
	}
}

// flags are those with which the command chooses the same driver again.
func (g *guarding) flags() (flags []string) {
	if g.Profile != "" {
		flags = append(flags, "--profile", g.Profile)
	}
	if g.recipeName != "" {
		flags = append(flags, "--recipe", g.recipeName)
	}
	return flags
}

func (g *guarding) adviceOnView() (advice []shell.Advice) {
	members := member.Take(g.facts)
	var outsiders []string
	whole := g.seen.Hold == ""
	for _, m := range g.seen.Members {
		whole = whole && m.Health == v1alpha1.Healthy
		if m.Vote == probe.Voter && !members.Any(func(own *member.Member) bool { return own.Name == m.Name }) {
			outsiders = append(outsiders, m.Name)
		}
	}
	if len(outsiders) > 0 {
		advice = append(advice, shell.Advice{Text: "The system also counts " + member.List(outsiders) + " among its voters. " +
			"The guard takes such a voter to be down, " +
			"until you add its StatefulSet to spec.statefulSets, or remove a former member from the system."})
	}
	allows := g.guard.Spec.Disruption.WhenNoneSpare == v1alpha1.NoneSpareAllow
	sparesNone := g.seen.Spare != nil && *g.seen.Spare <= 0
	if whole && sparesNone && !allows {
		allow := v1alpha1.DisruptionSpec{WhenNoneSpare: v1alpha1.NoneSpareAllow}
		advice = append(advice, shell.Advice{
			Text: "Every member is healthy, and yet the system can spare none, as when some data has only one copy. " +
				"So drains of their nodes wait. Give that data more copies, or accept that it is out of service during a drain:",
			Command: proposal.Patch(g.guard, v1alpha1.QuorumGuardSpec{Disruption: allow}),
		})
	}
	return advice
}
