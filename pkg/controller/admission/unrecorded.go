package admission

import (
	"context"
	"time"

	"quorate.dev/quorate/pkg/controller/core/timeline"
)

// remember keeps a refusal that was given while no controller was at work, until one can put it in its timeline.
func (l *Leader) remember(q question) {
	if q.Request.DryRun {
		return
	}
	// As a dry run, it has no effect on a leader that is too old to know of RefusedAt.
	q.Request.RefusedAt = time.Now()
	q.Request.DryRun = true
	l.keep(q)
}

func (l *Leader) keep(q question) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unrecorded) < timeline.MostEntries {
		l.unrecorded = append(l.unrecorded, q)
	}
}

// report tells the leader of the refusals that are remembered. It stops at the first that the leader cannot take yet.
func (l *Leader) report(ctx context.Context) {
	l.mu.Lock()
	due := l.unrecorded
	l.unrecorded = nil
	l.mu.Unlock()
	for i, q := range due {
		if given, err := l.put(ctx, q); err != nil || given.Unrecorded {
			for _, left := range due[i:] {
				l.keep(left)
			}
			return
		}
	}
}
