package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func (p *plugin) versionCommand() *cobra.Command {
	var output format
	cmd := &cobra.Command{
		Use:     "version",
		Short:   "Show the plugin's version",
		Example: "  kubectl quorate version -o json",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			v := struct {
				Version  string `json:"version"`
				API      string `json:"api"`
				Go       string `json:"go"`
				Platform string `json:"platform"`
			}{"unknown", v1alpha1.SchemeGroupVersion.String(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			if info, ok := debug.ReadBuildInfo(); ok {
				v.Version = info.Main.Version
			}
			return show(p, output, v, func() { fmt.Fprintf(p.Out, "kubectl-quorate %s for %s (%s, %s)\n", v.Version, v.API, v.Go, v.Platform) })
		},
	}
	output.addTo(cmd)
	return cmd
}
