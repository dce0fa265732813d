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
)

// cost is that of one phase. Writes and Events are per set, and dry runs are among the writes.
type cost struct {
	Wall, CPU, MiB, Writes, Events float64
	// Calls counts the writes by verb and resource.
	Calls map[string]int
}

func (t *trial) measure(ctx context.Context, c *cluster.Cluster, s *subject, phase int, act func(i int) error) (cost, error) {
	audit, err := s.audit(c)
	before, usageErr := s.usage()
	if err = errors.Join(err, usageErr, s.resetPeak()); err != nil {
		return cost{}, err
	}
	stopProfile := t.profile(ctx, c, s, phases[phase].name)
	began := time.Now()
	err = s.drive(ctx, t.Sets, int64(phase+1), act)
	wall := time.Since(began)
	after, usageErr := s.usage()
	calls, auditErr := audit()
	result := cost{Wall: wall.Seconds(), CPU: after.cpu - before.cpu, MiB: after.peakMiB, Calls: map[string]int{}}
	for _, call := range calls {
		name := strings.TrimSuffix(call.Verb+" "+call.Object.Resource+"/"+call.Object.Subresource, "/")
		switch {
		case slices.Contains([]string{"get", "list", "watch"}, call.Verb):
			continue
		case call.Object.Resource == "events":
			result.Events += 1 / float64(t.Sets)
			continue
		case strings.Contains(call.RequestURI, "dryRun="):
			name = "dry run"
		}
		result.Writes += 1 / float64(t.Sets)
		result.Calls[name]++
	}
	return result, errors.Join(err, usageErr, auditErr, stopProfile())
}

// audit follows the calls that a subject is charged for.
func (s *subject) audit(c *cluster.Cluster) (func() ([]cluster.Call, error), error) {
	next, err := c.Audit("")
	return func() ([]cluster.Call, error) {
		calls, err := next()
		return slices.DeleteFunc(calls, func(call cluster.Call) bool {
			own := slices.ContainsFunc(s.agents, func(agent string) bool { return strings.Contains(call.UserAgent, agent) })
			return !own && (s.extra == "" || call.Verb != "create" || call.Object.Resource != s.extra)
		}), err
	}, err
}

// usage is the sum over a subject's processes.
type usage struct{ cpu, peakMiB, residentMiB float64 }

func (s *subject) usage() (sum usage, err error) {
	for _, p := range s.processes {
		process, err := procfs.NewProc(p.Pid)
		if err != nil {
			return sum, err
		}
		stat, err := process.Stat()
		status, statusErr := process.NewStatus()
		if err = errors.Join(err, statusErr); err != nil {
			return sum, err
		}
		sum = usage{sum.cpu + stat.CPUTime(), sum.peakMiB + float64(status.VmHWM)/(1<<20), sum.residentMiB + float64(status.VmRSS)/(1<<20)}
	}
	return sum, nil
}

// resetPeak resets the kernel's record of each process's peak memory.
func (s *subject) resetPeak() (err error) {
	for _, p := range s.processes {
		err = errors.Join(err, os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", p.Pid), []byte("5"), 0))
	}
	return err
}
