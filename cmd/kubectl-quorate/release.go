package main

import (
	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/handover"
)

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
