package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func (p *plugin) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "resume NAME",
		Short:             "End a pause, approve the canaries, or end a halt under onFailure: Pause",
		Example:           "  kubectl quorate resume etcd",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: p.complete(setName),
		RunE: p.onEither(func(ctx context.Context, t *target) error {
			values, outcome := annotations{v1alpha1.AnnotationPaused: nil, v1alpha1.AnnotationResume: token()}, t.set.Name+" is resumed."
			if reason, _ := view.Waits(t.set); reason == v1alpha1.ReasonPaused || reason == v1alpha1.ReasonRolloutHalted || reason == v1alpha1.ReasonCanaryPaused {
				return p.request(ctx, t, values, outcome)
			}
			if err := t.annotate(ctx, values); err != nil {
				return err
			}
			_, err := fmt.Fprintln(p.Out, outcome)
			return err
		}),
	}
}
