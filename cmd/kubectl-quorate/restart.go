package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
)

func (p *plugin) restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart (NAME|MEMBER | --together NAME)",
		Short: "Restart every member of a set or a guard, or one, within the budget",
		Long: "With --together, all members stop at once, which is an OUTAGE. That is for a change\n" +
			"that members cannot take one by one, such as a new CA or MinIO's binary.",
		Example: `  kubectl quorate restart etcd && kubectl quorate status etcd --watch
  kubectl quorate restart etcd-1
  kubectl quorate restart --together minio --dry-run`,
	}
	together := cmd.Flags().Bool("together", false, "stop all members at once, past the budget")
	dryRun := cmd.Flags().Bool("dry-run", false, "with --together, only show what would happen")
	yes := addYesFlag(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *dryRun && !*together {
			return unreadableError{errors.New("--dry-run needs --together")}
		}
		return nil
	}
	return p.onTarget(cmd, byNameOrMember, restarting, func(ctx context.Context, t *target) error {
		if *together {
			return p.restartTogether(ctx, t, *dryRun, *yes)
		}
		who := "The members of " + t.set.Name + " restart"
		if t.pod != nil {
			who = t.pod.Name + " restarts"
		}
		return p.request(ctx, t, annotations{v1alpha1.AnnotationRestart: token()}, t.statusChanges(),
			who+" as the budget allows.")
	})
}

// restartTogether leaves its request on the set or guard until it has seen the outcome. One
// that it finds there is from a run that was interrupted, and it goes on with that.
func (p *plugin) restartTogether(ctx context.Context, t *target, dryRun, yes bool) error {
	if t.pod != nil {
		return unreadableError{
			fmt.Errorf("%s is one member, and --together is for all; name %s instead", t.pod.Name, t.set.Name),
		}
	}
	facts, err := t.resource.facts(ctx, t.Namespace)
	if err != nil {
		return err
	}
	s := member.Take(facts)
	request := s.TogetherRequest()
	earlier := t.set.Annotations[v1alpha1.AnnotationRestartTogether]
	switch {
	case s.Any(s.GoesTogether):
		request = earlier
		fmt.Fprintln(p.Out, "An earlier run has asked for this restart, and this one goes on with it.")
	case earlier != "" && justRestarted(s):
		fmt.Fprintln(p.Out, "An earlier run has just restarted the members together, so they are not restarted again.")
		if dryRun {
			return nil
		}
		return t.markTogether(ctx, nil)
	case request == "":
		return fmt.Errorf("%s has no pod to restart", t.set.Name)
	}
	proposals, refusal := preview.Together(facts, request)
	if refusal != nil {
		return errors.New(refusal.Message + wayToWithdraw(t, request == earlier))
	}
	fmt.Fprintf(p.Out,
		"This is an OUTAGE: %s serves nothing until enough members are back. These pods are deleted at once:\n", t.set.Name)
	for _, proposal := range proposals {
		fmt.Fprintf(p.Out, "  %s, which returns on revision %s\n", proposal.Member.Name, proposal.To.Name)
	}
	if dryRun {
		return nil
	}
	if err := p.ask(ctx, yes, "Stop all members of "+t.set.Name+"?"); err != nil {
		return fmt.Errorf("%w%s", err, wayToWithdraw(t, request == earlier))
	}
	if err := t.markTogether(ctx, &request); err != nil {
		return err
	}
	if err := t.awaitTogether(ctx, request); err != nil {
		return err
	}
	watch := shell.Namespace(t.Name).Quorate("status", t.resource.reference(), "--watch")
	_, err = fmt.Fprintf(p.Out,
		"The members of %s are restarting together. Follow their return with:\n  %s\n", t.set.Name, watch)
	return err
}

// justRestarted reports whether every live pod is recent and up to date. A run that finds an earlier request
// is then a repeat of it. Otherwise it is a new one, made long after an interruption or for another change.
func justRestarted(s *member.Snapshot) bool {
	return !s.Any(func(m *member.Member) bool {
		return m.Live() && (m.Outdated() || s.Now.Sub(m.Pod.CreationTimestamp.Time) > s.Deadline())
	})
}

func wayToWithdraw(t *target, stands bool) string {
	if !stands {
		return ""
	}
	return "\nThe earlier request still stands. To withdraw it, take the annotation " +
		v1alpha1.AnnotationRestartTogether + " off " + t.set.Name
}

// markTogether sets the annotation, or with nil removes it.
func (t *target) markTogether(ctx context.Context, request *string) error {
	fields := live.Metadata{"uid": t.set.UID, "annotations": annotations{v1alpha1.AnnotationRestartTogether: request}}
	return t.resource.patch(ctx, t.Namespace, fields)
}

// togetherTime leaves the controller time for its dry runs, and for a standby to take over.
const togetherTime = 4 * reactionTime

// awaitTogether waits until the pods are deleted. If none is, it withdraws
// the request, which would otherwise be an outage at some later time.
func (t *target) awaitTogether(ctx context.Context, request string) error {
	waiting, cancel := context.WithTimeout(ctx, togetherTime)
	defer cancel()
	changed := t.statusChanges()
	err := t.follow(waiting, func() (bool, error) {
		_, message := view.Waits(t.set)
		refused := changed() && view.StateOf(t.set) == view.Stalled && strings.HasPrefix(message, gate.NotTogether)
		remaining, err := t.remainingTogether(waiting, request)
		return refused || len(remaining) == 0, err
	})
	const again = "the request stands, so run the same command again"
	if err != nil && (waiting.Err() == nil || ctx.Err() != nil) {
		return fmt.Errorf("%w; %s", err, again)
	}
	remaining, err := t.remainingTogether(ctx, request)
	if err != nil {
		return fmt.Errorf("%w; %s", err, again)
	}
	_, cause := view.Waits(t.set)
	if !strings.HasPrefix(cause, gate.NotTogether) {
		cause = fmt.Sprintf("Quorate has not acted within %s; check that it is running, and is as new as this plugin",
			togetherTime)
	}
	requested := len(strings.Split(request, ","))
	if len(remaining) > 0 && len(remaining) < requested {
		return fmt.Errorf("%s did not stop with the rest: %s\nMend that; %s", member.Names(remaining), cause, again)
	}
	if err := t.markTogether(ctx, nil); err != nil || len(remaining) == 0 {
		return err
	}
	return errors.New(cause + "\nThe request is withdrawn")
}

// remainingTogether lists the members whose pods a request names, and that are not being deleted.
func (t *target) remainingTogether(ctx context.Context, request string) ([]*member.Member, error) {
	facts, err := t.resource.facts(ctx, t.Namespace)
	if err != nil {
		return nil, err
	}
	return member.Take(facts).Where(func(m *member.Member) bool { return m.NamedIn(request) }), nil
}
