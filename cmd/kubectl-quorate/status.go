package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	watchtools "k8s.io/client-go/tools/watch"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

type statusOptions struct {
	watch, allNamespaces bool
	timeout              time.Duration
	output               format
}

func (p *plugin) statusCommand() *cobra.Command {
	var o statusOptions
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Show members by domain, what can be spared, and what a set or a guard waits for",
		Example: `  kubectl quorate status

  # Follow a rollout; exits with 0 once it has settled, and 1 on a stall, a timeout, or a set that is degraded
  kubectl quorate status etcd --watch --timeout 10m`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: p.complete(setName),
		RunE:              func(cmd *cobra.Command, args []string) error { return p.status(cmd.Context(), args, o) },
	}
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "show progress until the sets have settled or one stalls")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "how long to watch; default: without end")
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "show the sets and guards of every namespace")
	o.output.addTo(cmd)
	return cmd
}

func (p *plugin) status(ctx context.Context, args []string, o statusOptions) (failure error) {
	targets, err := p.listTargets(ctx, args, o.allNamespaces)
	if err != nil {
		return err
	}
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, o.timeout)
	defer cancel()
	all := metav1.List{Items: []runtime.RawExtension{}}
	all.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("QuorumSetList"))
	for _, t := range targets {
		if o.watch && failure == nil {
			failure = p.watch(ctx, t, o)
		}
		item := t.resource.printable()
		all.Items = append(all.Items, runtime.RawExtension{Object: item})
		if item.GetObjectKind().GroupVersionKind().Kind+"List" != all.Kind {
			all.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "List"}
		}
	}
	draw := func() {
		if len(targets) == 0 {
			fmt.Fprintln(p.ErrOut, "There are no QuorumSets or QuorumGuards here.")
		}
		for i, t := range targets {
			if i > 0 || o.watch {
				fmt.Fprintln(p.Out)
			}
			view.To(p.Out).Status(t.set, t.resource.guarded())
		}
	}
	if len(args) == 1 {
		return errors.Join(show(p, o.output, all.Items[0], draw), failure)
	}
	return errors.Join(show(p, o.output, all, draw), failure)
}

func (p *plugin) listTargets(ctx context.Context, args []string, everywhere bool) ([]*target, error) {
	if len(args) == 1 && everywhere {
		return nil, unreadableError{errors.New("a name is looked up in one namespace; leave out --all-namespaces")}
	} else if len(args) == 1 {
		t, err := p.find(ctx, args[0])
		return []*target{t}, err
	}
	n, err := p.connect()
	if everywhere {
		n, err = p.connectTo(metav1.NamespaceAll)
	}
	if err != nil {
		return nil, err
	}
	return everyTarget(ctx, n)
}

// watch leaves the last version that it saw in t.
func (p *plugin) watch(ctx context.Context, t *target, o statusOptions) (err error) {
	if t.Namespace, err = p.connectTo(t.set.Namespace); err != nil {
		return err
	}
	progress := p.prose(o.output)
	last := ""
	err = t.follow(ctx, func() (bool, error) {
		if line := view.Progress(t.set); line != last {
			fmt.Fprintln(progress, line)
			last = line
		}
		state := view.StateOf(t.set)
		switch {
		case state == view.Stalled:
			return false, fmt.Errorf("%s has stalled", t.set.Name)
		case state == view.Settled && view.Degraded(t.set):
			return false, fmt.Errorf("%s has no work left, and is degraded", t.set.Name)
		default:
			return state == view.Settled, nil
		}
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%s has not settled within %s", t.set.Name, o.timeout)
	}
	return err
}
