package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/util/retry"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
)

// revisionEntry is one revision in a set's history.
type revisionEntry struct {
	Number  int64           `json:"revision"`
	Name    string          `json:"name"`
	Created metav1.Time     `json:"created"`
	Cause   string          `json:"changeCause,omitempty"`
	Members []string        `json:"members"`
	Inputs  revision.Inputs `json:"inputs"`
}

func (p *plugin) historyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history NAME",
		Short: "List a set's revisions",
		Example: `  kubectl quorate history etcd
  kubectl quorate history etcd --revision 2`,
	}
	var output format
	output.addTo(cmd)
	number := cmd.Flags().Int64("revision", 0, "show all of this revision")
	return p.onTarget(cmd, byName, readingRevisions, func(ctx context.Context, t *target) error {
		entries, err := p.history(ctx, t)
		if err != nil {
			return err
		} else if *number == 0 {
			return show(p, output, entries, func() { p.printHistory(entries) })
		}
		found, err := numbered(entries, *number)
		if err != nil {
			return err
		}
		return show(p, cmp.Or(output, "yaml"), found, nil)
	})
}

// history lists the revisions, oldest first.
func (p *plugin) history(ctx context.Context, t *target) ([]revisionEntry, error) {
	stored, err := t.Revisions(ctx, t.set.Name)
	entries := []revisionEntry{}
	for _, object := range stored {
		rev, err := revision.Decode(object)
		if err != nil {
			p.warn(err.Error())
			continue
		}
		e := revisionEntry{
			Number:  object.Revision,
			Name:    object.Name,
			Created: object.CreationTimestamp,
			Cause:   object.Annotations[revision.AnnotationChangeCause],
			Members: []string{},
			Inputs:  rev.Inputs,
		}
		for _, m := range t.set.Status.Members {
			if m.Revision == object.Name {
				e.Members = append(e.Members, m.Name)
			}
		}
		entries = append(entries, e)
	}
	return entries, err
}

func numbered(entries []revisionEntry, number int64) (revisionEntry, error) {
	i := slices.IndexFunc(entries, func(e revisionEntry) bool { return e.Number == number })
	if i < 0 {
		return revisionEntry{}, fmt.Errorf("there is no revision %d; kubectl quorate history lists those that are kept", number)
	}
	return entries[i], nil
}

func (p *plugin) printHistory(entries []revisionEntry) {
	table := printers.GetNewTabWriter(p.Out)
	defer table.Flush()
	fmt.Fprintln(table, "REVISION\tNAME\tMEMBERS\tIMAGE\tAGE\tCHANGE-CAUSE")
	for _, e := range entries {
		image := e.Inputs.Template.Spec.Containers[v1alpha1.MainContainer(&e.Inputs.Template)].Image
		fmt.Fprintf(table, "%d\t%s\t%d\t%s\t%s\t%s\n", e.Number, e.Name, len(e.Members), printers.EscapeTerminal(image),
			duration.HumanDuration(time.Since(e.Created.Time)),
			printers.EscapeTerminal(strings.Join(strings.Fields(e.Cause), " ")))
	}
}

func (p *plugin) undoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "undo NAME",
		Short: "Go back to an earlier revision",
		Long: "Restores the template, placement, settings and resource policy. Members that never left that revision are not restarted.\n" +
			"An old binary may not be able to read data that a newer one has written.",
		Example: `  kubectl quorate undo etcd --dry-run
  kubectl quorate undo etcd --to-revision 2`,
	}
	number := cmd.Flags().Int64("to-revision", 0,
		"the revision to go to; default: the latest whose pods differ from the present spec's")
	dryRun := cmd.Flags().Bool("dry-run", false, "only show what would happen")
	return p.onTarget(cmd, byName, readingRevisions, func(ctx context.Context, t *target) error {
		return p.undo(ctx, t, *number, *dryRun)
	})
}

func (p *plugin) undo(ctx context.Context, t *target, number int64, dryRun bool) error {
	entries, err := p.history(ctx, t)
	if err != nil {
		return err
	}
	to, err := numbered(entries, number)
	if number == 0 {
		to, err = previous(t.set, entries)
	}
	if err != nil {
		return err
	}
	set := to.restoredOn(t.set)
	base, err := t.Baseline(ctx, t.set)
	if err != nil {
		return err
	}
	if errs := validation.ValidateChange(set, base); len(errs) > 0 {
		return fmt.Errorf("%s cannot go back to revision %d: %w", set.Name, to.Number, errs.ToAggregate())
	}
	if dryRun {
		cluster, err := p.previewLive(ctx, t.Namespace, set, planOptions{})
		if err == nil {
			view.To(p.Out).Plan(set.Name, cluster.Run())
		}
		return err
	}
	if err := t.changeTo(ctx, set); err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.Out, "%s is going back to revision %d.\n", set.Name, to.Number)
	return err
}

// restoredOn leaves the restart annotation alone, since its old value would restart every member.
func (e revisionEntry) restoredOn(set *v1alpha1.QuorumSet) *v1alpha1.QuorumSet {
	set = set.DeepCopy()
	spec := &set.Spec
	own := set.Spec.Placement
	old := e.Inputs
	spec.Template = old.Template
	spec.Placement = old.Placement
	spec.Settings = old.Settings
	spec.ResourcePolicy = old.ResourcePolicy
	spec.Placement.ScaleIn = own.ScaleIn
	spec.Placement.Rebalance = own.Rebalance
	return set
}

// previous passes over revisions that make the same pods, as a restart or an adoption leaves them.
func previous(set *v1alpha1.QuorumSet, entries []revisionEntry) (revisionEntry, error) {
	if len(entries) > 0 && len(validation.Validate(set)) > 0 {
		return entries[len(entries)-1], nil // An invalid spec got no revision.
	}
	// One member in each domain is enough to show whether the pods differ.
	sample := set.DeepCopy()
	sample.Spec.Replicas = new(int32(max(1, len(set.Spec.Placement.Domains))))
	sample.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{}
	sample.Status = v1alpha1.QuorumSetStatus{}
	for _, e := range slices.Backward(entries) {
		cluster, err := setowner.Preview(sample, e.restoredOn(sample), nil)
		if err != nil || len(cluster.Plan().Changes) > 0 {
			return e, err
		}
	}
	return revisionEntry{}, errors.New("there is no earlier revision that differs from the present one")
}

// changeTo patches the set, unless its spec has been changed meanwhile.
func (t *target) changeTo(ctx context.Context, wanted *v1alpha1.QuorumSet) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now, err := t.Sets().Get(ctx, t.set.Name, metav1.GetOptions{})
		if err != nil {
			return err
		} else if now.UID != t.set.UID || now.Generation != t.set.Generation {
			return errors.New("the set has been changed meanwhile")
		}
		unchanged := live.Metadata{"resourceVersion": now.ResourceVersion}
		_, err = live.PatchSpec(ctx, t.Sets(), now.Name, unchanged, now.Spec, wanted.Spec)
		return err
	})
}
