package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// Adoption takes one object back.
type Adoption func(context.Context) error

// Adopt takes back the roster and the other objects that carry the set's label but not its UID, as they
// do after a restore from backup or an orphaning delete. The sync goes on only if there is none that can be had.
func (s *Sync) Adopt(ctx context.Context, others ...[]Adoption) error {
	adoptions := append(Adoptions(s, s.rosterWriter.SetOwners, s.Roster), slices.Concat(others...)...)
	if len(adoptions) == 0 {
		return nil
	}
	// The garbage collector orphans a deleted set's objects.
	// Taking them back from a stale cache would get them deleted with it.
	fresh, err := s.client.fetch(ctx, s.Set.Namespace, s.Set.Name)
	if err != nil {
		return fmt.Errorf("checking that the set still exists: %w", err)
	}
	if fresh.GetUID() != s.Set.UID || fresh.GetDeletionTimestamp() != nil {
		return writer.ErrStale
	}
	var errs []error
	for _, adopt := range adoptions {
		if err := adopt(ctx); err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) < len(adoptions) {
		s.Announce(ctx, v1alpha1.ReasonAdopted, "Adopted %d objects that carry the set's label", len(adoptions)-len(errs))
	} else if !writer.Stale(errors.Join(errs...)) {
		s.unadopted = errs[0]
		return nil
	}
	return writer.ErrStale
}

// Adoptions has one for each orphan among the candidates, which may be nil.
func Adoptions[T caches.Object](
	s *Sync, setOwners func(context.Context, T, []metav1.OwnerReference) error, candidates ...T,
) []Adoption {
	var adoptions []Adoption
	for _, candidate := range candidates {
		if caches.Present(candidate) && s.Orphaned(candidate) {
			owners := slices.DeleteFunc(slices.Clone(candidate.GetOwnerReferences()), s.isFormerSelf)
			owners = append(owners, s.Owner.ChildMeta("").OwnerReferences...)
			adoptions = append(adoptions, func(ctx context.Context) error { return setOwners(ctx, candidate, owners) })
		}
	}
	return adoptions
}

// Orphaned reports whether an object is one to adopt.
func (s *Sync) Orphaned(object metav1.Object) bool {
	owner := metav1.GetControllerOfNoCopy(object)
	if object.GetDeletionTimestamp() != nil || (owner != nil && !s.isFormerSelf(*owner)) {
		return false
	}
	return labels.SelectorFromValidatedSet(s.Owner.ChildMeta("").Labels).Matches(labels.Set(object.GetLabels()))
}

func (s *Sync) isFormerSelf(owner metav1.OwnerReference) bool {
	return owner.UID != s.Set.UID && owner.Name == s.Set.Name &&
		owner.Kind == s.Owner.ChildMeta("").OwnerReferences[0].Kind
}
