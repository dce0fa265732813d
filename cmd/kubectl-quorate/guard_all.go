package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// systemsAtOnce bounds the port-forwards and the watches of guard --all.
const systemsAtOnce = 16

// guardList is a List, as kubectl prints and applies it.
type guardList struct {
	APIVersion string           `json:"apiVersion"`
	Kind       string           `json:"kind"`
	Items      []runtime.Object `json:"items"`
}

func (p *plugin) guardAll(ctx context.Context, s *guardScope) error {
	notes := view.To(p.prose(s.output))
	wanted, skipped := s.everySystem()
	if err := p.warnOfUnread(s); err != nil {
		return err
	}
	wanted, chooseErr := forEachGuard(ctx, wanted, func(ctx context.Context, g *guarding) error { return g.choose(ctx) })
	s.checkBudgets(wanted...)
	var rows []view.GuardRow
	for _, g := range wanted {
		rows = append(rows, g.row(g.goesBy()))
	}
	rows = append(rows, skipped...)
	if len(rows) > 0 {
		notes.Guards(rows)
	} else if chooseErr == nil {
		notes.Say("No StatefulSet here runs a system that Quorate recognises. " +
			"To guard another, name it: kubectl quorate guard statefulset/NAME")
	}
	for _, g := range wanted {
		adviseOn(notes, g)
	}
	var makeErr error
	if !s.dryRun && len(wanted) > 0 {
		question := fmt.Sprintf("\nMake the guards that are not skipped, %d in all?", len(wanted))
		if err := p.ask(ctx, *s.yes, question); err != nil {
			return errors.Join(chooseErr, err)
		}
		wanted, makeErr = p.makeGuards(ctx, notes, wanted)
	}
	list := guardList{APIVersion: "v1", Kind: "List", Items: []runtime.Object{}}
	for _, g := range wanted {
		list.Items = append(list.Items, g.printable())
	}
	return errors.Join(show(p, s.output, list, func() {}), chooseErr, makeErr)
}

// makeGuards returns those that it has made.
func (p *plugin) makeGuards(ctx context.Context, notes view.View, wanted []*guarding) ([]*guarding, error) {
	probed := sets.New[*guarding]()
	for _, g := range wanted {
		if g.seen != nil {
			probed.Insert(g)
		}
	}
	made, err := forEachGuard(ctx, wanted, func(ctx context.Context, g *guarding) error {
		if err := g.store(ctx); err != nil {
			return err
		}
		return g.await(ctx)
	})
	for _, g := range made {
		p.reportGuard(notes, g)
		if probed.Has(g) && g.seen == nil {
			notes.LeftToChange(g.adviceOnDriver())
		}
	}
	return made, err
}

func adviseOn(notes view.View, g *guarding) {
	advice := g.advice()
	uses := proposal.Uses(g.guard)
	if uses == "" && len(advice) == 0 {
		return
	}
	notes.Heading(g.title())
	notes.Say(uses)
	if len(advice) > 0 {
		notes.LeftToChange(advice)
	}
}

// forEachGuard returns the systems for which the work has succeeded. One that fails holds up no other.
func forEachGuard(
	ctx context.Context, all []*guarding, work func(context.Context, *guarding) error,
) (done []*guarding, _ error) {
	errs := make([]error, len(all))
	var workers errgroup.Group
	workers.SetLimit(systemsAtOnce)
	for i, g := range all {
		workers.Go(func() error {
			errs[i] = work(ctx, g)
			return nil
		})
	}
	_ = workers.Wait() // Each has its own error.
	for i, g := range all {
		if errs[i] == nil {
			done = append(done, g)
		} else {
			errs[i] = fmt.Errorf("QuorumGuard %s: %w", g.title(), errs[i])
		}
	}
	return done, errors.Join(errs...)
}

// everySystem lists the recognised systems that keep some state, apart from those that get no guard.
func (s *guardScope) everySystem() (wanted []*guarding, skipped []view.GuardRow) {
	guards := s.guardsByStatefulSet()
	taken := sets.New[cache.ObjectName]()
	for _, guard := range s.inventory.Guards {
		taken.Insert(cache.MetaObjectToName(guard))
	}
	for _, workloads := range audit.Systems(s.inventory) {
		replication := workloads[0].Identity.Replication
		if replication == system.Unknown || replication == system.Stateless {
			continue
		}
		g := s.guardingOf(workloads, nil)
		// The words that several names begin with may be the name of another system.
		if taken.Has(cache.NewObjectName(g.Namespace(), g.name)) || (len(workloads) > 1 && s.hasOther(g)) {
			g.name = g.StatefulSets()[0]
		}
		name := cache.NewObjectName(g.Namespace(), g.name)
		why := whyGuarded(workloads, guards)
		switch {
		case why != "":
		case g.Size() < 2:
			why = "it has no second member to protect"
		case taken.Has(name):
			why = "another guard has this name; name the StatefulSet, and give --name"
		default:
			taken.Insert(name)
			wanted = append(wanted, g)
			continue
		}
		row := g.row(why)
		row.Skipped = true
		skipped = append(skipped, row)
	}
	return wanted, skipped
}

// hasOther reports whether a StatefulSet outside the system has the guard's name.
func (s *guardScope) hasOther(g *guarding) bool {
	return !slices.Contains(g.StatefulSets(), g.name) &&
		slices.ContainsFunc(s.inventory.StatefulSets, func(set *appsv1.StatefulSet) bool {
			return set.Namespace == g.Namespace() && set.Name == g.name
		})
}

// whyGuarded names the guard that has some of a system, or is "".
func whyGuarded(workloads []systems.Workload, guards map[cache.ObjectName]*v1alpha1.QuorumGuard) string {
	var guard *v1alpha1.QuorumGuard
	var outside []string
	for _, w := range workloads {
		if own := guards[cache.MetaObjectToName(w.Set)]; own != nil {
			guard = own
		} else {
			outside = append(outside, w.Set.Name)
		}
	}
	switch {
	case guard == nil:
		return ""
	case len(outside) == 0:
		return "QuorumGuard " + guard.Name + " has it"
	}
	return fmt.Sprintf("QuorumGuard %s has it but for %s; to take that in, guard statefulset/%s",
		guard.Name, strings.Join(outside, ","), guard.StatefulSetNames()[0])
}

func (g *guarding) row(outcome string) view.GuardRow {
	what := g.System().String()
	if len(g.Workloads) > 1 {
		what = g.System().Name
	}
	return view.GuardRow{
		Name:         g.title(),
		System:       what,
		StatefulSets: strings.Join(g.StatefulSets(), ","),
		Members:      g.Size(),
		Outcome:      outcome,
	}
}
