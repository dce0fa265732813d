package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/yaml"
)

// format is the value of -o. It is empty for text.
type format string

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "json|yaml" }

func (f *format) Set(value string) error {
	if value != "json" && value != "yaml" {
		return errors.New("use json or yaml")
	}
	*f = format(value)
	return nil
}

func (f *format) addTo(cmd *cobra.Command) {
	cmd.Flags().VarP(f, "output", "o", "print data instead of text")
	completeFlag(cmd, "output", "json", "yaml")
}

func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, complete))
}

// show prints a value as data, or else has text describe it.
func show[T any](p *plugin, f format, value T, text func()) error {
	if f == "" {
		text()
		return nil
	}
	data, err := json.MarshalIndent(value, "", "  ")
	data = append(data, '\n')
	if err == nil && f == "yaml" {
		data, err = yaml.JSONToYAML(data)
	}
	if err == nil {
		_, err = p.Out.Write(data)
	}
	return err
}

func (p *plugin) warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(p.ErrOut, "Warning:", printers.EscapeTerminal(warning))
	}
}

func addYesFlag(cmd *cobra.Command) *bool { return cmd.Flags().BoolP("yes", "y", false, "do not ask") }

func (p *plugin) ask(ctx context.Context, yes bool, question string) error {
	if yes {
		return nil
	}
	fmt.Fprintf(p.ErrOut, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(p.In).ReadString('\n') // The end of the input is a no.
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed; answer y, or pass --yes")
}

// prose is where text goes, which is standard error once standard output has data.
func (p *plugin) prose(output format) io.Writer {
	if output == "" {
		return p.Out
	}
	return p.ErrOut
}
