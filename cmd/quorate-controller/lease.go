package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/admission"
)

const shortestLease = 4 * time.Second

var errLeaseLost = errors.New("this replica no longer holds the lease")

// lease is the leader election lock, which also knows how long it is sure to be held.
type lease struct {
	resourcelock.Interface
	duration, renewDeadline, retryPeriod time.Duration
	// heldUntil is set from when a renewal was sent, not from when it was answered.
	heldUntil atomic.Pointer[time.Time]
	// seen is told the holder's identity each time that the lease is read or written.
	seen func(holder string)
}

// leaseFor has a standby take over within the given time of the leader's last renewal. It polls once to
// see that renewal and once to see that it has run out, and each poll may be 2.2 retry periods late.
func leaseFor(takeover time.Duration) *lease {
	l := &lease{retryPeriod: min(time.Second, takeover/15)}
	l.duration = (takeover - l.retryPeriod*9/2).Truncate(time.Second)
	l.renewDeadline = l.duration * 2 / 3
	return l
}

func newLease(opts *options, config *rest.Config, seen func(holder string)) (*lease, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	namespace := cmp.Or(opts.leaseNamespace, opts.ownNamespace)
	name := controller.Name
	if opts.namespace != "" {
		name += "-" + opts.namespace
	}
	l := leaseFor(opts.leaseDuration)
	l.seen = seen
	identity := admission.Identity(host+"_"+string(uuid.NewUUID()), opts.advertised)
	l.Interface, err = resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, namespace, name,
		resourcelock.ResourceLockConfig{Identity: identity}, config, l.renewDeadline)
	return l, err
}

func (l *lease) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := l.Interface.Get(ctx)
	if err == nil {
		l.seen(record.HolderIdentity)
	}
	return record, raw, err
}

func (l *lease) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Create)
}

func (l *lease) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.write(ctx, record, l.Interface.Update)
}

func (l *lease) write(
	ctx context.Context, record resourcelock.LeaderElectionRecord, send func(context.Context, resourcelock.LeaderElectionRecord) error,
) error {
	if record.HolderIdentity != l.Identity() {
		l.heldUntil.Store(nil)
		return send(ctx, record)
	}
	until := time.Now().Add(l.renewDeadline)
	err := send(ctx, record)
	if err == nil {
		l.heldUntil.Store(&until)
		l.seen(record.HolderIdentity)
	}
	return err
}

func (l *lease) held() bool {
	until := l.heldUntil.Load()
	return until != nil && time.Now().Before(*until)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// fence refuses writes once the lease may have passed on. A process that was
// frozen runs its workers for a while before the elector notices.
func (l *lease) fence(next http.RoundTripper) http.RoundTripper {
	return roundTripper(func(request *http.Request) (*http.Response, error) {
		if request.Method != http.MethodGet && !l.held() {
			return nil, errLeaseLost
		}
		return next.RoundTrip(request)
	})
}

// lead waits for the lease and runs work while it is held.
// When ctx is done it lets the lease go only after work has returned.
func (l *lease) lead(ctx context.Context, work func(context.Context) error) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: l, Name: controller.Name, ReleaseOnCancel: true,
		LeaseDuration: l.duration, RenewDeadline: l.renewDeadline, RetryPeriod: l.retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	electing, resign := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { elector.Run(electing) })
	defer running.Wait()
	defer resign()

	select {
	case <-ctx.Done():
		return nil
	case leading := <-elected:
		working, stop := context.WithCancel(leading)
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		if err := work(working); err != nil || ctx.Err() != nil {
			return err
		}
		return errLeaseLost
	}
}
