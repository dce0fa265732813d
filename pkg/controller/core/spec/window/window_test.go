package window

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func parse(t *testing.T, schedule, duration, zone string) Window {
	t.Helper()
	w, errs := Parse(&v1alpha1.Window{Schedule: schedule, Duration: duration, TimeZone: zone}, nil)
	if len(errs) > 0 {
		t.Fatal(errs)
	}
	return w
}

func TestNextOpening(t *testing.T) {
	for name, c := range map[string]struct {
		schedule, duration, zone, now, want string
		open                                bool
	}{
		"before it":     {"0 2 * * 6", "4h", "", "2026-01-03T01:59:59Z", "2026-01-03T02:00:00Z", false},
		"as it opens":   {"0 2 * * 6", "4h", "", "2026-01-03T02:00:00Z", "2026-01-03T02:00:00Z", true},
		"as it closes":  {"0 2 * * 6", "4h", "", "2026-01-03T06:00:00Z", "2026-01-10T02:00:00Z", false},
		"past midnight": {"0 23 * * 6", "4h", "", "2026-01-04T01:00:00Z", "2026-01-03T23:00:00Z", true},
		"in winter": {"0 2 * * *", "1h", "Europe/Berlin",
			"2026-01-03T00:00:00Z", "2026-01-03T01:00:00Z", false},
		"in summer": {"0 2 * * *", "1h", "Europe/Berlin",
			"2026-07-02T23:00:00Z", "2026-07-03T00:00:00Z", false},
		"in the hour that is lost": {"30 2 * * 0", "1h", "Europe/Berlin",
			"2026-03-28T12:00:00Z", "2026-03-29T01:30:00Z", false},
		"in the hour that repeats": {"30 2 * * 0", "20m", "Europe/Berlin",
			"2026-10-24T12:00:00Z", "2026-10-25T00:30:00Z", false},
		"and not again in that": {"30 2 * * 0", "20m", "Europe/Berlin",
			"2026-10-25T01:35:00Z", "2026-11-01T01:30:00Z", false},
		"as long across the change": {"0 1 * * 0", "4h", "Europe/Berlin",
			"2026-03-29T03:59:00Z", "2026-03-29T00:00:00Z", true},
		"where midnight is lost": {"0 0 * * 0", "1h", "America/Santiago",
			"2026-09-05T12:00:00Z", "2026-09-06T04:00:00Z", false},
		"on a leap day": {"0 0 29 2 *", "1h", "", "2026-01-01T00:00:00Z", "2028-02-29T00:00:00Z", false},
	} {
		w := parse(t, c.schedule, c.duration, c.zone)
		now, _ := time.Parse(time.RFC3339, c.now)
		if got := w.Next(now).UTC().Format(time.RFC3339); got != c.want || w.Open(now) != c.open {
			t.Errorf("%s: it starts at %s, and is open: %t", name, got, w.Open(now))
		}
	}
}

func TestDailyWindowOpensOnceOnEveryDayOfTheYear(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, zone := range []string{
		"Europe/Berlin", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata",
	} {
		for hour := range 4 {
			w := parse(t, fmt.Sprintf("%d %d * * *", rng.IntN(60), hour), "10m", zone)
			now := time.Date(2025, 12, 31, 12, 0, 0, 0, w.zone)
			for day := 1; day <= 365; day++ {
				start := w.Next(now)
				now = start.Add(w.duration)
				if start.YearDay() != day || !w.Open(start) || w.Open(now) {
					t.Fatalf("in %s, opening %d is at %s", zone, day, start)
				}
			}
		}
	}
}
