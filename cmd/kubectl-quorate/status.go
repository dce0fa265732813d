package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	watchtools "k8s.io/client-go/tools/watch"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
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
		Short: "Show members by domain, what can be spared, and what a set waits for",
		Example: `  kubectl quorate status

  # Follow a rollout; exits with 0 once it has settled, and 1 on a stall or a timeout
  kubectl quorate status etcd --watch --timeout 10m`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: p.complete(setName),
		RunE:              func(cmd *cobra.Command, args []string) error { return p.status(cmd.Context(), args, o) },
	}
	cmd.Flags().BoolVarP(&o.watch, "watch", "w", false, "show progress until the sets have settled or one stalls")
	cmd.Flags().DurationVar(&o.timeout, "timeout", 0, "how long to watch; default: without end")
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "show the sets of every namespace")
	o.output.addTo(cmd)
	return cmd
}

func (p *plugin) status(ctx context.Context, args []string, o statusOptions) (failure error) {
	list, err := p.listSets(ctx, args, o.allNamespaces)
	if err != nil {
		return err
	}
	ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, o.timeout)
	defer cancel()
	for i := range list.Items {
		if o.watch && failure == nil {
			failure = p.watch(ctx, &list.Items[i], o)
		}
		list.Items[i].SetGroupVersionKind(v1alpha1.QuorumSetKind)
		list.Items[i].ManagedFields = nil
	}
	draw := func() {
		if len(list.Items) == 0 {
			fmt.Fprintln(p.ErrOut, "There are no QuorumSets here.")
		}
		for i := range list.Items {
			if i > 0 || o.watch {
				fmt.Fprintln(p.Out)
			}
			view.To(p.Out).Status(&list.Items[i])
		}
	}
	if len(args) == 1 {
		return errors.Join(show(p, o.output, list.Items[0], draw), failure)
	}
	list.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind("QuorumSetList"))
	return errors.Join(show(p, o.output, list, draw), failure)
}

func (p *plugin) listSets(ctx context.Context, args []string, everywhere bool) (*v1alpha1.QuorumSetList, error) {
	if len(args) == 1 && everywhere {
		return nil, unreadableError{errors.New("a name is looked up in one namespace; leave out --all-namespaces")}
	} else if len(args) == 1 {
		t, err := p.findSet(ctx, args[0])
		if err != nil {
			return nil, err
		}
		return &v1alpha1.QuorumSetList{Items: []v1alpha1.QuorumSet{*t.set}}, nil
	}
	connect := p.connect
	if everywhere {
		connect = func() (*live.Namespace, error) { return p.connectTo(metav1.NamespaceAll) }
	}
	n, err := connect()
	if err != nil {
		return nil, err
	}
	return n.Sets.List(ctx, metav1.ListOptions{})
}

// watch leaves the last version that it saw in set.
func (p *plugin) watch(ctx context.Context, set *v1alpha1.QuorumSet, o statusOptions) error {
	n, err := p.connectTo(set.Namespace)
	if err != nil {
		return err
	}
	progress, last := p.Out, ""
	if o.output != "" {
		progress = p.ErrOut
	}
	err = n.Until(ctx, set.DeepCopy(), func(now *v1alpha1.QuorumSet) (bool, error) {
		now.DeepCopyInto(set)
		if line := view.Progress(set); line != last {
			fmt.Fprintln(progress, line)
			last = line
		}
		if view.StateOf(set) == view.Stalled {
			return false, fmt.Errorf("%s has stalled", set.Name)
		}
		return view.StateOf(set) == view.Settled, nil
	})
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("%s has not settled within %s", set.Name, o.timeout)
	}
	return err
}
