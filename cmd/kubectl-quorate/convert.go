package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// profile is the value of --profile.
type profile string

func (p *profile) String() string { return string(*p) }
func (p *profile) Type() string   { return "name" }

func (p *profile) Set(value string) error {
	*p = profile(value)
	if value == convert.NoProfile {
		return nil
	}
	return convert.CheckProfile(value)
}

func (p *profile) addTo(cmd *cobra.Command, byDefault string) {
	cmd.Flags().Var(p, "profile", "the system that runs, such as etcd, or "+convert.NoProfile+"; default: "+byDefault)
	completeFlag(cmd, "profile", profiles.Names()...)
}

func (p *plugin) convertCommand() *cobra.Command {
	var files, only []string
	var system profile
	cmd := &cobra.Command{
		Use:   "convert [-f FILE]",
		Short: "Turn the StatefulSets in manifests into QuorumSets",
		Long: "Prints the same stream, with its other documents and its comments. A budget that selects the members is dropped.\n" +
			"Quorate's own fields come from a StatefulSet's annotation quorate.dev/spec, which is YAML, or else from --profile.\n" +
			"With neither, a system that is recognised gets its profile, and any other spares one member at a time.\n" +
			"With no -f it reads standard input.",
		Example: `  kubectl quorate convert -f etcd.yaml --profile etcd > quorumset.yaml

  # The second command keeps an upgrade with no post-renderer from deleting the set
  helm install db ./chart --post-renderer kubectl-quorate --post-renderer-args convert
  kubectl quorate adopt statefulset/db`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if len(files) == 0 {
				files = []string{"-"}
			}
			stream, err := p.read(files...)
			if err != nil {
				return err
			}
			notes, err := convert.Stream(stream, string(system), only...)
			if err != nil {
				return err
			}
			for _, note := range notes {
				fmt.Fprintln(p.ErrOut, printers.EscapeTerminal(note))
			}
			return stream.Write(p.Out)
		},
	}
	addFilesFlag(cmd, &files)
	system.addTo(cmd, "the one that is recognised")
	cmd.Flags().StringSliceVar(&only, "only", nil, "the names of the StatefulSets to convert; default: all")
	return cmd
}
