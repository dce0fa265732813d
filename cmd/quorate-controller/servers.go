package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/controller/admission"
	"quorate.dev/quorate/pkg/tolerant"
)

const certificateLifetime = 365 * 24 * time.Hour

// startServers starts what every replica serves, whether it leads or not.
// It returns the webhook's way to the leading one.
func startServers(
	ctx context.Context, group *errgroup.Group, opts *options, config *rest.Config,
) (*admission.Leader, error) {
	kube, kubeErr := kubernetes.NewForConfig(protobuf(config))
	quorate, quorateErr := tolerant.NewClientset(config)
	if err := errors.Join(kubeErr, quorateErr); err != nil {
		return nil, err
	}
	certificate := &admission.Certificate{
		Kube:      kube,
		Namespace: opts.ownNamespace,
		Hosts:     hosts(opts),
		Lifetime:  certificateLifetime,
	}
	leader := admission.NewLeader(&http.Transport{
		DialTLSContext:      certificate.Dial,
		MaxIdleConnsPerHost: 32,
		IdleConnTimeout:     time.Minute,
	})
	ready := func() error { return nil }
	if opts.webhookAddress != "" {
		index, err := admission.NewIndex(quorate, opts.namespace)
		if err != nil {
			return nil, err
		}
		mux := http.NewServeMux()
		mux.Handle("POST "+admission.Path, &admission.Webhook{Kube: kube, Quorate: quorate})
		mux.Handle("POST "+admission.PodsPath, admission.NewPods(index, leader, prometheus.DefaultRegisterer))
		mux.Handle(admission.LeaderPath, leader)
		group.Go(func() error { return certificate.Run(ctx) })
		group.Go(func() error { return index.Run(ctx) })
		group.Go(func() error { return leader.Run(ctx) })
		group.Go(func() error {
			return serve(ctx, opts.webhookAddress, &tls.Config{
				GetCertificate: certificate.Get,
				MinVersion:     tls.VersionTLS12,
			}, mux)
		})
		labelled := startLabelling(ctx, group, kube.CoreV1().Pods(opts.ownNamespace), opts.podName)
		ready = func() error {
			_, err := certificate.Get(nil)
			return errors.Join(err, index.Ready(), labelled())
		}
	}
	if opts.httpAddress != "" {
		group.Go(func() error { return serve(ctx, opts.httpAddress, nil, diagnostics(opts, ready)) })
	}
	return leader, nil
}

// hosts lists what the certificate has to cover. Outside a pod, the API server calls the replica by its own address.
func hosts(opts *options) []string {
	suffix := "." + opts.ownNamespace + ".svc"
	all := []string{admission.Name + suffix}
	for _, side := range sides {
		all = append(all, admission.Name+"-"+side+suffix)
	}
	if host, _, err := net.SplitHostPort(opts.advertised); err == nil && opts.podName == "" {
		all = append(all, host)
	}
	return all
}

func diagnostics(opts *options, ready func() error) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.DefaultGatherer, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	if opts.profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
		mux.HandleFunc("/debug/pprof/trace", pprof.Trace)
	}
	return mux
}

// serve returns once ctx is done and the requests under way have had a moment to end.
func serve(ctx context.Context, address string, config *tls.Config, handler http.Handler) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	server.ErrorLog = klog.NewStandardLogger("WARNING")
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(ending) != nil {
		return server.Close()
	}
	return nil
}
