package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/rotation"
	"quorate.dev/quorate/pkg/controller/reconcile/preflight"
)

type planOptions struct {
	files   []string
	from    string
	domains []string
	checks  bool
	output  format
}

// planned is the preview of one set.
type planned struct {
	Name string `json:"name"`
	preview.Preview
	// Refused has the reasons for which Kubernetes will refuse objects of the files.
	// The rest of the plan leaves those out.
	Refused []string `json:"refused,omitempty"`
}

func (p *plugin) planCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "plan -f FILE [--from OLD]",
		Short: "Show what applying a file would do to each member",
		Long: "Lists each changed field with its mode, and each member's action in order. It writes nothing.\n" +
			"The file may have QuorumSets, QuorumGuards, StatefulSets that a guard covers, " +
			"or ConfigMaps and Secrets that their members use.\n" +
			"Exits with 1 if Kubernetes would refuse an edit.\n" +
			"As data, one set gives an object and several give a list.",
		Example: `  # Against the running set
  kubectl quorate plan -f etcd.yaml

  # A chart's upgrade, under a guard
  helm template vault ./vault -f values.yaml | kubectl quorate plan -f -
  # With no cluster
  git show main:etcd.yaml | kubectl quorate plan -f etcd.yaml --from - --domains a,b,c -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.plan(cmd.Context(), o) },
	}
	addFilesFlag(cmd, &o.files)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cmd.Flags().StringVar(&o.from, "from", "",
		"a file with the sets or StatefulSets as they were, taken as settled; no cluster is used")
	cmd.Flags().StringSliceVar(&o.domains, "domains", nil, "the failure domains to assume where nodes cannot be seen")
	cmd.Flags().BoolVar(&o.checks, "checks", true,
		"make the controller's checks before a restart, which take the right to create pods in a dry run")
	o.output.addTo(cmd)
	return cmd
}

func (p *plugin) plan(ctx context.Context, o planOptions) error {
	e, err := p.readEdit(o)
	if err != nil {
		return err
	}
	err = e.addGuards(ctx)
	if err == nil {
		err = e.addReaders(ctx)
	}
	if len(e.candidates) == 0 {
		err = errors.Join(noCandidate(e.stream, o.files), err)
	}
	if err != nil {
		return err
	}
	var plans []planned
	var errs []error
	for _, c := range e.candidates {
		var cluster *preview.Cluster
		if c.resource != nil {
			if cluster, err = c.resource.preview(ctx, e, &c); err != nil {
				return err
			}
		}
		for _, err := range c.errs {
			errs = append(errs, fmt.Errorf("%s: %w", c, err))
		}
		if len(c.errs) == 0 {
			plan, err := e.play(ctx, &c, cluster)
			if err != nil {
				return err
			}
			plans = append(plans, plan)
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	draw := func() {
		for _, plan := range plans {
			view.To(p.Out).Plan(plan.Name, plan.Preview, plan.Refused...)
		}
	}
	if len(plans) == 1 {
		err = show(p, o.output, plans[0], draw)
	} else {
		err = show(p, o.output, plans, draw)
	}
	if err == nil && slices.ContainsFunc(plans, func(plan planned) bool { return len(plan.Refused) > 0 }) {
		return errReported
	}
	return err
}

// play runs a candidate's preview, and adds the edits that the controller never gets to see.
func (e *edit) play(ctx context.Context, c *candidate, cluster *preview.Cluster) (planned, error) {
	cluster.Now = time.Now() // A window goes by it.
	if err := e.followOrder(ctx, cluster); err != nil {
		return planned{}, err
	}
	specs := podSpecsOf(c.resource, slices.Concat(c.admission.old, c.admission.accepted))
	configs, err := e.followConfig(ctx, cluster, refsOf(c.resource, specs))
	if err != nil {
		return planned{}, err
	}
	plan := planned{Name: cluster.Set.Name, Preview: cluster.Run()}
	plan.Warnings = append(plan.Warnings, c.admission.doubts...)
	for _, r := range c.admission.refusals {
		plan.refuse(r)
	}
	for _, change := range configs {
		plan.showConfig(change, specs)
	}
	return plan, nil
}

func domainsOr(given []string, set *v1alpha1.QuorumSet) []string {
	if len(given) == 0 {
		for _, m := range set.Status.Members {
			given = append(given, m.Domain)
		}
	}
	return given
}

func (p *plugin) previewLive(
	ctx context.Context, n *live.Namespace, set *v1alpha1.QuorumSet, o planOptions,
) (*preview.Cluster, error) {
	facts, err := n.SetFacts(ctx, set)
	if err != nil {
		return nil, err
	}
	cluster := preview.New(facts)
	return cluster, p.likeLive(ctx, n, cluster, o)
}

// likeLive gives a preview the live cluster's abilities and checks.
func (p *plugin) likeLive(ctx context.Context, n *live.Namespace, cluster *preview.Cluster, o planOptions) error {
	if cluster.Nodes == nil {
		p.warn("you may not list nodes, so every node is taken to suit")
		cluster.AssumedDomains = domainsOr(o.domains, cluster.Set)
		cluster.Set.Spec.Rotation.AwaitNode = new(false)
	}
	core, err := n.Kube.Discovery().ServerResourcesForGroupVersion("v1")
	if err != nil {
		return fmt.Errorf("asking whether the cluster resizes pods: %w", err)
	}
	cluster.CannotResize = !slices.ContainsFunc(core.APIResources, func(r metav1.APIResource) bool {
		return r.Name == "pods/resize"
	})
	if o.checks {
		cluster.Check = func(trial member.Trial) *member.Wait {
			objection, _ := preflight.Check(ctx, n.Kube, trial)
			return objection
		}
	}
	return nil
}

// followOrder tells a preview of the sets that it waits for.
func (e *edit) followOrder(ctx context.Context, cluster *preview.Cluster) error {
	set := cluster.Set
	// With no cluster, a set that neither file has may well exist.
	find := func(name string) *v1alpha1.QuorumSet {
		return cmp.Or(setIn(e.baselines, name, set), &v1alpha1.QuorumSet{ObjectMeta: metav1.ObjectMeta{Name: name}})
	}
	if e.from == "" {
		n, err := e.connectTo(set.Namespace)
		if err != nil {
			return err
		}
		unknown := find
		find = func(name string) *v1alpha1.QuorumSet {
			if other, err := n.SetOrGuard(ctx, name); err == nil {
				return other
			}
			return unknown(name)
		}
	}
	order := rotation.AwaitOthers(set, func(name string) *v1alpha1.QuorumSet {
		return cmp.Or(setIn(e.stream, name, set), find(name))
	})
	if order.Is(member.ForOrder) {
		e.warn(order.Message)
		cluster.Others = order
	}
	return nil
}

// setIn is the set or the guard of a name, or nil if the stream has none that decodes.
func setIn(stream *manifest.Stream, name string, beside metav1.Object) *v1alpha1.QuorumSet {
	for _, object := range stream.Named(beside.GetNamespace(), name) {
		if c, _ := candidateOf(object); c.resource != nil {
			return c.resource.AsSet()
		}
	}
	return nil
}
