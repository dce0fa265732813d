package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/recovery"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/controller/core/member"
)

func (p *plugin) diagnoseCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diagnose NAME",
		Short: "Show each member's cluster, position and data, the last backups, and the way back",
		Long:  "It only reads, through a port-forward with your own rights, and needs no quorum and no controller.",
		Example: `  kubectl quorate diagnose vault
  kubectl quorate diagnose vault -o json`,
	}
	var output format
	output.addTo(cmd)
	clusterDomain := addClusterDomainFlag(cmd)
	return p.onTarget(cmd, byName, looking, func(ctx context.Context, t *target) error {
		d, err := t.system(*clusterDomain).Diagnose(ctx)
		if err != nil {
			return err
		}
		return show(p, output, d, func() { view.To(p.Out).Diagnosis(t.Name+"/"+t.set.Name, d, time.Now()) })
	})
}

func addClusterDomainFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("cluster-domain", member.DefaultClusterDomain, "the end of the cluster's DNS names")
}

func (p *plugin) recoverCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "recover NAME [--from MEMBER | --undo]",
		Short: "Make a new cluster from one survivor, once a majority has lost its data",
		Long: recovery.MayLoseWrites + "\n" +
			"It shows its steps and asks, keeps every old volume, and can be run again after an interruption.",
		Example: `  kubectl quorate recover vault --dry-run
  kubectl quorate recover vault --from vault-2`,
	}
	from := cmd.Flags().String("from", "",
		"the survivor; default: the most advanced, if every member that may have data can be asked")
	return p.withUndo(cmd, func(ctx context.Context, s *recovery.System) (*recovery.Procedure, error) {
		return s.Recover(ctx, *from)
	})
}

func (p *plugin) restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore NAME (--from CLAIM:PATH | --undo)",
		Short: "Restore a backup in place, under the same names and onto new claims",
		Long: "All that was written since the backup is lost. kubectl quorate diagnose lists the backups.\n" +
			"It shows its steps and asks, keeps every old volume, and can be run again after an interruption.",
		Example: `  kubectl quorate restore etcd --from etcd-backup:etcd-3.db
  kubectl quorate restore etcd --undo`,
	}
	from := cmd.Flags().String("from", "", "the claim that has the backup, and the file's path within that claim")
	return p.withUndo(cmd, func(ctx context.Context, s *recovery.System) (*recovery.Procedure, error) {
		if _, _, err := recovery.ParseBackup(*from); err != nil {
			return nil, unreadableError{fmt.Errorf("--from: %w", err)}
		}
		return s.Restore(ctx, *from)
	})
}

// prepareRecovery checks that a procedure is safe, and lists its steps.
type prepareRecovery func(context.Context, *recovery.System) (*recovery.Procedure, error)

// withUndo completes a command that has the flag --from.
func (p *plugin) withUndo(cmd *cobra.Command, prepare prepareRecovery) *cobra.Command {
	undo := cmd.Flags().Bool("undo", false, "go back to the volumes that the last recovery or restore set aside")
	options := addRecoveryFlags(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if *undo && cmd.Flags().Changed("from") {
			return unreadableError{errors.New("--undo does not go with --from")}
		}
		return nil
	}
	return p.onTarget(cmd, byName, looking, func(ctx context.Context, t *target) error {
		if *undo {
			prepare = func(ctx context.Context, s *recovery.System) (*recovery.Procedure, error) { return s.Undo(ctx) }
		}
		return p.runRecovery(ctx, t, options, prepare)
	})
}

type recoveryOptions struct {
	yes, dryRun   *bool
	timeout       *time.Duration
	clusterDomain *string
}

func addRecoveryFlags(cmd *cobra.Command) recoveryOptions {
	return recoveryOptions{
		yes:           addYesFlag(cmd),
		dryRun:        cmd.Flags().Bool("dry-run", false, "only show what would happen"),
		timeout:       cmd.Flags().Duration("timeout", 30*time.Minute, "how long to wait for any one step"),
		clusterDomain: addClusterDomainFlag(cmd),
	}
}

// runRecovery shows the steps of a procedure, asks, and takes them.
func (p *plugin) runRecovery(ctx context.Context, t *target, o recoveryOptions, prepare prepareRecovery) error {
	procedure, err := prepare(ctx, t.system(*o.clusterDomain))
	if err != nil {
		return err
	}
	out := view.To(p.Out)
	out.Procedure(procedure)
	if *o.dryRun {
		return nil
	}
	if err := p.ask(ctx, *o.yes, "Go ahead?"); err != nil {
		return err
	}
	if err := procedure.Run(ctx, *o.timeout, func(step int) { out.Step(procedure, step) }); err != nil {
		return err
	}
	out.Aftermath(procedure)
	return nil
}
