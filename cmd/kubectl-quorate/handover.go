package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/handover"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
)

func (p *plugin) adoptCommand() *cobra.Command {
	var system profile
	cmd := &cobra.Command{
		Use:   "adopt statefulset/NAME",
		Short: "Take over a live StatefulSet, with no restart",
		Long: "Shows its steps and asks. The pods have a budget throughout, and it can be run again after an interruption.\n" +
			"If a QuorumSet of the same name exists, that is used; otherwise the StatefulSet is converted.",
		Example: `  kubectl quorate adopt statefulset/etcd --profile etcd --dry-run
  kubectl quorate adopt statefulset/etcd --profile etcd --yes`,
		ValidArgsFunction: p.completeStatefulSets,
	}
	system.addTo(cmd, "the one that is recognised")
	return p.asProcedure(cmd, statefulSetKinds, func(ctx context.Context, n *live.Namespace, name string) (*handover.Procedure, error) {
		guard, err := n.GuardOf(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("looking for a QuorumGuard over StatefulSet %s: %w", name, err)
		}
		// The guard would take the set's budget for a competing one, and the set would not get its name.
		if guard != nil {
			return nil, fmt.Errorf("QuorumGuard %s covers StatefulSet %s; delete the guard first, but only once it has settled, "+
				"or Kubernetes goes on with what the guard holds", guard.Name, name)
		}
		return handover.Adopt(ctx, n, name, string(system))
	}, "QuorumSet %s has the pods.")
}

func (p *plugin) releaseCommand() *cobra.Command {
	return p.asProcedure(&cobra.Command{
		Use:   "release NAME",
		Short: "Hand a set's pods back to a StatefulSet, with no restart",
		Long:  "Shows its steps and asks. It needs no running controller, and can be run again after an interruption.",
		Example: `  kubectl quorate release etcd --dry-run -o yaml > statefulset.yaml
  kubectl quorate release etcd`,
		ValidArgsFunction: p.complete(setName),
	}, setKinds, handover.Release, "StatefulSet %s has the pods.")
}

// prepare lists what remains of a handover.
type prepare func(ctx context.Context, n *live.Namespace, name string) (*handover.Procedure, error)

// asProcedure makes a command show the steps of a handover, ask, and take them.
func (p *plugin) asProcedure(cmd *cobra.Command, kinds []string, prepare prepare, outcome string) *cobra.Command {
	var output format
	output.addTo(cmd)
	yes := addYesFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only show the steps, or with -o the object that would have the pods")
	timeout := cmd.Flags().Duration("timeout", 2*time.Minute, "how long to wait for any one step")
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := nameOf(args[0], kinds)
		if err != nil {
			return err
		}
		n, err := p.connect()
		if err != nil {
			return err
		}
		procedure, err := prepare(cmd.Context(), n, name)
		if err != nil {
			return err
		}
		err = show(p, output, procedure.Result, func() {
			for i, operation := range procedure.Operations {
				fmt.Fprintf(p.Out, "%d. %s\n", i+1, operation.Title)
			}
		})
		p.warn(procedure.Notes...)
		if err != nil || *dryRun {
			return err
		}
		if err := p.ask(cmd.Context(), *yes, "No pod restarts. Go ahead?"); err != nil {
			return err
		}
		if err := procedure.Run(cmd.Context(), *timeout); err != nil || output != "" {
			return err
		}
		_, err = fmt.Fprintf(p.Out, outcome+"\n", name)
		return err
	}
	return cmd
}
