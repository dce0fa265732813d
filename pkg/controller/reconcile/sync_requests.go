package reconcile

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/timeline"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// WatchAdmission says whether the API server asks Quorate before it takes one of the given pods.
func (s *Sync) WatchAdmission(pods []*corev1.Pod, wantsPolicy bool) member.Admission {
	if s.Admission == nil {
		unchecked := member.Protection{Fault: "this controller does not check for Quorate's admission policy and webhook"}
		return member.Admission{Policy: unchecked, Webhook: unchecked}
	}
	// Neither judges a pod that is on its way out.
	for _, pod := range pods {
		ended := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
		disrupted := member.PodCondition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue
		if pod.Spec.NodeName != "" && pod.DeletionTimestamp == nil && !ended && !disrupted {
			return s.Admission.Watch(s.Key, pod, wantsPolicy)
		}
	}
	return s.Admission.Watch(s.Key, nil, wantsPolicy)
}

// confirmAdmissions reads the members past the cache, if the plan admits a request. The
// plan may count on a pod that has gone since, or take for down a member that is Ready by now, or has a new pod.
func (s *Sync) confirmAdmissions(ctx context.Context, p *plan.Plan) error {
	admitted := slices.DeleteFunc(slices.Clone(p.Answers), func(answer plan.Answer) bool { return answer.Refusal != nil })
	if len(admitted) == 0 || len(p.Members) == 0 || p.Suspended() != nil || p.Set.Spec.Size() == 0 {
		return nil
	}
	pods, err := s.livePods(ctx, p.Snapshot)
	if err != nil {
		return err
	}
	for _, m := range p.Members {
		asked := slices.ContainsFunc(admitted, func(answer plan.Answer) bool { return answer.Request.Pod == m.Name })
		pod := pods[m.Name]
		same := pod != nil && m.Live() && pod.UID == m.Pod.UID && member.PodReady(pod) == m.Ready()
		if !same && (m.Ready() || (asked && pod != nil)) {
			return writer.ErrStale
		}
	}
	return nil
}

// answerRequests ends a sync whose plan may be nil. The requests that it leaves wait for the next sync.
func (s *Sync) answerRequests(ctx context.Context, p *plan.Plan, err error) {
	blocked, isBlocked := errors.AsType[*blockedError](err)
	switch {
	case v1alpha1.Asked(&s.Set.ObjectMeta, v1alpha1.AnnotationSuspended), p == nil && isBlocked && blocked.aside:
		s.inquiries.answerAll(s.Key, nil)
	case p == nil && isBlocked:
		s.refuseUnjudged(blocked)
	case p != nil && p.RepairOnly && err != nil && !writer.Stale(err):
		s.refuseUnjudged(err)
	case p != nil:
		// After a conflict the roster may lack the grants.
		s.giveAnswers(ctx, p, !writer.Stale(err))
	}
}

func (s *Sync) refuseUnjudged(cause error) {
	refusal := member.StallOn(v1alpha1.ReasonCheckFailed,
		"Quorate cannot judge this now: %v. To have it let go, run kubectl quorate suspend %s -n %s",
		cause, s.Set.Name, s.Set.Namespace)
	for _, request := range s.inquiries.requests(s.Key) {
		s.inquiries.noteUnjudged(s.Key, timeline.Refusal{At: s.Clock.Now(), Request: *request, Cause: refusal})
		s.inquiries.answer(s.Key, request, refusal)
	}
}

func (s *Sync) giveAnswers(ctx context.Context, p *plan.Plan, stored bool) {
	for _, answer := range p.Answers {
		if answer.Refusal != nil {
			klog.FromContext(ctx).V(2).Info("Refusing a request",
				"pod", answer.Request.Pod, "user", answer.Request.User, "why", answer.Refusal.Message)
		}
		if answer.Refusal != nil || stored {
			s.inquiries.answer(s.Key, answer.Request, answer.Refusal)
		}
	}
	for _, permit := range p.Permits {
		request := permit.Proposal().Request
		if permit.Act().Requested() && stored {
			s.Announce(ctx, v1alpha1.ReasonAdmitted, "Let %s %s %s", request.User, request.Verb(), permit.Member().Name)
		}
	}
}
