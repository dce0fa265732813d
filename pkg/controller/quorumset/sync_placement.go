package quorumset

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// syncPlacement creates the members' claims and pods in their domains. One
// member's failure does not hold back the others, and the first is reported.
func (s *setSync) syncPlacement(ctx context.Context, p *plan.Plan) error {
	var first error
	for _, creation := range p.Creations {
		err := s.createMember(ctx, p, creation)
		if first == nil {
			first = err
		}
	}
	return first
}

func (s *setSync) createMember(ctx context.Context, p *plan.Plan, creation plan.Creation) error {
	for _, claim := range creation.Claims {
		// A claim that the cache lacks may be bound already, and so overrule the pod's domain.
		if err := s.claimWriter.Create(ctx, claim); apierrors.IsAlreadyExists(err) {
			return writer.ErrStale
		} else if err != nil {
			return err
		}
	}
	pod := creation.Pod
	if pod == nil {
		return nil
	}
	if err := s.PodWriter.Create(ctx, pod); apierrors.IsAlreadyExists(err) {
		return s.explainTakenName(ctx, pod.Name)
	} else if err != nil {
		return err
	}
	// The Event of its restart has said what it returns on.
	if p.Restarting.Has(pod.Name) {
		return nil
	}
	where := ""
	if domain := pod.Labels[v1alpha1.LabelDomain]; domain != "" {
		where = " in " + domain
	}
	s.Announce(ctx, v1alpha1.ReasonCreated,
		"Created %s%s on revision %s", pod.Name, where, pod.Labels[v1alpha1.LabelRevision])
	return nil
}

// explainTakenName looks at a pod that has a member's name but is not among the set's cached pods.
func (s *setSync) explainTakenName(ctx context.Context, name string) error {
	pod, err := s.Kube.CoreV1().Pods(s.Set.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return writer.ErrStale
	case err != nil:
		return fmt.Errorf("reading pod %s: %w", name, err)
	case pod.DeletionTimestamp != nil:
		return reconcile.Retrying(member.WaitFor(v1alpha1.ReasonNameTaken,
			"an earlier pod named %s is still terminating", name))
	case !metav1.IsControlledBy(pod, s.Set):
		if err := s.inherit(ctx); err != nil {
			return err
		}
		return reconcile.Retrying(member.StallOn(v1alpha1.ReasonNameTaken,
			"a pod named %s exists and does not belong to this set; delete it, or rename the set", name))
	case pod.Labels[v1alpha1.LabelSet] == s.Set.Name:
		return writer.ErrStale
	}
	return s.PodWriter.Update(ctx, pod, func(pod *corev1.Pod) {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, v1alpha1.LabelSet, s.Set.Name)
	})
}

// syncClaims changes existing claims.
func (s *setSync) syncClaims(ctx context.Context, p *plan.Plan) error {
	var errs []error
	for _, edit := range p.ClaimEdits {
		errs = append(errs, s.claimWriter.Patch(ctx, edit.Old, edit.New))
	}
	return errors.Join(errs...)
}

func (s *setSync) deleteClaims(ctx context.Context, p *plan.Plan) error {
	for _, permit := range p.Permits {
		for _, claim := range permit.Claims() {
			if err := writer.DeleteClaim(ctx, s.claimWriter, claim, permit); err != nil {
				return err
			}
			s.Announce(ctx, v1alpha1.ReasonClaimDeleted, "Deleted claim %s, whose member has left", claim.Name)
		}
	}
	return nil
}
