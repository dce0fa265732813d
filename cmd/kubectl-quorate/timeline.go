package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/controller/core/timeline"
)

// timelineData is the output of timeline as data.
type timelineData struct {
	Entries []timeline.Entry `json:"entries"`
	// Truncated is set if entries of the time that was asked for may have been dropped.
	Truncated bool `json:"truncated,omitempty"`
}

func (p *plugin) timelineCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "timeline NAME [--since DURATION]",
		Short: "Show what has happened to the members, who asked for it, and what was refused and why",
		Long:  "It reads a record that the controller keeps, and works while that is down.",
		Example: `  kubectl quorate timeline vault --since 12h
  kubectl quorate timeline vault -o json`,
	}
	since := cmd.Flags().Duration("since", 0, "how far to look back, such as 12h; default: as far as the record goes")
	var output format
	output.addTo(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *since < 0 {
			return unreadableError{errors.New("--since is negative; write it like 12h")}
		}
		return nil
	}
	return p.onTarget(cmd, byName, looking, func(ctx context.Context, t *target) error {
		roster, err := live.Optional(t.Kube.CoreV1().ConfigMaps(t.Name).Get(ctx, t.set.RosterName(), metav1.GetOptions{}))
		if err != nil {
			return err
		}
		stored, err := timeline.Read(roster)
		if err != nil {
			return err
		}
		chart := view.Timeline{
			Members:   memberNames(t.set),
			Entries:   stored.Entries,
			To:        time.Now(),
			Truncated: stored.Truncated,
		}
		slices.SortStableFunc(chart.Entries, func(a, b timeline.Entry) int { return a.At.Compare(b.At) })
		if *since > 0 {
			chart.From = chart.To.Add(-*since)
		}
		data := timelineData{Entries: append([]timeline.Entry{}, chart.Listed()...), Truncated: chart.Incomplete()}
		return show(p, output, data, func() { view.To(p.Out).Timeline(t.Name+"/"+t.set.Name, chart) })
	})
}
