package main

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

func report(out io.Writer, trials []trial) {
	costed := slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.Drivers })
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "SETS\tPHASE\tCONTROLLER\tWALL s\tCPU s\tPEAK MiB\tWRITES a set\tREADS\tEVENTS\tSYNCS\tPLANS")
	for p, phase := range phases {
		for _, t := range costed {
			if p >= len(t.Costs) {
				continue
			}
			isBaseline := func(other trial) bool { return other.Contender == tuned && other.size() == t.size() }
			var base *cost
			if i := slices.IndexFunc(costed, isBaseline); i >= 0 && (t.Contender == quorate || t.Contender == guard) {
				base = &costed[i].Costs[p]
			}
			title := fmt.Sprintf("%s\t%s\t%s", t.size(), phase.name, t.Contender)
			t.Costs[p].writeRows(table, title, base)
			if own := t.Costs[p].Own; own != nil {
				own.writeRows(table, title+", Quorate's part", base)
			}
		}
	}
	_ = table.Flush()

	fmt.Fprintln(out)
	for _, t := range trials {
		t.describe(out, costed)
	}
}

// writeRows gives a cost, and its ratios to the baseline's if there is one.
func (c *cost) writeRows(table io.Writer, title string, base *cost) {
	fmt.Fprintf(table, "%s\t%.1f\t%.2f\t%.0f\t%.1f\t%.1f\t%.1f\t%.1f\t%.1f\n",
		title, c.Wall, c.CPU, c.MiB, c.Writes, c.Reads, c.Events, c.Syncs, c.Plans)
	if base != nil {
		fmt.Fprintf(table, "%s / tuned\t%.2f\t%.2f\t%.2f\t%.2f\t\t\t\t\n",
			title, c.Wall/base.Wall, c.CPU/base.CPU, c.MiB/base.MiB, c.Writes/base.Writes)
	}
}

func (t *trial) size() string { return fmt.Sprintf("%d of %d in %d", t.Sets, t.Members, t.Namespaces) }

// describe says what the table has no column for.
func (t *trial) describe(out io.Writer, others []trial) {
	tenth := slices.IndexFunc(others, func(other trial) bool {
		return other.Contender == t.Contender && other.Sets*10 == t.Sets && other.Namespaces*10 == t.Namespaces
	})
	for p, c := range t.Costs {
		fmt.Fprintf(out, "%s, %s, %s: %v", t.Contender, t.size(), phases[p].name, c.Calls)
		if tenth >= 0 {
			fmt.Fprintf(out, "; %.1f times the CPU of a tenth of the sets", c.CPU/others[tenth].Costs[p].CPU)
		}
		fmt.Fprintln(out)
	}
	if r := t.Rest; r != nil {
		fmt.Fprintf(out, "At rest for %.0f s, through node heartbeats and %d unrelated pods: %d API calls, %d sets woken, "+
			"memory from %.0f to %.0f MiB.\n",
			r.Seconds, t.Unrelated, r.Calls, r.Wakes, r.BeforeMiB, r.AfterMiB)
	}
	if a := t.Admission; a != nil {
		fmt.Fprintf(out, "Beside %d guards the webhook answers for another pod in %.2f ms (99th percentile: %.2f), "+
			"and for a member with a driver in %.1f ms (%.1f).\n", t.Sets, a.Other.Median, a.Other.P99, a.Member.Median,
			a.Member.P99)
		fmt.Fprintf(out, "A drain of %d other pods takes %.2f s with the webhook, and %.2f s without.\n",
			drainedPods, a.Drain.With, a.Drain.Without)
	}
	if o := t.Observed; o != nil {
		fmt.Fprintf(out,
			"With drivers on %d sets, a tenth of which hang: %.3f cores and %.0f MiB at rest, %.0f connections a second, "+
				"at most %d open. "+
				"The others took an edit in %.1f s, and in %.1f s while none hung.\n", t.Sets, o.Cores, o.MiB, o.DialsASecond,
			o.Open, o.BesideHung, o.Calm)
	}
}
