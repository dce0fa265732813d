package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
)

type auditOptions struct {
	files         []string
	allNamespaces bool
	node, zone    string
	output        format
}

func (p *plugin) auditCommand() *cobra.Command {
	var o auditOptions
	cmd := &cobra.Command{
		Use:   "audit [-A | -f FILE] [--drain NODE | --lose-zone ZONE]",
		Short: "Find what would take StatefulSets down, with nothing installed",
		Long: "Says what a drain, a rollout or the loss of a node or a zone would do to each StatefulSet, " +
			"and how to prevent it. It only reads.\n" +
			"Exits with 1 on a finding of severity high, or, with --drain or --lose-zone, " +
			"if a system would lose quorum or the drain would block.\n" +
			"Exits with 2 if it could not do its job, as when a file cannot be read or the cluster cannot be reached.",
		Example: `  kubectl quorate audit -A

  # Check a chart before it is installed
  helm template vault hashicorp/vault | kubectl quorate audit -f -

  # Ask before maintenance
  kubectl quorate audit --drain node-7`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := p.audit(cmd, o)
			if err == nil || errors.Is(err, errReported) {
				return err
			}
			// A pipeline must be able to tell a finding from an audit that did not take place.
			return unreadable(err)
		},
	}
	addFilesFlag(cmd, &o.files)
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false,
		"audit every namespace; the default for --drain and --lose-zone, unless -n is given")
	cmd.Flags().StringVar(&o.node, "drain", "", "say what a drain of this node would do now")
	cmd.Flags().StringVar(&o.zone, "lose-zone", "", "say what the loss of this zone would do now")
	o.output.addTo(cmd)
	return cmd
}

func (p *plugin) audit(cmd *cobra.Command, o auditOptions) error {
	if err := o.check(cmd); err != nil {
		return err
	}
	if len(o.files) > 0 {
		return p.auditFiles(o)
	}
	return p.auditCluster(cmd.Context(), o)
}

// check refuses an empty name, since an unset variable in a script would otherwise ask another question.
func (o *auditOptions) check(cmd *cobra.Command) (err error) {
	o.node, err = nameOf(o.node, []string{"no", "node", "nodes"})
	drain := cmd.Flags().Changed("drain")
	lose := cmd.Flags().Changed("lose-zone")
	switch {
	case drain && lose:
		return errors.New("give only one of --drain and --lose-zone")
	case err == nil && drain && o.node == "":
		return errors.New("--drain needs the name of a node")
	case lose && o.zone == "":
		return errors.New("--lose-zone needs the name of a zone")
	}
	return err
}

func (p *plugin) auditFiles(o auditOptions) error {
	files, err := p.load(o.files...)
	if err != nil {
		return err
	}
	objects := files.Objects()
	scope := "in " + strings.Join(o.files, ", ")
	errs := files.Errors
	if len(objects) == 0 && len(errs) == 0 { // This is what a failed helm template leaves in a pipe.
		errs = append(errs, errors.New("there is no Kubernetes object "+scope))
	}
	if len(objects) == 0 {
		return errors.Join(errs...)
	}
	namespace := p.namespaceFor(objects)
	alternatives, err := manifest.Alternatives(objects, namespace)
	if err != nil {
		return err
	}
	_, repeats := manifest.Applied(objects, namespace)
	warnings := describeRepeats(repeats)
	if len(alternatives) > 1 {
		warnings = append(warnings,
			"some StatefulSet has several definitions, so each is judged with the objects that lie beside it")
	}
	var inventories []*audit.Inventory
	for _, alternative := range alternatives {
		found := audit.FromObjects(alternative, namespace)
		inventories = append(inventories, &found.Inventory)
		warnings = append(warnings, found.Warnings...)
		errs = append(errs, found.Errors...)
	}
	p.warn(distinct(warnings, strings.Clone)...)
	err = p.reportOn(inventories, scope, o)
	if len(errs) == 0 {
		return err
	}
	// What was left out may be the worst, so a pipeline must not pass.
	if errors.Is(err, errReported) {
		err = nil
	}
	return errors.Join(append(distinct(errs, error.Error), err)...)
}

// distinct keeps the first of the items that have the same text.
func distinct[T any](items []T, text func(T) string) (kept []T) {
	seen := sets.New[string]()
	for _, item := range items {
		if !seen.Has(text(item)) {
			seen.Insert(text(item))
			kept = append(kept, item)
		}
	}
	return kept
}

func (p *plugin) auditCluster(ctx context.Context, o auditOptions) error {
	n, err := p.connect()
	if err != nil {
		return err
	}
	namespace := n.Name
	scope := "in namespace " + n.Name + "; -A looks in all"
	// A drain or a zone's loss reaches every namespace, so an answer for one alone could be a false all-clear.
	forecasts := o.node != "" || o.zone != ""
	if o.allNamespaces || (forecasts && *p.flags.Namespace == "") {
		namespace, scope = metav1.NamespaceAll, "in any namespace"
	}
	in, err := live.Inventory(ctx, n.Kube, n.Quorate, namespace)
	if apierrors.IsForbidden(err) && namespace == metav1.NamespaceAll {
		return fmt.Errorf("%w; audit one namespace with -n", err)
	} else if err != nil {
		return err
	}
	return p.reportOn([]*audit.Inventory{in}, scope, o)
}

// namespaceFor is where objects that name no namespace would go. Charts often name
// the release's on some objects only, so one that the files agree on counts.
func (p *plugin) namespaceFor(objects []*manifest.Object) string {
	named := sets.New[string]()
	for _, object := range objects {
		named.Insert(object.GetNamespace())
	}
	named.Delete("")
	if named.Len() == 1 {
		return cmp.Or(*p.flags.Namespace, named.UnsortedList()[0])
	}
	current, _, _ := p.flags.ToRawKubeConfigLoader().Namespace() // Files need no kubeconfig.
	return cmp.Or(*p.flags.Namespace, current, metav1.NamespaceDefault)
}

// reportOn judges each of some alternatives on its own, and reports on them together.
func (p *plugin) reportOn(alternatives []*audit.Inventory, scope string, o auditOptions) error {
	var reports []audit.Report
	var notes []string
	for _, in := range alternatives {
		report, err := o.judge(in)
		if err != nil && in.FromFiles && in.Unseen != (audit.Unseen{}) {
			const wayOut = "leave out -f, or add the output of kubectl get nodes,pods,poddisruptionbudgets -A -o yaml"
			err = fmt.Errorf("%w; %s", err, wayOut)
		}
		if err != nil {
			return err
		}
		unread, err := in.Unread.Notes()
		if err != nil {
			return err
		}
		if len(report) > 0 {
			notes = slices.Concat(notes, in.Unseen.Notes(), unread)
		}
		reports = append(reports, report)
	}
	p.warn(distinct(notes, strings.Clone)...)
	report := audit.Merge(reports)
	err := show(p, o.output, report.Entries(), func() {
		switch {
		case len(report) == 0:
			fmt.Fprintf(p.Out, "There is no StatefulSet %s.\n", scope)
		case o.node != "":
			view.To(p.Out).Forecast("A drain of "+o.node, report)
		case o.zone != "":
			view.To(p.Out).Forecast("The loss of "+o.zone, report)
		default:
			view.To(p.Out).Audit(report)
		}
	})
	if err == nil && report.Failed() {
		return errReported
	}
	return err
}

func (o *auditOptions) judge(in *audit.Inventory) (audit.Report, error) {
	switch {
	case o.node != "":
		return audit.Drain(in, o.node)
	case o.zone != "":
		return audit.LoseZone(in, o.zone)
	}
	return audit.Run(in), nil
}
