package prober

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// fakeSystem answers whoever has its password, and hangs in the namespace "hung".
type fakeSystem struct {
	password, secret atomic.Int32
	reads, leaves    atomic.Int32
}

type fakeDriver struct {
	driver.Driver
	*fakeSystem
	hung bool
	has  int32
}

func (d *fakeSystem) drivers(_ context.Context, namespace string, _ *v1alpha1.MembershipSpec) (driver.Driver, string, error) {
	d.reads.Add(1)
	has := d.secret.Load()
	return fakeDriver{fakeSystem: d, hung: namespace == "hung", has: has}, string('a' + has), nil
}

func (d fakeDriver) Observe(ctx context.Context, _ []driver.Peer) driver.View {
	report := driver.Report{Healthy: true}
	if d.hung {
		<-ctx.Done()
		report = driver.Silent(ctx.Err())
	} else if d.has != d.password.Load() {
		report = driver.Silent(errors.New("wrong password"))
	}
	return driver.View{Reports: map[string]driver.Report{"db-0": report}}
}

func (d fakeDriver) Do(context.Context, driver.Call, []driver.Peer) error {
	d.leaves.Add(1)
	return nil
}

var (
	db     = cache.NewObjectName("ns", "db")
	target = Target{Members: []driver.Peer{{Name: "db-0", Run: driver.Run{IP: "192.0.2.1"}}}}
)

// bubble runs a prober on a clock that moves only when everything waits.
func bubble(t *testing.T, leading bool, test func(*testing.T, *Prober, *fakeSystem)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		d := &fakeSystem{}
		p := NewProber(d.drivers, func() bool { return leading })
		go p.Run(t.Context(), func(cache.ObjectName) {})
		p.Watch(db, target)
		synctest.Wait()
		test(t, p, d)
	})
}

func TestHungMemberDelaysNoOtherSet(t *testing.T) {
	bubble(t, true, func(t *testing.T, p *Prober, _ *fakeSystem) {
		hung := cache.NewObjectName("hung", "db")
		other := cache.NewObjectName("ns", "other")
		p.Watch(hung, target)
		p.Watch(other, target)
		synctest.Wait()
		if p.Watch(hung, target) != nil || p.Watch(other, target) == nil {
			t.Fatal("only the other set should have been observed")
		}
		time.Sleep(Timeout(&target.Spec))
		synctest.Wait()
		if o := p.Watch(hung, target); o == nil || !o.Reports["db-0"].Silent {
			t.Errorf("at the deadline the hung set has %+v", o)
		}
	})
}

func TestObservationBegunBeforeADisruptionIsNotCurrent(t *testing.T) {
	bubble(t, true, func(t *testing.T, p *Prober, _ *fakeSystem) {
		hung := cache.NewObjectName("hung", "db")
		p.Watch(hung, target)
		synctest.Wait()
		p.Disrupted(hung)
		for _, want := range []bool{false, true} {
			time.Sleep(Timeout(&target.Spec))
			synctest.Wait()
			if got := p.Watch(hung, target).Current; got != want {
				t.Errorf("current is %t, want %t", got, want)
			}
		}
	})
}

func TestSecretsAreReadAgainOnlyWhenTheyFail(t *testing.T) {
	bubble(t, true, func(t *testing.T, p *Prober, d *fakeSystem) {
		time.Sleep(time.Hour)
		if reads := d.reads.Load(); reads != 1 {
			t.Errorf("%d reads at rest", reads)
		}
		d.password.Store(1)
		d.secret.Store(1)
		p.Refresh(db)
		synctest.Wait()
		if o := p.Watch(db, target); !o.Reports["db-0"].Healthy || d.reads.Load() != 2 {
			t.Errorf("after a renewal and %d reads: %+v", d.reads.Load(), o)
		}
	})
}

func TestOnlyALeaderMakesCalls(t *testing.T) {
	for leading, want := range map[bool]int32{true: 1, false: 0} {
		bubble(t, leading, func(t *testing.T, p *Prober, d *fakeSystem) {
			p.Call(db, driver.Call{Verb: driver.Leave})
			synctest.Wait()
			if last := p.Watch(db, target).Last; d.leaves.Load() != want || (last.Err == "") != leading {
				t.Errorf("leading is %t: %d calls, ending in %q", leading, d.leaves.Load(), last.Err)
			}
		})
	}
}
