package framework

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"
	"k8s.io/klog/v2/ktesting"
	"k8s.io/utils/clock"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/tolerant"
)

// Controller runs in the test's process, for the test's namespace, with the rights of the installed one.
type Controller struct {
	// Mortal, while it is set, has the controller killed after every write and
	// every driver call, and another started.
	Mortal atomic.Bool
	Deaths atomic.Int32
	// Stop returns once it has stopped for good.
	Stop func()

	// leader is nil unless the test has admission.
	leader *admission.Leader

	mu      sync.Mutex
	calls   []string
	current *controller.Controller
}

// StartController runs a controller until the test ends.
// It has no policy and no webhook, unless [Env.InstallAdmission] came first.
func (e *Env) StartController(drivers prober.Drivers) *Controller {
	logger := ktesting.NewLogger(e.T, ktesting.NewConfig(ktesting.Verbosity(0)))
	ctx, cancel := context.WithCancel(klog.NewContext(e.T.Context(), logger))
	var running sync.WaitGroup
	c := &Controller{Stop: func() {
		cancel()
		running.Wait()
	}}
	if e.admission != nil {
		c.leader = e.servePods(ctx, &running)
	}
	running.Go(func() {
		for ctx.Err() == nil {
			if err := c.live(ctx, e, drivers); err != nil {
				e.T.Error(err)
				return
			}
		}
	})
	e.T.Cleanup(c.Stop)
	return c
}

// life is one run of the controller.
type life struct {
	*Controller
	end context.CancelFunc
	ctx context.Context
}

func (c *Controller) live(ctx context.Context, e *Env, drivers prober.Drivers) error {
	l := &life{Controller: c}
	l.ctx, l.end = context.WithCancel(ctx)
	defer l.end()
	config := e.AsController()
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return transport{l, next} })
	kube := kubernetes.NewForConfigOrDie(config)
	mortalDrivers := func(ctx context.Context, namespace string, spec *v1alpha1.MembershipSpec) (driver.Driver, string, error) {
		d, digest, err := drivers(ctx, namespace, spec)
		return mortalDriver{d, l}, digest, err
	}
	prober := prober.NewProber(mortalDrivers, func() bool { return l.ctx.Err() == nil })
	quorate, err := tolerant.NewClientset(config)
	if err != nil {
		return err
	}
	settings := reconcile.Config{
		Kube:         kube,
		Quorate:      quorate,
		Events:       e.Kube.CoreV1(),
		Evict:        writer.EvictThrough(kube),
		Prober:       prober,
		Finisher:     prober,
		Namespace:    e.Namespace,
		OwnNamespace: SystemNamespace,
		Workers:      2,
		Clock:        clock.RealClock{},
	}
	if c.leader != nil {
		checker, err := e.newChecker(config)
		if err != nil {
			return err
		}
		settings.Admission = checker
		defer checker.Start(l.ctx)()
		defer l.end()
	}
	running, err := controller.New(settings)
	if err != nil {
		return err
	}
	if c.leader != nil {
		c.leader.Become(l.ctx, running.Inquire, func() bool { return true })
	}
	c.mu.Lock()
	c.current = running
	c.mu.Unlock()
	return running.Run(l.ctx)
}

func (l *life) acted() {
	if l.Mortal.Load() {
		l.Deaths.Add(1)
		l.end()
	}
}

type transport struct {
	*life
	next http.RoundTripper
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if t.ctx.Err() != nil {
		return nil, errors.New("the controller has been killed")
	}
	query := request.URL.Query()
	if !query.Has("watch") {
		t.mu.Lock()
		t.calls = append(t.calls, request.Method+" "+request.URL.RequestURI())
		t.mu.Unlock()
	}
	if request.Method != http.MethodGet && !query.Has("dryRun") {
		defer t.acted()
	}
	return t.next.RoundTrip(request)
}

type mortalDriver struct {
	driver.Driver
	*life
}

func (d mortalDriver) Do(ctx context.Context, call driver.Call, members []driver.Peer) error {
	if call.Verb != driver.HandOff {
		defer d.acted()
	}
	return d.Driver.Do(ctx, call, members)
}

// TakeCalls returns the API calls, watches aside, since it was last called.
func (c *Controller) TakeCalls() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	calls := c.calls
	c.calls = nil
	return calls
}

// Metrics is what Prometheus would read of the sets.
func (c *Controller) Metrics() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	registry := prometheus.NewRegistry()
	page := httptest.NewRecorder()
	registry.MustRegister(&c.current.Metrics)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, &http.Request{})
	return page.Body.String()
}
