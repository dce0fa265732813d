package main

import (
	"cmp"
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/manifest"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
)

// quorumSet is the resource that has its own pods, claims and revisions.
type quorumSet struct{ *v1alpha1.QuorumSet }

func (s quorumSet) statefulSets() []string         { return nil }
func (s quorumSet) validate() field.ErrorList      { return validation.Validate(s.QuorumSet) }
func (s quorumSet) hasMember(pod *corev1.Pod) bool { return metav1.IsControlledBy(pod, s) }
func (s quorumSet) reference() string              { return "qs/" + s.Name }

func (s quorumSet) guarded() []string {
	if meta.IsStatusConditionTrue(s.Status.Conditions, v1alpha1.ConditionDisruptionsGuarded) {
		return []string{"evictions", "deletes"}
	}
	return nil
}

func (s quorumSet) letGo(context.Context, *live.Namespace) ([]string, error) {
	return []string{"A change to the set waits until the suspension ends."}, nil
}

func (s quorumSet) claimsThatGo(_ context.Context, _ *live.Namespace, name string) (claims []string, _ error) {
	if s.Spec.Retention().WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType {
		for _, template := range s.Spec.VolumeClaimTemplates {
			claims = append(claims, s.ClaimName(template.Name, v1alpha1.Ordinal(name)))
		}
	}
	return claims, nil
}

func (s quorumSet) facts(ctx context.Context, n *live.Namespace) (member.Facts, error) {
	return n.SetFacts(ctx, s.QuorumSet)
}

func (s quorumSet) vet(context.Context, *target, operation) ([]string, error) { return nil, nil }

func (s quorumSet) observe(context.Context, *live.Namespace) (*v1alpha1.QuorumSet, error) {
	return s.QuorumSet, nil
}

func (s quorumSet) until(ctx context.Context, n *live.Namespace, done func(resource) (bool, error)) error {
	return live.Until(ctx, n.Sets(), s.QuorumSet, func(now *v1alpha1.QuorumSet) (bool, error) {
		return done(quorumSet{now})
	})
}

func (s quorumSet) patch(ctx context.Context, n *live.Namespace, fields live.Metadata) error {
	return live.PatchMetadata(ctx, n.Sets(), s.Name, fields)
}

func (s quorumSet) printable() runtime.Object {
	set := s.DeepCopy()
	set.SetGroupVersionKind(v1alpha1.QuorumSetKind)
	set.ManagedFields = nil
	return set
}

const countsAsNew = "there is no set of this name in %s, so it counts as new"

func (s quorumSet) review(e *edit, c *candidate) (warnings []string, _ error) {
	old, err := s.checkAgainst(e.baselines, c)
	if err != nil {
		return nil, err
	}
	if len(c.errs) == 0 {
		warnings = setowner.Warnings(old, s.QuorumSet)
	}
	if e.from != "" && old == nil {
		warnings = append(warnings, fmt.Sprintf(countsAsNew, e.from))
	}
	return warnings, nil
}

// checkAgainst checks the set as a change to its namesake in a stream, and returns that, or nil if there is none.
func (s quorumSet) checkAgainst(stream *manifest.Stream, c *candidate) (*v1alpha1.QuorumSet, error) {
	old, err := s.namesake(stream)
	if err != nil || old == nil {
		c.note(s.validate())
		return nil, err
	}
	s.Namespace = cmp.Or(s.Namespace, old.Namespace)
	c.note(validation.ValidateChange(s.QuorumSet, validation.BaselineOf(old)))
	return old, nil
}

// namesake is the set of the same name in a stream, or the StatefulSet of that name as a set.
func (s quorumSet) namesake(stream *manifest.Stream) (*v1alpha1.QuorumSet, error) {
	for _, object := range stream.Named(s.Namespace, s.Name) {
		old, ours := candidateOf(object)
		if isStatefulSet(object) {
			var statefulSet *appsv1.StatefulSet
			statefulSet, old.errs = manifest.Decode[appsv1.StatefulSet](object)
			if statefulSet != nil {
				old.resource = quorumSet{convert.Before(s.QuorumSet, statefulSet)}
			}
		} else if _, isGuard := old.resource.(quorumGuard); isGuard || !ours {
			continue
		}
		if err := old.check(); err != nil {
			return nil, unreadableError{fmt.Errorf("%s is no valid set to start from: %w", object, err)}
		}
		return old.resource.AsSet(), nil
	}
	return nil, nil
}

func (s quorumSet) previewFromFiles(e *edit, c *candidate) (*preview.Cluster, error) {
	s.Namespace = cmp.Or(s.Namespace, *e.flags.Namespace)
	old, err := s.checkAgainst(e.baselines, c)
	if err != nil || len(c.errs) > 0 {
		return nil, err
	}
	s.Namespace = cmp.Or(s.Namespace, metav1.NamespaceDefault) // It seeds the choice between equal domains.
	if old == nil {
		e.warn(s.Name + ": " + fmt.Sprintf(countsAsNew, e.from))
		return setowner.Preview(nil, s.QuorumSet, e.domains)
	}
	old.Namespace = s.Namespace
	return setowner.Preview(old, s.QuorumSet, domainsOr(e.domains, old))
}

func (s quorumSet) preview(ctx context.Context, e *edit, c *candidate) (*preview.Cluster, error) {
	if e.from != "" {
		return s.previewFromFiles(e, c)
	}
	n, err := e.namespaceOf(s)
	if err != nil {
		return nil, err
	}
	if err := s.checkAsApplied(ctx, n, c); err != nil || len(c.errs) > 0 {
		return nil, err
	}
	return e.previewLive(ctx, n, s.QuorumSet, e.planOptions)
}

// checkAsApplied makes the set what kubectl apply would store, and checks that.
func (s quorumSet) checkAsApplied(ctx context.Context, n *live.Namespace, c *candidate) error {
	if owner, err := n.GetStatefulSet(ctx, s.Name); err == nil && owner != nil {
		return fmt.Errorf("StatefulSet %s exists, so Quorate would touch nothing; to compare with it, run\n"+
			"  kubectl get statefulset %[1]s -o yaml | kubectl quorate plan -f FILE --from -", owner.Name)
	}
	s.Namespace = n.Name
	s.Status = v1alpha1.QuorumSetStatus{}
	old, err := n.GetSet(ctx, s.Name)
	if err != nil || old == nil {
		c.note(s.validate())
		return err
	}
	s.UID = old.UID
	s.Status = old.Status
	s.Annotations = labels.Merge(old.Annotations, s.Annotations)
	s.Spec.Replicas = cmp.Or(s.Spec.Replicas, old.Spec.Replicas)
	base, err := n.Baseline(ctx, old)
	c.note(validation.ValidateChange(s.QuorumSet, base))
	return err
}

func (s quorumSet) factsToProbe(ctx context.Context, n *live.Namespace, name string) (member.Facts, error) {
	if applied, err := n.GetSet(ctx, name); err == nil && applied != nil {
		return n.SetFacts(ctx, applied)
	} else if err != nil && !apierrors.IsForbidden(err) {
		return member.Facts{}, err
	}
	s.Name = name
	s.Namespace = n.Name
	return n.FactsBefore(ctx, s.QuorumSet)
}
