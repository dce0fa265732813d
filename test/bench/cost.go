package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/procfs"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/controller"
)

// cost is that of one phase. All but the first three figures are per set, and dry runs are among the writes.
type cost struct {
	Wall, CPU, MiB        float64
	Writes, Reads, Events float64
	// Syncs and Plans are Quorate's.
	Syncs, Plans float64
	// Calls counts the writes by their controller, verb and resource.
	Calls map[string]int
	// Own is Quorate's part, beside the StatefulSet controller.
	Own *cost
}

func (t *trial) measure(
	ctx context.Context, c *cluster.Cluster, s *subject, phase int, act func(i int) error,
) (cost, error) {
	// A scrape is made outside the time that is measured, since it costs CPU and memory.
	done, workErr := s.work(ctx)
	audit, err := s.audit(c)
	before, usageErr := s.usages()
	if err = errors.Join(workErr, err, usageErr, s.resetPeak()); err != nil {
		return cost{}, err
	}
	stopProfile := t.profile(ctx, c, s, phases[phase].name)
	began := time.Now()
	err = s.drive(ctx, t.Sets, int64(phase+1), act)
	wall := time.Since(began).Seconds()
	after, usageErr := s.usages()
	calls, auditErr := audit()
	profileErr := stopProfile()
	total, workErr := s.work(ctx)
	if err = errors.Join(err, usageErr, auditErr, profileErr, workErr); err != nil {
		return cost{}, err
	}
	result := t.costOf(wall, before, after, calls)
	result.Syncs = (total.syncs - done.syncs) / float64(t.Sets)
	result.Plans = (total.plans - done.plans) / float64(t.Sets)
	if t.Contender == guard {
		own := slices.DeleteFunc(calls, func(call cluster.Call) bool { return !isQuorates(call) })
		result.Own = new(t.costOf(wall, before[:1], after[:1], own))
	}
	return result, nil
}

func isQuorates(call cluster.Call) bool { return strings.Contains(call.UserAgent, controller.Name) }

func (t *trial) costOf(wall float64, before, after []usage, calls []cluster.Call) cost {
	result := cost{Wall: wall, Calls: map[string]int{}}
	for i := range after {
		result.CPU += after[i].cpu - before[i].cpu
		result.MiB += after[i].peakMiB
	}
	share := 1 / float64(t.Sets)
	for _, call := range calls {
		name := strings.TrimSuffix(call.Verb+" "+call.Object.Resource+"/"+call.Object.Subresource, "/")
		switch {
		case call.Verb == "watch":
			continue
		case call.Verb == "get" || call.Verb == "list":
			result.Reads += share
			continue
		case call.Object.Resource == "events":
			result.Events += share
			continue
		case strings.Contains(call.RequestURI, "dryRun="):
			name = "dry run"
		}
		if t.Contender == guard && isQuorates(call) {
			name = "Quorate: " + name
		}
		result.Writes += share
		result.Calls[name]++
	}
	return result
}

// audit follows the calls that a subject is charged for.
func (s *subject) audit(c *cluster.Cluster) (func() ([]cluster.Call, error), error) {
	next, err := c.Audit("")
	return func() ([]cluster.Call, error) {
		calls, err := next()
		return slices.DeleteFunc(calls, func(call cluster.Call) bool {
			own := slices.ContainsFunc(s.agents, func(agent string) bool { return strings.Contains(call.UserAgent, agent) })
			return !own && (call.Verb != "create" || !slices.Contains(s.extra, call.Object.Resource))
		}), err
	}, err
}

// usage is that of one process.
type usage struct{ cpu, peakMiB, residentMiB float64 }

// usages has one for each of a subject's processes. Quorate's comes first.
func (s *subject) usages() (all []usage, err error) {
	for _, process := range s.processes {
		used, err := usageOf(process)
		if err != nil {
			return nil, err
		}
		all = append(all, used)
	}
	return all, nil
}

func usageOf(p *cluster.Process) (usage, error) {
	process, err := procfs.NewProc(p.Pid)
	if err != nil {
		return usage{}, err
	}
	stat, err := process.Stat()
	status, statusErr := process.NewStatus()
	const mebibyte = 1 << 20
	used := usage{
		cpu:         stat.CPUTime(),
		peakMiB:     float64(status.VmHWM) / mebibyte,
		residentMiB: float64(status.VmRSS) / mebibyte,
	}
	return used, errors.Join(err, statusErr)
}

// resetPeak resets the kernel's record of each process's peak memory.
func (s *subject) resetPeak() (err error) {
	for _, p := range s.processes {
		err = errors.Join(err, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.Pid), []byte("5"), 0))
	}
	return err
}
