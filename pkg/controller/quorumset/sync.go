package quorumset

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/tolerant"
)

// setSync is one sync of one QuorumSet.
type setSync struct {
	*reconcile.Sync
	controller     *Controller
	claimWriter    writer.Writer[*corev1.PersistentVolumeClaim]
	revisionWriter writer.Writer[*appsv1.ControllerRevision]
	serviceWriter  writer.Writer[*corev1.Service]
	cronJobWriter  writer.Writer[*batchv1.CronJob]
}

func (s *setSync) Plan(ctx context.Context) (*plan.Plan, error) {
	if s.Cluster.StatefulSets.Get(s.Set.Namespace, s.Set.Name) != nil {
		return nil, reconcile.StandingAside(member.StallOn(v1alpha1.ReasonStatefulSetExists,
			"StatefulSet %s would own the same pods, so Quorate touches nothing until it is gone; run kubectl quorate adopt statefulset/%[1]s",
			s.Set.Name))
	}
	if s.Roster == nil && s.controller.GuardRosters.Get(s.Set.Namespace, s.Set.RosterName()) != nil {
		return nil, reconcile.StandingAside(member.StallOn(v1alpha1.ReasonNameTaken,
			"a QuorumGuard of the same name has ConfigMap %s; delete that guard, or rename the set", s.Set.RosterName()))
	}
	if err := s.resolveSpec(); err != nil {
		return nil, err
	}
	if s.mayInherit() {
		if err := s.inherit(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.adoptOrphans(ctx); err != nil {
		return nil, err
	}
	facts, err := s.gather()
	if err != nil {
		return nil, err
	}
	return s.Decide(ctx, facts, s.Set.Generation)
}

// Apply has each write announced by the roster and covered by the budget before it is made,
// so the controller may die between any two.
func (s *setSync) Apply(ctx context.Context, p *plan.Plan) (*plan.Plan, error) {
	p, intentErr := s.StoreIntent(ctx, p, func(ctx context.Context, p *plan.Plan) error {
		if err := s.syncRevision(ctx, p); err != nil {
			return err
		}
		return s.SyncRoster(ctx, p)
	})
	if writer.Stale(intentErr) {
		return p, intentErr
	}
	budgetErr := s.SyncPDB(ctx, p.Snapshot, p.Budget)
	if s.AwaitsBudget(budgetErr) {
		return p, errors.Join(intentErr, budgetErr)
	}
	errs := []error{
		intentErr, budgetErr, s.syncService(ctx), s.syncPlacement(ctx, p), s.syncClaims(ctx, p), s.syncTasks(ctx, p),
	}
	if budgetErr != nil {
		return p, errors.Join(append(errs, s.ClearFinished(ctx, p))...)
	}
	rotationErr := s.SyncRotation(ctx, p)
	s.SyncMembership(ctx, p, rotationErr)
	errs = append(errs, rotationErr, s.deleteClaims(ctx, p))
	if intentErr == nil {
		errs = append(errs, s.syncHistory(ctx, p))
	}
	return p, errors.Join(errs...)
}

func (s *setSync) Status(next *v1alpha1.QuorumSetStatus, _ *plan.Plan) (whole any, news bool) {
	return next, false
}

// resolveSpec validates the spec and names its revision.
// In place of a bad spec, the rest of the sync sees the last accepted one.
func (s *setSync) resolveSpec() error {
	desired := &s.Memory.Desired
	if desired.Update != nil && desired.Rejection == nil && desired.Generation == s.Set.Generation && s.Roster != nil &&
		desired.Update.Restart == s.Set.Annotations[v1alpha1.AnnotationRestart] {
		return nil
	}
	base, accepted := member.BaselineOf(s.Set, s.Roster)
	fault := tolerant.SpecFault(s.Set)
	if fault == nil && accepted {
		fault = validation.ValidateChange(s.Set, base.WithClaims(s.Set, s.namedClaims())).ToAggregate()
	} else if fault == nil {
		fault = validation.Validate(s.Set).ToAggregate()
	}
	if err := s.ResetDesired(fault, accepted); err != nil {
		return err
	}
	if fault != nil {
		standIn := *s.Set
		standIn.Spec = *base.Spec
		s.Set = &standIn
	}
	data, err := json.Marshal(member.Accepted[v1alpha1.QuorumSetSpec]{UID: s.Set.UID, Spec: s.Set.Spec})
	if err != nil {
		return err
	}
	desired.Unsaved = string(data)
	desired.Update, desired.Collisions, err = revision.For(s.Set.Name, revision.InputsOf(s.Set), s.storedRevisions())
	return err
}

// gather reads the set's facts from the caches.
func (s *setSync) gather() (member.Facts, error) {
	namespace, name := s.Set.Namespace, s.Set.Name
	objects := setowner.Objects{
		Roster:    s.Roster,
		Revisions: s.controller.Revisions.By(caches.BySet, namespace, name),
		Decoded:   s.Memory.Revisions,
		Claims:    s.namedClaims(),
		Volume:    s.Cluster.Volume,
	}
	// The budget is read before the pods. If it already shows an eviction as
	// finished, the pods are then as likely as they can be to show it too.
	objects.Budgets = s.Budgets()
	objects.Pods = s.controller.Pods.By(caches.BySet, namespace, name)

	facts := s.CommonFacts()
	facts.Admission = s.WatchAdmission(objects.Pods, false)
	facts.Update = s.Memory.Desired.Update
	facts.AddClasses(s.controller.Classes.All())
	// A pod that could not be adopted is a member that no plan can see.
	facts.RepairOnly = slices.ContainsFunc(objects.Pods, func(pod *corev1.Pod) bool { return s.Orphaned(pod) })
	if err := objects.Complete(&facts); err != nil {
		return facts, reconcile.Blocked(member.StallOn(v1alpha1.ReasonRosterUnreadable, "%v", err))
	}
	s.Memory.Revisions = facts.Revisions
	return facts, nil
}

// namedClaims lists the claims that are named after the set.
func (s *setSync) namedClaims() []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for _, prefix := range setowner.ClaimPrefixes(s.Set) {
		claims = append(claims, s.Cluster.Claims.By(caches.ByClaimPrefix, s.Set.Namespace, prefix)...)
	}
	return claims
}

// storedRevisions lists the set's revisions, oldest first.
func (s *setSync) storedRevisions() []*appsv1.ControllerRevision {
	return revision.InOrder(s.controller.Revisions.By(caches.BySet, s.Set.Namespace, s.Set.Name))
}
