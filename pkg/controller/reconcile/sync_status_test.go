package reconcile

import (
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

func TestProgressIsReportedLessOftenAsMoreSetsAreBusy(t *testing.T) {
	c := &Shared{Config: Config{StatusInterval: 5 * time.Second}}
	for busy, want := range map[int64]time.Duration{
		0:    5 * time.Second,
		5:    5 * time.Second,
		50:   50 * time.Second,
		1000: longestInterval,
	} {
		c.busy.Store(busy)
		if c.statusInterval() != want {
			t.Errorf("with %d busy sets the interval is %s, want %s", busy, c.statusInterval(), want)
		}
	}
}

func TestProgressAfterALongWaitIsHeldWhileManySetsAreBusy(t *testing.T) {
	old := &v1alpha1.QuorumSetStatus{}
	next := &v1alpha1.QuorumSetStatus{UpdatedReplicas: 1}
	for busy, want := range map[int64]time.Duration{0: 0, 100: 19 * time.Second} {
		s := &Sync{
			Shared: &Shared{Config: Config{StatusInterval: time.Second}},
			Memory: &Memory{statusAt: given.Now.Add(-time.Hour)},
		}
		s.busy.Store(busy)
		if got := s.statusDue(old, next, given.Now).Sub(given.Now); got != want {
			t.Errorf("with %d busy sets, progress is held for %s, want %s", busy, got, want)
		}
	}
}
