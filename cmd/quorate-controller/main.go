// Command quorate-controller keeps the QuorumSets and QuorumGuards of a cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/reconcile/metrics"
)

func main() {
	opts, err := parseOptions(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	} else if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", controller.Name, err)
		os.Exit(2)
	}
	setUpLogging(opts.logFormat, opts.verbosity)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	if err := run(ctx, opts); err != nil {
		klog.ErrorS(err, "Stopping")
		klog.FlushAndExit(klog.ExitFlushTimeout, 1)
	}
	klog.Flush()
}

func run(ctx context.Context, opts *options) error {
	metrics.RegisterClient(prometheus.DefaultRegisterer)
	config, err := opts.loadKubeconfig()
	if err != nil {
		return err
	}
	if opts.cleanUp {
		return cleanUp(ctx, opts, config)
	}
	// Events and drivers have a client, and so a rate limit, of their own.
	side, err := kubernetes.NewForConfig(protobuf(config))
	if err != nil {
		return err
	}
	if err := checkInstalled(side); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	leader, err := startServers(ctx, group, opts, config)
	if err != nil {
		return err
	}
	checker, err := newChecker(config)
	if err != nil {
		return err
	}
	r := &replica{opts: opts, config: rest.CopyConfig(config), side: side, leader: leader, checker: checker}
	group.Go(func() error { return r.lead(ctx) })
	return group.Wait()
}

// protobuf is for built-in types only: custom resources have no such encoding.
func protobuf(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	return config
}

// checkInstalled allows five seconds for a CRD that has just been applied to be served.
func checkInstalled(kube kubernetes.Interface) error {
	err := retry.OnError(wait.Backoff{Duration: 250 * time.Millisecond, Steps: 20}, apierrors.IsNotFound, func() error {
		_, err := kube.Discovery().ServerResourcesForGroupVersion(v1alpha1.SchemeGroupVersion.String())
		return err
	})
	if apierrors.IsNotFound(err) {
		return errors.New("the cluster has no QuorumSet resource; run kubectl apply -f manifests/crd.yaml")
	} else if err != nil {
		return fmt.Errorf("reaching the API server: %w", err)
	}
	return nil
}
