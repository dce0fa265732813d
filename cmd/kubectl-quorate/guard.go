package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

type guardOptions struct {
	name, clusterDomain string
	system              profile
	recipeName          string
	// recipe is what recipeName names, or nil.
	recipe                  *v1alpha1.RecipeDriver
	files                   []string
	all, allNamespaces      bool
	driver, managed, dryRun bool
	yes                     *bool
	output                  format
}

func (p *plugin) guardCommand() *cobra.Command {
	var o guardOptions
	cmd := &cobra.Command{
		Use:   "guard (statefulset/NAME... | --all [-A]) [-f FILE --dry-run]",
		Short: "Protect StatefulSets as they are, with no restart",
		Long: "Makes a QuorumGuard for a system. It recognises the system, " +
			"takes in its other StatefulSets, and finds its ports and Secrets.\n" +
			"It turns the driver on only if a probe sees the members, and says what is guarded and what is not.\n" +
			"It changes no StatefulSet, and no budget of yours. To undo it, delete the guard.",
		Example: `  kubectl quorate guard statefulset/vault

  # A system that Quorate does not know, by a recipe that several guards can share
  kubectl quorate guard statefulset/weed --recipe seaweedfs.yaml

  # Every system that Quorate recognises, in every namespace
  kubectl quorate guard --all -A

  # A chart's guards, as manifests to commit, with no cluster
  helm template db bitnami/mongodb -f values.yaml | kubectl quorate guard --all -f - --dry-run -o yaml`,
		Args:              func(_ *cobra.Command, args []string) error { return o.check(args) },
		ValidArgsFunction: p.completeStatefulSets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.recipeName != "" {
				var err error
				if o.recipe, err = readRecipe(o.recipeName); err != nil {
					return unreadableError{err}
				}
			}
			s, err := p.guardScope(cmd.Context(), o)
			if err != nil {
				return err
			}
			if o.all {
				return p.guardAll(cmd.Context(), s)
			}
			return p.guardNamed(cmd.Context(), s, args)
		},
	}
	o.system.addTo(cmd, "the guard's own, or else the one that fits")
	o.output.addTo(cmd)
	o.yes = addYesFlag(cmd)
	addFilesFlag(cmd, &o.files)
	flags := cmd.Flags()
	flags.BoolVar(&o.all, "all", false, "guard every recognised system that has no guard yet")
	flags.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "with --all, look in every namespace")
	flags.StringVar(&o.name, "name", "",
		"the guard's name; default: the StatefulSet's, or the words that several begin with")
	flags.StringVar(&o.recipeName, "recipe", "",
		"a file with a recipe, or the name of a built-in one, to use as the guard's driver")
	flags.BoolVar(&o.driver, "driver", false, "turn the driver on even if a probe does not see the members")
	flags.BoolVar(&o.managed, "managed", false,
		"take a member that is scaled away off the system's own list before its pod goes; implies --driver")
	flags.BoolVar(&o.dryRun, "dry-run", false, "make nothing; with -o, print the guard, or with --all a List")
	flags.StringVar(&o.clusterDomain, "cluster-domain", member.DefaultClusterDomain, "the end of the cluster's DNS names")
	return cmd
}

func (o *guardOptions) check(args []string) error {
	switch {
	case o.all == (len(args) > 0):
		return errors.New("give either the StatefulSets of one system, or --all")
	case o.allNamespaces && !o.all:
		return errors.New("--all-namespaces goes with --all")
	case o.all && (o.name != "" || o.system != "" || o.recipeName != "" || o.forcesDriver()):
		return errors.New("--name, --profile, --recipe, --driver and --managed are for one system; name its StatefulSet in place of --all")
	case len(o.files) > 0 && !o.dryRun:
		return errors.New("-f needs --dry-run, since files cannot be probed; add -o yaml, and apply what it prints")
	}
	return nil
}

func (o *guardOptions) forcesDriver() bool { return o.driver || o.managed }

func (p *plugin) guardNamed(ctx context.Context, s *guardScope, args []string) (err error) {
	names := make([]string, len(args))
	for i, argument := range args {
		if names[i], err = nameOf(argument, statefulSetKinds); err != nil {
			return err
		}
	}
	g, err := s.named(names)
	if err != nil {
		return err
	}
	if err := p.warnOfUnread(s); err != nil {
		return err
	}
	if err := g.choose(ctx); err != nil {
		return err
	}
	s.checkBudgets(g)
	if !s.dryRun {
		if err := g.store(ctx); err != nil {
			return err
		}
		if err := g.await(ctx); err != nil {
			return err
		}
	}
	err = show(p, s.output, g.printable(), func() {})
	notes := view.To(p.prose(s.output))
	p.reportGuard(notes, g)
	if name := g.System().Name; name != "" {
		notes.Say(fmt.Sprintf("It is for %s, in StatefulSet %s, and goes by %s. %s",
			name, member.List(g.StatefulSets()), g.goesBy(), proposal.Uses(g.guard)))
	}
	if advice := g.advice(); len(advice) > 0 {
		notes.LeftToChange(advice)
	} else if s.dryRun || (g.reported != nil && !view.Unguarded(g.reported.set)) {
		notes.Say("Nothing is left to change.")
	}
	return err
}

// warnOfUnread names the configuration that the guards had to be worked out without.
// It fails if a read did, for any cause but rights.
func (p *plugin) warnOfUnread(s *guardScope) error {
	notes, err := s.inventory.Unread.Notes()
	p.warn(notes...)
	return err
}

// reportGuard says what has become of a guard.
func (p *plugin) reportGuard(notes view.View, g *guarding) {
	switch {
	case g.dryRun:
		notes.Say("QuorumGuard " + g.title() + " would be made. Only its status can show what is guarded.")
	case g.reported == nil:
		p.warn("the guard has no status yet, and protects nothing until it has; check that Quorate is running")
		notes.Say("QuorumGuard " + g.title() + " is made.")
	default:
		set := g.reported.set
		if view.StateOf(set) != view.Settled {
			p.warn(view.Progress(set))
		}
		notes.Say(fmt.Sprintf("QuorumGuard %s covers %d members, of which %d are healthy and %d can be spared.",
			g.title(), len(set.Status.Members), set.Status.AvailableReplicas, set.Status.DisruptionsAllowed))
		notes.Protection(set, g.reported.resource.guarded())
	}
}
