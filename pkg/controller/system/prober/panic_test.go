package prober

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// panicking panics in every call, and while it observes: in a goroutine of its own, or not.
type panicking struct {
	driver.Driver
	inGoroutine bool
}

func (p panicking) Observe(ctx context.Context, members []driver.Peer) driver.View {
	ask := func(context.Context, driver.Peer) (bool, error) { panic("no header") }
	if !p.inGoroutine {
		_, _ = ask(ctx, members[0])
	}
	return driver.View{
		Reports: map[string]driver.Report{"db-0": driver.Silent(driver.AskEach(ctx, members, time.Second, ask)[0].Err)},
	}
}

func TestPanicInADriverIsAMemberThatDoesNotAnswer(t *testing.T) {
	for _, inGoroutine := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := NewProber(func(context.Context, string, *v1alpha1.MembershipSpec) (driver.Driver, string, error) {
				return panicking{inGoroutine: inGoroutine}, "", nil
			}, func() bool { return true })
			go p.Run(t.Context(), func(cache.ObjectName) {})
			p.Watch(db, target)
			p.Call(db, driver.Call{Verb: driver.Leave})
			synctest.Wait()
			o := p.Watch(db, target)
			if o == nil || !o.Reports["db-0"].Silent || !strings.Contains(o.Reports["db-0"].Message, "no header") || o.Last.Err == "" {
				t.Errorf("in a goroutine %t: %+v", inGoroutine, o)
			}
		})
	}
}
