package cluster

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
)

var releaseVersion = regexp.MustCompile(`^\d+\.\d+\.\d+(-[a-z]+\.\d+)?$`)

// A plan is what the launcher, which can reach the network, hands to the host,
// which may not.
type plan struct {
	Dir      string
	Programs map[string]string
	Images   []string
}

func programsFor(opts Options) map[string]fetch.Source {
	sources := map[string]fetch.Source{"etcd": fetch.Etcd}
	for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"} {
		sources[name] = fetch.Kubernetes(name, opts.release())
	}
	if opts.Kind == Simulated {
		sources["kwok"] = fetch.Kwok
		return sources
	}
	sources["kubelet"] = fetch.Kubernetes("kubelet", opts.release())
	sources["coredns"] = fetch.CoreDNS
	sources["runtime"] = fetch.ContainerRuntime
	sources["nftables"] = fetch.Nftables
	return sources
}

// prepare fetches the programs and builds the images that opts call for.
func prepare(ctx context.Context, opts Options) (plan, error) {
	p := plan{Programs: map[string]string{}}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for name, source := range programsFor(opts) {
		group.Go(func() error {
			path, err := source(ctx)
			if err != nil {
				return fmt.Errorf("fetching %s: %w", name, err)
			}
			mu.Lock()
			defer mu.Unlock()
			p.Programs[name] = path
			return nil
		})
	}
	if opts.Kind == Real {
		recipes := append([]image.Recipe{image.Busybox, sandboxImage}, opts.Images...)
		p.Images = make([]string, len(recipes))
		for i, recipe := range recipes {
			group.Go(func() (err error) {
				p.Images[i], err = recipe.Build(ctx)
				return err
			})
		}
	}
	err := group.Wait()
	slices.Sort(p.Images)
	p.Images = slices.Compact(p.Images)
	return p, err
}
