package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/handover"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
)

// prepare lists the steps of a handover.
type prepare func(ctx context.Context, n *live.Namespace, name string) (*handover.Procedure, error)

// asProcedure makes a command show the steps of a handover, ask, and take them.
func (p *plugin) asProcedure(cmd *cobra.Command, kinds []string, prepare prepare, outcome string) *cobra.Command {
	var yes consent
	var output format
	yes.addTo(cmd)
	output.addTo(cmd)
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
			for i, step := range procedure.Steps {
				fmt.Fprintf(p.Out, "%d. %s\n", i+1, step.Title)
			}
		})
		if p.warn(procedure.Notes...); err != nil || *dryRun {
			return err
		}
		if err := p.ask(cmd.Context(), yes, "No pod restarts. Go ahead?"); err != nil {
			return err
		}
		if err := follow(cmd.Context(), procedure, *timeout); err != nil || output != "" {
			return err
		}
		_, err = fmt.Fprintf(p.Out, outcome+"\n", name)
		return err
	}
	return cmd
}

func follow(ctx context.Context, procedure *handover.Procedure, timeout time.Duration) error {
	for i, step := range procedure.Steps {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		err := step.Run(ctx)
		if cancel(); err != nil {
			return fmt.Errorf("step %d: %w\nThe pods are still running. Run the same command again to go on from here", i+1, err)
		}
	}
	return nil
}
