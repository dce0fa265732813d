package main

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

func fakeLease() *lease {
	l := &lease{
		duration:      15 * time.Second,
		renewDeadline: 10 * time.Second,
		retryPeriod:   time.Second,
		seen:          func(string) {},
	}
	l.Interface = &resourcelock.LeaseLock{
		LeaseMeta:  metav1.ObjectMeta{Namespace: "ns", Name: "lease"},
		Client:     fake.NewSimpleClientset().CoordinationV1(),
		LockConfig: resourcelock.ResourceLockConfig{Identity: "me"},
	}
	return l
}

func TestLeaseIsHeldUntilWorkHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := fakeLease()
		ctx, cancel := context.WithCancel(t.Context())
		err := l.lead(ctx, func(working context.Context) error {
			cancel()
			<-working.Done()
			synctest.Wait()
			if !l.held() {
				t.Error("the lease was let go while work was still running")
			}
			return nil
		})
		record, _, getErr := l.Get(t.Context())
		if err != nil || getErr != nil || record.HolderIdentity != "" {
			t.Errorf("afterwards the lease is %+v, with errors %v and %v; want it released", record, err, getErr)
		}
	})
}

func TestFenceRefusesWritesPastTheRenewDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := fakeLease()
		reached := errors.New("reached the server")
		fenced := l.fence(roundTripper(func(*http.Request) (*http.Response, error) { return nil, reached }))
		check := func(method string, want error) {
			t.Helper()
			request := httptest.NewRequestWithContext(t.Context(), method, "/", nil)
			_, err := fenced.RoundTrip(request) //nolint:bodyclose // There is never a response.
			if !errors.Is(err, want) {
				t.Errorf("%s: got %v, want %v", method, err, want)
			}
		}
		if err := l.Create(t.Context(), resourcelock.LeaderElectionRecord{HolderIdentity: "me"}); err != nil {
			t.Fatal(err)
		}
		check(http.MethodDelete, reached)
		time.Sleep(l.renewDeadline) // The bubble's clock, not the real one.
		check(http.MethodDelete, errLeaseLost)
		check(http.MethodGet, reached)
	})
}
