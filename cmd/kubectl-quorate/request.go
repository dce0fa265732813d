package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/equality"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

func (p *plugin) pauseCommand() *cobra.Command {
	return p.onTarget(&cobra.Command{
		Use:     "pause NAME",
		Short:   "Pause rollouts and scaling",
		Long:    "The budget is kept, and missing pods are still recreated. A paused guard holds a scale-down, but not a scale-up.",
		Example: "  kubectl quorate pause etcd",
	}, byName, pausing, func(ctx context.Context, t *target) error {
		return p.request(ctx, t, annotations{v1alpha1.AnnotationPaused: new("true")}, nil, t.set.Name+" is paused.")
	})
}

func (p *plugin) resumeCommand() *cobra.Command {
	return p.onTarget(&cobra.Command{
		Use:     "resume NAME",
		Short:   "End a pause, approve the canaries, end a halt, or roll out an edit that is older than its guard",
		Example: "  kubectl quorate resume etcd",
	}, byName, pausing, func(ctx context.Context, t *target) error {
		var shown func() bool
		if awaitsResume(t.set) {
			shown = t.statusChanges()
		}
		values := annotations{v1alpha1.AnnotationPaused: nil, v1alpha1.AnnotationResume: token()}
		return p.request(ctx, t, values, shown, t.set.Name+" is resumed.")
	})
}

// resumable are the waits that resume ends.
var resumable = []v1alpha1.Reason{
	v1alpha1.ReasonPaused, v1alpha1.ReasonRolloutHalted, v1alpha1.ReasonCanaryPaused, v1alpha1.ReasonEarlierEdit,
}

func awaitsResume(set *v1alpha1.QuorumSet) bool {
	reason, _ := view.Waits(set)
	return slices.Contains(resumable, reason)
}

func (p *plugin) forceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "force MEMBER",
		Short:   "Restart a member now, past the budget and every check",
		Long:    "This can cost quorum. The member returns with its data, and on the latest revision if a rollout is waiting for it.",
		Example: "  kubectl quorate force etcd-1",
	}
	yes := addYesFlag(cmd)
	return p.onTarget(cmd, byMember, forcing, func(ctx context.Context, t *target) error {
		others := 0
		for _, m := range t.set.Status.Members {
			if m.Name != t.pod.Name && m.Health == v1alpha1.Healthy {
				others++
			}
		}
		question := fmt.Sprintf("Healthy members without %s: %d; needed: %d. Go ahead?",
			t.pod.Name, others, t.set.Status.Quorum)
		if err := p.ask(ctx, *yes, question); err != nil {
			return err
		}
		return p.request(ctx, t, annotations{v1alpha1.AnnotationForce: new("true")}, t.statusChanges(),
			t.pod.Name+" is taken down now.")
	})
}

// annotations holds new values, and nil for those to remove.
type annotations map[string]*string

// token is a value that an annotation has not had before.
func token() *string { return new(time.Now().UTC().Format(time.RFC3339Nano)) }

// reactionTime is well over the controller's default interval between status writes.
const reactionTime = 10 * time.Second

// request annotates the member's pod, or else the set or the guard,
// and unless shown is nil, waits for status to show the request.
// An annotation makes no new generation, so until then a status --watch would take the old status for the outcome.
func (p *plugin) request(
	ctx context.Context, t *target, values annotations, shown func() bool, outcome string,
) (err error) {
	// The uid keeps the request from an object that has been recreated meanwhile.
	if t.pod != nil {
		err = live.PatchMetadata(ctx, t.Kube.CoreV1().Pods(t.Name), t.pod.Name,
			live.Metadata{"uid": t.pod.UID, "annotations": values})
	} else {
		err = t.resource.patch(ctx, t.Namespace, live.Metadata{"uid": t.set.UID, "annotations": values})
	}
	if err != nil {
		return err
	}
	if shown != nil {
		if err := t.await(ctx, shown); err != nil {
			p.warn("the request is recorded, but the set's status does not show it yet; " +
				"see whether it is stalled, and whether Quorate is running")
		}
	}
	_, err = fmt.Fprintln(p.Out, outcome)
	return err
}

// statusChanges gives a test of whether the target's status has changed since this call.
func (t *target) statusChanges() func() bool {
	before := t.set.Status
	return func() bool { return !equality.Semantic.DeepEqual(t.set.Status, before) }
}

// await follows the target for as long as the controller may take to react.
func (t *target) await(ctx context.Context, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, reactionTime)
	defer cancel()
	err := t.follow(ctx, func() (bool, error) { return done(), nil })
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("the status of %s does not describe its latest spec; check that Quorate is running", t.set.Name)
	}
	return err
}
