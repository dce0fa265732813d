package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
)

// verdict is what validate finds of one set.
type verdict struct {
	Name     string   `json:"name"`
	Source   string   `json:"source"`
	Errors   []string `json:"errors"`
	Warnings []string `json:"warnings"`
}

func (p *plugin) validateCommand() *cobra.Command {
	var o planOptions
	cmd := &cobra.Command{
		Use:   "validate -f FILE [--from OLD]",
		Short: "Check manifests, with no cluster",
		Long: "Lists every error with its field path, and then the warnings.\n" +
			"Exits with 0 if the sets and guards are valid, 1 if one is not, and 2 if the input cannot be read.",
		Example: `  kubectl quorate validate -f etcd.yaml

  # Also check that the running set may change in this way
  kubectl get qs etcd -o yaml | kubectl quorate validate -f etcd.yaml --from -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return p.validate(cmd.Context(), o) },
	}
	addFilesFlag(cmd, &o.files)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	cmd.Flags().StringVar(&o.from, "from", "", "a file with the sets, guards and StatefulSets as they were before")
	o.output.addTo(cmd)
	return cmd
}

func (p *plugin) validate(ctx context.Context, o planOptions) (failure error) {
	e, err := p.readEdit(o)
	if err == nil && o.from != "" {
		err = e.addGuards(ctx)
	}
	if err != nil {
		return err
	} else if len(e.candidates) == 0 {
		return noCandidate(e.stream, o.files)
	}
	var verdicts []verdict
	for _, c := range e.candidates {
		v := verdict{Name: c.GetName(), Source: c.String(), Errors: []string{}, Warnings: []string{}}
		if c.resource != nil {
			warnings, err := c.resource.review(e, &c)
			if err != nil {
				return err
			}
			v.Warnings = append(v.Warnings, warnings...)
		}
		for _, err := range c.errs {
			v.Errors = append(v.Errors, err.Error())
			failure = errReported
		}
		verdicts = append(verdicts, v)
	}
	return cmp.Or(show(p, o.output, verdicts, func() { p.printVerdicts(verdicts) }), failure)
}

func (p *plugin) printVerdicts(verdicts []verdict) {
	for _, v := range verdicts {
		state := "valid"
		if len(v.Errors) > 0 {
			state = "not valid"
		}
		fmt.Fprintf(p.Out, "%s is %s\n", printers.EscapeTerminal(v.Source), state)
		for _, text := range v.Errors {
			fmt.Fprintln(p.Out, "  error:", printers.EscapeTerminal(text))
		}
		for _, text := range v.Warnings {
			fmt.Fprintln(p.Out, "  warning:", printers.EscapeTerminal(text))
		}
	}
}
