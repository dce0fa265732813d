package admission

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/test/fixture"
	"quorate.dev/quorate/test/given"
)

// pair is two replicas, and the network between them. Its tests run in bubbles, so a sleep moves only their clock.
type pair struct {
	t                *testing.T
	leading, standby *Leader
	controller       *fakeController
	// cut refuses connections, frozen leaves them unanswered, and deposed has the leading replica doubt its Lease.
	cut, frozen, deposed atomic.Bool
}

func newPair(t *testing.T) *pair {
	p := &pair{t: t, controller: &fakeController{}}
	p.leading = NewLeader(p)
	p.standby = NewLeader(p)
	p.leading.Become(t.Context(), p.controller.inquire, func() bool { return !p.deposed.Load() })
	p.standby.SetHolder(Identity("one", "leading:8443"))
	go func() { _ = p.standby.Run(t.Context()) }() // It never fails.
	synctest.Wait()
	return p
}

func (p *pair) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case p.cut.Load():
		return nil, errors.New("connection refused")
	case p.frozen.Load():
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	page := httptest.NewRecorder()
	replicas := map[string]*Leader{"leading:8443": p.leading, "standby:8443": p.standby}
	replicas[request.Host].ServeHTTP(page, request)
	return page.Result(), nil
}

const (
	admitted   = "admitted"
	unjudged   = "unjudged"
	takingOver = "another may be taking over"
)

func (p *pair) expect(replica *Leader, pod, want string) {
	p.t.Helper()
	reply, err := replica.ask(p.t.Context(), question{Namespace: "ns", Request: member.Request{Pod: pod}})
	got := admitted
	if err != nil {
		got = unjudged
	} else if reply.Refused {
		got = reply.Message
	}
	if !strings.Contains(got, want) {
		p.t.Errorf("%s: got %q, want %q", pod, got, want)
	}
}

func TestStandbyGivesTheLeadersAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		p.expect(p.standby, "db-0", admitted)
		p.expect(p.standby, "db-1", "db-0 is out")
	})
}

func TestStandbyRefusesForAMinuteWithoutALeader(t *testing.T) {
	for name, lose := range map[string]func(*pair){
		"killed":   func(p *pair) { p.cut.Store(true) },
		"deposed":  func(p *pair) { p.deposed.Store(true) },
		"released": func(p *pair) { p.standby.SetHolder("") },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := newPair(t)
				lose(p)
				for range 12 {
					p.expect(p.standby, "db-0", takingOver)
					time.Sleep(5 * time.Second)
				}
				p.expect(p.standby, "db-0", unjudged)
			})
		})
	}
}

func TestMinuteIsOfContinuousAbsence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		for range 3 {
			p.cut.Store(true)
			p.expect(p.standby, "db-0", takingOver)
			time.Sleep(takeOverTime - 2*pingInterval)
			p.expect(p.standby, "db-0", takingOver)
			// No request sees that the leader is back.
			p.cut.Store(false)
			time.Sleep(2 * pingInterval)
		}
		// Nor does any see that it has gone.
		p.cut.Store(true)
		time.Sleep(takeOverTime + pingInterval)
		p.expect(p.standby, "db-0", unjudged)
		p.cut.Store(false)
		p.expect(p.standby, "db-1", "db-0 is out")
	})
}

func TestLeaderWithNoAddressUsesUpNoTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		p.standby.SetHolder(Identity("earlier-release", ""))
		p.expect(p.standby, "db-1", unjudged)
		time.Sleep(time.Hour)
		p.standby.SetHolder("")
		p.expect(p.standby, "db-0", takingOver)
	})
}

func TestFrozenLeaderIsGivenUpBeforeTheAPIServerWould(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		p.frozen.Store(true)
		began := time.Now()
		p.expect(p.standby, "db-0", takingOver)
		if took := time.Since(began); took > 9*time.Second {
			t.Errorf("the refusal took %s", took)
		}
	})
}

func TestReplicasThatEachNameTheOtherMakeNoLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		p.deposed.Store(true)
		p.leading.SetHolder(Identity("two", "standby:8443"))
		p.expect(p.leading, "db-0", takingOver)
		p.expect(p.standby, "db-0", takingOver)
		if len(p.controller.asked) > 0 {
			t.Errorf("a controller that does not lead was asked %v", p.controller.asked)
		}
	})
}

func TestInquiryThatNoSyncAnswersIsRefused(t *testing.T) {
	for want, lifetime := range map[time.Duration]time.Duration{inquiryTime: time.Hour, time.Second: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			p := newPair(t)
			sets := fixture.New(t, given.Facts("a b c", given.All(), given.All()))
			ctx, cancel := context.WithTimeout(t.Context(), lifetime)
			defer cancel()
			inquire := func(_ string, request member.Request) *reconcile.Inquiry { return sets.Inquire(sets.Set, request) }
			p.leading.Become(ctx, inquire, always)
			began := time.Now()
			p.expect(p.standby, "db-0", "fresh view")
			if took := time.Since(began); took != want {
				t.Errorf("with a controller that runs for %s, the refusal took %s, want %s", lifetime, took, want)
			}
		})
	}
}

func TestRefusalDuringATakeOverReachesTheNextLeaderOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPair(t)
		p.cut.Store(true)
		refusedAt := time.Now()
		p.expect(p.standby, "db-0", takingOver)

		var started atomic.Bool
		reported := make(chan member.Request, 10)
		p.standby.Become(t.Context(), func(_ string, request member.Request) *reconcile.Inquiry {
			if !started.Load() {
				return reconcile.Answered(reconcile.Starting)
			}
			reported <- request
			return reconcile.Answered(nil)
		}, always)
		time.Sleep(3 * pingInterval)
		started.Store(true)
		time.Sleep(3 * pingInterval)
		if len(reported) != 1 {
			t.Fatalf("it was reported %d times", len(reported))
		}
		if got := <-reported; got.Pod != "db-0" || !got.RefusedAt.Equal(refusedAt) || !got.DryRun {
			t.Errorf("it was reported as %+v", got)
		}
	})
}
