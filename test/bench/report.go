package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

var phases = []struct {
	name string
	of   func(trial) cost
}{{"create", func(t trial) cost { return t.Create }}, {"roll", func(t trial) cost { return t.Roll }}}

func report(out io.Writer, trials []trial) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SETS\tPHASE\tCONTROLLER\tWALL s\tCPU s\tPEAK MiB\tWRITES a set\tDRY RUNS a set")
	for _, phase := range phases {
		for _, t := range trials {
			c, size := phase.of(t), fmt.Sprintf("%d of %d", t.Sets, t.Members)
			fmt.Fprintf(table, "%s\t%s\t%s\t%.1f\t%.2f\t%.0f\t%.1f\t%.1f\n", size, phase.name, t.Contender, c.Wall, c.CPU, c.MiB, c.Writes, c.DryRuns)
			i := slices.IndexFunc(trials, func(other trial) bool {
				return other.Contender == tuned && other.Sets == t.Sets && other.Members == t.Members
			})
			if i >= 0 && t.Contender == quorate {
				base := phase.of(trials[i])
				fmt.Fprintf(table, "%s\t%s\tquorate / tuned\t%.2f\t%.2f\t%.2f\t%.2f\t%.2f with them\n",
					size, phase.name, c.Wall/base.Wall, c.CPU/base.CPU, c.MiB/base.MiB, c.Writes/base.Writes, (c.Writes+c.DryRuns)/base.Writes)
			}
		}
	}
	_ = table.Flush()

	fmt.Fprintln(out)
	own := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.Contender != quorate || t.Sets == 1 })
	for i, t := range own {
		fmt.Fprintf(out, "Quorate's writes on %d sets: create %v; roll %v\n", t.Sets, t.Create.Calls, t.Roll.Calls)
		if i > 0 {
			fmt.Fprintf(out, "%d sets against %d cost %.1f times the CPU to create, and %.1f times to roll.\n", t.Sets, own[i-1].Sets, t.Create.CPU/own[i-1].Create.CPU, t.Roll.CPU/own[i-1].Roll.CPU)
		}
		if r := t.Rest; r != nil {
			fmt.Fprintf(out, "At rest for %.0f s, through node heartbeats and %d unrelated pods: %d API calls, %d sets woken, memory from %.0f to %.0f MiB.\n",
				r.Seconds, t.Unrelated, r.Calls, r.Wakes, r.BeforeMiB, r.AfterMiB)
		}
	}
}
