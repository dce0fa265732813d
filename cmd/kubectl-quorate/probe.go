package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/pkg/controller/system/recipe"
)

type probeOptions struct {
	files                   []string
	recipe, replies, record string
	clusterDomain           *string
	output                  format
	down                    []string
	action, member          string
}

// showProbe prints what a driver has seen, even if it then failed,
// and judges it by the policy of the set, which may be nil.
func (p *plugin) showProbe(r probe.Result, err error, set *v1alpha1.QuorumSet, output format) error {
	if r.Members != nil {
		err = errors.Join(err, show(p, output, r, func() { view.To(p.Out).Probe(r) }))
	}
	if err != nil {
		return err
	}
	if why := r.NoQuorum(quorumPolicy(set)); why != "" {
		return errors.New(why)
	}
	actionFails := r.Action != nil && r.Action.Failure != ""
	if r.Refusal != "" || actionFails || slices.ContainsFunc(r.Members, func(m probe.Member) bool { return m.Failed }) {
		return errReported
	}
	return nil
}

// quorumPolicy is the policy by which a probe is judged. It is "" for no set, and
// for a system that is known to vote, whatever its set lets go at once.
func quorumPolicy(set *v1alpha1.QuorumSet) v1alpha1.Policy {
	if set == nil || profiles.Of(set.Spec.Profile).Votes {
		return ""
	}
	return profiles.Defaulted(set).Spec.Disruption.Policy
}

func (p *plugin) probeCommand() *cobra.Command {
	var o probeOptions
	cmd := &cobra.Command{
		Use:   "probe (NAME | --replies DIR) [-f SET] [--recipe FILE]",
		Short: "Show what a driver sees, live or from recorded replies",
		Long: "Asks the members through a port-forward or an exec, with your own rights, and changes nothing.\n" +
			"Exits with 1 if the driver sees no quorum, is refused, or gets no answer that fits from a running member.\n" +
			"Exits with 2 if the input cannot be read.",
		Example: `  kubectl quorate probe vault

  # Try the driver of a set that you have yet to apply, on the pods that run now
  kubectl quorate probe vault -f vault.yaml --record replies

  # Work on a recipe with no cluster
  kubectl quorate probe --recipe recipe.yaml --replies replies

  # See what it makes of a member that is down, and what it would send to remove that member
  kubectl quorate probe --recipe recipe.yaml --replies replies --down db-2 --action leave --member db-2`,
		Args: func(_ *cobra.Command, args []string) error {
			named := len(args) == 1
			replays := o.replies != ""
			if len(args) > 1 || named == replays || (replays && o.record != "") {
				return errors.New("give either the name of one set, or --replies, which does not go with --record")
			}
			if !replays && (len(o.down) > 0 || o.action != "") {
				return errors.New("--down and --action are played on recorded replies; give --replies")
			}
			if o.member != "" && o.action == "" {
				return errors.New("--member goes with --action")
			}
			return nil
		},
		ValidArgsFunction: p.complete(setName),
		RunE: func(cmd *cobra.Command, args []string) error {
			if o.replies != "" {
				return p.replay(cmd.Context(), o)
			}
			return p.probeLive(cmd.Context(), args[0], o)
		},
	}
	addFilesFlag(cmd, &o.files)
	cmd.Flags().StringVar(&o.recipe, "recipe", "",
		"a file with a recipe, or the name of a built-in one, to use in place of the set's driver")
	cmd.Flags().StringVar(&o.replies, "replies", "", "a folder of recorded replies, to use in place of a cluster")
	cmd.Flags().StringVar(&o.record, "record", "", "a new folder in which to save the replies, with credentials left out")
	cmd.Flags().StringSliceVar(&o.down, "down", nil, "with --replies, a member to play as not running")
	cmd.Flags().StringVar(&o.action, "action", "",
		"with --replies, one of the recipe's actions, whose requests are shown and not sent")
	cmd.Flags().StringVar(&o.member, "member", "",
		"the member that the action is for, or for handOff the successor; default: the last that does not lead")
	o.clusterDomain = addClusterDomainFlag(cmd)
	o.output.addTo(cmd)
	return cmd
}

// given is the set or the guard in the files: the only one, or the one of that name. It is nil if there are no files.
func (p *plugin) given(files []string, name string) (resource, *v1alpha1.QuorumSet, error) {
	if len(files) == 0 {
		return nil, nil, nil
	}
	stream, err := p.read(files...)
	if err != nil {
		return nil, nil, err
	}
	found := candidatesIn(stream)
	if len(found) == 0 {
		return nil, nil, noCandidate(stream, files)
	} else if len(found) > 1 {
		found = slices.DeleteFunc(found, func(c candidate) bool { return c.GetName() != name })
	}
	if len(found) != 1 {
		return nil, nil, unreadableError{
			errors.New("the files have several sets; give one, or one with the name that you probe"),
		}
	}
	if err := found[0].check(); err != nil {
		return nil, nil, unreadableError{fmt.Errorf("%s is not valid: %w", found[0], err)}
	}
	return found[0].resource, found[0].resource.AsSet(), nil
}

// driverOf is the membership of a set, which may be nil, with the recipe of the flag in place of its driver.
func driverOf(set *v1alpha1.QuorumSet, recipeName string) (spec *v1alpha1.MembershipSpec, err error) {
	var own v1alpha1.MembershipSpec
	if set != nil {
		own = profiles.Defaulted(set).Spec.Membership
		spec = &own
	}
	if recipeName == "" {
		return spec, nil
	}
	chosen, err := readRecipe(recipeName)
	if err != nil {
		return nil, unreadableError{err}
	}
	chosen.Access = own.Access()
	if own.Recipe != nil {
		chosen.Port = own.Recipe.Port
	}
	return &v1alpha1.MembershipSpec{Recipe: chosen}, nil
}

func (p *plugin) replay(ctx context.Context, o probeOptions) error {
	_, set, err := p.given(o.files, "")
	if err != nil {
		return err
	}
	spec, err := driverOf(set, o.recipe)
	if err != nil {
		return err
	}
	run := probe.Replay{Dir: o.replies, Spec: spec, Down: o.down, Action: recipe.Action(o.action), Member: o.member}
	result, err := run.Run(ctx)
	if err != nil {
		err = unreadableError{fmt.Errorf("replaying %s: %w", o.replies, err)}
	}
	return p.showProbe(result, err, set, o.output)
}

func (p *plugin) probeLive(ctx context.Context, argument string, o probeOptions) error {
	name, err := nameOf(argument, slices.Concat(setKinds, guardKinds, statefulSetKinds))
	if err != nil {
		return err
	}
	file, set, err := p.given(o.files, name)
	if err != nil {
		return err
	}
	n, err := p.namespaceOf(cmp.Or(set, &v1alpha1.QuorumSet{}))
	if err != nil {
		return err
	}
	facts, err := factsToProbe(ctx, n, name, file)
	if err != nil {
		return err
	}
	facts.ClusterDomain = *o.clusterDomain
	run := probe.Live{
		Members: member.Take(facts).Asked(),
		Dial:    prober.ForwardThrough(n.Config, n.Kube).In(n.Name),
		Record:  o.record,
	}
	if len(run.Members) == 0 {
		return fmt.Errorf("%s has no members in namespace %s", name, n.Name)
	}
	run.Namespace = n.Name
	run.Exec = prober.ExecThrough(n.Config, n.Kube)
	set = cmp.Or(set, facts.Set)
	if run.Spec, err = driverOf(set, o.recipe); err != nil {
		return err
	}
	if run.Access, _, err = prober.ReadAccess(ctx, n.Kube.CoreV1().Secrets(n.Name), run.Spec); err != nil {
		return err
	}
	result, err := run.Run(ctx)
	return p.showProbe(result, err, set, o.output)
}

// factsToProbe finds the members of the resource in the file, or with no file those of the set or the guard of a name.
func factsToProbe(ctx context.Context, n *live.Namespace, name string, file resource) (none member.Facts, _ error) {
	if file != nil {
		return file.factsToProbe(ctx, n, name)
	}
	if set, err := n.GetSet(ctx, name); err != nil {
		return none, err
	} else if set != nil {
		return n.SetFacts(ctx, set)
	}
	if guard, err := n.GetGuard(ctx, name); err != nil {
		return none, err
	} else if guard != nil {
		return n.GuardFacts(ctx, guard)
	}
	return none, fmt.Errorf("there is no QuorumSet %s in namespace %s, and no QuorumGuard; "+
		"to probe the pods of a StatefulSet, give with -f what kubectl quorate guard --dry-run -o yaml prints", name, n.Name)
}

// readRecipe reads the value of --recipe: the name of a built-in recipe, or a file.
func readRecipe(name string) (*v1alpha1.RecipeDriver, error) {
	if slices.Contains(recipe.Builtins(), name) {
		return &v1alpha1.RecipeDriver{Name: name}, nil
	}
	text, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; give a file, or one of the built-in recipes %q", err, recipe.Builtins())
	} else if err != nil {
		return nil, err
	}
	if text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if _, faults := recipe.Compile(text, field.NewPath("recipe")); len(faults) > 0 {
		return nil, fmt.Errorf("%s does not compile:\n%w", name, errors.Join(faults.ToAggregate().Errors()...))
	}
	inline, err := recipe.ToJSON(text)
	return &v1alpha1.RecipeDriver{Inline: &runtime.RawExtension{Raw: inline}}, err
}
