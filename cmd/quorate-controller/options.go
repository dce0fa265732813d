package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/pkg/controller/core/member"
)

type options struct {
	kubeconfig     string
	namespace      string
	workers        int
	qps            float32
	burst          int
	statusInterval time.Duration
	clusterDomain  string
	// ownNamespace is the pod's, or the kubeconfig context's.
	ownNamespace string

	cleanUp bool

	leaderElect    bool
	leaseNamespace string
	leaseDuration  time.Duration

	httpAddress    string
	profiling      bool
	webhookAddress string
	// advertised is the host and port at which other replicas reach this one's webhook, or empty.
	advertised string
	podName    string

	logFormat string
	verbosity int
}

func parseOptions(args []string) (*options, error) {
	o := &options{}
	flags := pflag.NewFlagSet(controller.Name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.StringVar(&o.kubeconfig, "kubeconfig", "",
		"path to a kubeconfig; default: $KUBECONFIG, ~/.kube/config, then the pod's service account")
	flags.StringVar(&o.namespace, "namespace", "", "keep only the sets in this namespace; default: all")
	flags.BoolVar(&o.cleanUp, "clean-up", false,
		"once Quorate has been removed: end its holds, open its budgets, take its labels off pods, and exit")
	flags.IntVar(&o.workers, "workers", 8, "how many sets are synced at once")
	flags.Float32Var(&o.qps, "kube-api-qps", 100, "requests a second to the API server")
	flags.IntVar(&o.burst, "kube-api-burst", 200, "requests allowed in a burst above --kube-api-qps")
	flags.DurationVar(&o.statusInterval, "status-interval", time.Second,
		"least time between status writes that report only progress; it grows while many sets are at work")
	flags.StringVar(&o.clusterDomain, "cluster-domain", member.DefaultClusterDomain,
		"the cluster's DNS domain, which ends members' full names")
	flags.BoolVar(&o.leaderElect, "leader-elect", true,
		"work only while holding a Lease, so that several replicas can run")
	flags.StringVar(&o.leaseNamespace, "leader-elect-resource-namespace", "",
		"namespace of the Lease; default: the pod's, or the kubeconfig context's")
	flags.DurationVar(&o.leaseDuration, "leader-elect-lease-duration", 15*time.Second,
		"the longest time from when the leader falls silent until a standby takes over")
	flags.StringVar(&o.httpAddress, "http-address", "",
		"where to serve /metrics, /healthz and /readyz, such as :8080; default: nowhere")
	flags.BoolVar(&o.profiling, "profiling", false, "also serve /debug/pprof/ at --http-address")
	flags.StringVar(&o.webhookAddress, "webhook-address", "",
		"where to serve the validating webhooks that manifests/install.yaml registers; default: nowhere")
	advertisedHost := flags.String("advertise-address", "",
		"the IP address or name at which other replicas reach this one's webhook; default: the host in --webhook-address")
	flags.StringVar(&o.podName, "pod-name", "",
		"the replica's own pod, which it labels for one of the webhook's two Services; default: none")
	flags.StringVar(&o.logFormat, "log-format", formatConsole, "console or json")
	flags.IntVarP(&o.verbosity, "v", "v", 0, "log verbosity; 3 adds retries, 6 adds every API request")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	case o.workers < 1 || o.qps <= 0 || o.burst < 1:
		return nil, errors.New("--workers, --kube-api-qps and --kube-api-burst must be above zero")
	case o.leaseDuration < shortestLease:
		return nil, fmt.Errorf("--leader-elect-lease-duration=%s: use %s or more", o.leaseDuration, shortestLease)
	case o.profiling && o.httpAddress == "":
		return nil, errors.New("--profiling needs --http-address")
	case o.logFormat != formatConsole && o.logFormat != formatJSON:
		return nil, fmt.Errorf("--log-format=%s: use %s or %s", o.logFormat, formatConsole, formatJSON)
	case o.verbosity < 0 || o.verbosity > 10:
		return nil, fmt.Errorf("--v=%d: use 0 to 10", o.verbosity)
	case o.webhookAddress == "" && (*advertisedHost != "" || o.podName != ""):
		return nil, errors.New("--advertise-address and --pod-name need --webhook-address")
	case strings.Contains(*advertisedHost, ":") && net.ParseIP(*advertisedHost) == nil:
		return nil, fmt.Errorf("--advertise-address=%s: leave out the port, which is that of --webhook-address",
			*advertisedHost)
	}
	return o, o.advertise(*advertisedHost)
}

// advertise leaves no address for a webhook that listens on every one, unless it is given a host.
func (o *options) advertise(host string) error {
	if o.webhookAddress == "" {
		return nil
	}
	listening, port, err := net.SplitHostPort(o.webhookAddress)
	if err != nil {
		return fmt.Errorf("--webhook-address: %w", err)
	}
	host = cmp.Or(host, listening)
	if host != "" && !net.ParseIP(host).IsUnspecified() {
		o.advertised = net.JoinHostPort(host, port)
	}
	return nil
}

// loadKubeconfig also sets ownNamespace.
func (o *options) loadKubeconfig() (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = o.kubeconfig
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{})
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no cluster to talk to; pass --kubeconfig or set KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	if o.ownNamespace, _, err = loader.Namespace(); err != nil {
		return nil, fmt.Errorf("finding the controller's own namespace: %w", err)
	}
	config.QPS = o.qps
	config.Burst = o.burst
	config.UserAgent = controller.Name
	return config, nil
}
