package main

import (
	"cmp"
	"context"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/tolerant"
)

// newChecker gives the checker a client, and so a rate limit, of its own.
func newChecker(config *rest.Config) (*admission.Checker, error) {
	kube, kubeErr := kubernetes.NewForConfig(protobuf(config))
	quorate, quorateErr := tolerant.NewClientset(config)
	if err := cmp.Or(kubeErr, quorateErr); err != nil {
		return nil, err
	}
	return admission.NewChecker(kube, quorate, admission.Installed)
}

// replica has what it takes to run the controller, once it is this process's turn.
type replica struct {
	opts    *options
	config  *rest.Config
	side    kubernetes.Interface
	leader  *admission.Leader
	checker *admission.Checker
}

func (r *replica) lead(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer r.checker.Start(ctx)()
	defer stop()
	leading := promauto.NewGauge(prometheus.GaugeOpts{
		Name: "quorate_leading",
		Help: "1 on the replica that keeps the sets, else 0.",
	})
	work := func(ctx context.Context, held func() bool) error {
		leading.Set(1)
		defer leading.Set(0)
		return r.runController(ctx, held)
	}
	if !r.opts.leaderElect {
		return work(ctx, func() bool { return true })
	}
	lease, err := newLease(r.opts, r.config, r.leader.SetHolder)
	if err != nil {
		return err
	}
	r.config.Wrap(lease.fence)
	return lease.lead(ctx, func(ctx context.Context) error { return work(ctx, lease.held) })
}

func (r *replica) runController(ctx context.Context, leading func() bool) error {
	opts := r.opts
	config := r.config
	side := r.side
	kube, kubeErr := kubernetes.NewForConfig(protobuf(config))
	quorate, quorateErr := tolerant.NewClientset(config)
	if err := cmp.Or(kubeErr, quorateErr); err != nil {
		return err
	}
	drivers := prober.Builtin(side.CoreV1(), prober.ExecThrough(config, side), prober.ForwardThrough(config, side))
	prober := prober.NewProber(drivers, leading)
	c, err := controller.New(reconcile.Config{
		Kube: kube, Quorate: quorate, Events: side.CoreV1(), Evict: writer.EvictThrough(kube),
		Prober: prober, Finisher: prober, Admission: r.checker, ClusterDomain: opts.clusterDomain,
		Namespace: opts.namespace, OwnNamespace: cmp.Or(opts.leaseNamespace, opts.ownNamespace),
		Workers: opts.workers, StatusInterval: opts.statusInterval, Clock: clock.RealClock{},
	})
	if err != nil {
		return err
	}
	prometheus.MustRegister(&c.Metrics)
	r.leader.Become(ctx, c.Inquire, leading)
	return c.Run(ctx)
}
