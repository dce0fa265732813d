package quorumguard

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/caches"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/tolerant"
)

// guardSync is one sync of one QuorumGuard.
type guardSync struct {
	*reconcile.Sync
	controller *Controller
	// guard has the last accepted spec, once that is known to stand in for its own.
	guard *v1alpha1.QuorumGuard
	// statefulSets holds the version of each that this sync goes by, or nil for one that is missing.
	statefulSets map[string]*appsv1.StatefulSet
	// stoodDown is set if the guard leaves its pods to a rival.
	stoodDown bool
}

func (s *guardSync) Plan(ctx context.Context) (*plan.Plan, error) {
	if err := s.resolveSpec(); err != nil {
		return nil, err
	}
	if rival := s.controller.rival(s.guard); rival != nil {
		s.stoodDown = true
		s.Prober.Forget(s.Key)
		return nil, cmp.Or(s.BudgetWriter.Withdraw(ctx, s.OwnBudget()), reconcile.StandingAside(rival))
	}
	if err := s.succeedSet(ctx); err != nil {
		return nil, err
	}
	if err := s.Adopt(ctx, reconcile.Adoptions(s.Sync, s.BudgetWriter.SetOwners, s.OwnBudget())); err != nil {
		return nil, err
	}
	facts, err := s.gather(ctx)
	if err != nil {
		return nil, err
	}
	// An edit of the guard, or of any StatefulSet, waits for a view that was begun after it.
	edits := s.guard.Generation << 32
	for _, set := range s.guard.Versions(s.statefulSet) {
		edits += set.Generation
	}
	p, err := s.Decide(ctx, facts, edits)
	if errors.Is(err, reconcile.ErrUnobserved) {
		err = cmp.Or(s.closeForNewPods(ctx, facts), err)
	}
	return p, err
}

func (s *guardSync) Apply(ctx context.Context, p *plan.Plan) (*plan.Plan, error) {
	p, intentErr := s.StoreIntent(ctx, p, s.SyncRoster)
	if writer.Stale(intentErr) {
		return p, intentErr
	}
	if err := s.SyncPDB(ctx, p.Snapshot, p.Budget); err != nil {
		return p, errors.Join(intentErr, err)
	}
	if err := s.confirmPods(ctx, p); err != nil {
		return p, errors.Join(intentErr, err)
	}
	rotationErr := s.SyncRotation(ctx, p)
	s.SyncMembership(ctx, p, rotationErr)
	if guardowner.Of(p.Facts).Unobserved() {
		s.Requeue(reconcile.IntentRetry) // Nothing watches revisions.
	}
	return p, errors.Join(intentErr, rotationErr, s.dropInheritedEvictions(ctx, p))
}

// Status adds the fields that a set's status lacks.
func (s *guardSync) Status(common *v1alpha1.QuorumSetStatus, p *plan.Plan) (whole any, news bool) {
	old := &s.guard.Status
	next := v1alpha1.QuorumGuardStatus{QuorumSetStatus: *common, StatefulSets: s.guard.Versions(s.statefulSet)}
	if p != nil {
		for _, budget := range p.ForeignBudgets {
			next.CompetingBudgets = append(next.CompetingBudgets, budget.Name)
		}
		next.HeldStatefulSets = guardowner.Of(p.Facts).Holds(p.Snapshot)
		s.Memory.Held = next.HeldStatefulSets
	} else if !s.stoodDown {
		next.CompetingBudgets = old.CompetingBudgets
		next.HeldStatefulSets = old.HeldStatefulSets
		// The cache may not show the last write yet.
		if len(s.Memory.Held) > 0 {
			next.HeldStatefulSets = s.Memory.Held
		}
	}
	same := slices.Equal(old.StatefulSets, next.StatefulSets) &&
		slices.Equal(old.CompetingBudgets, next.CompetingBudgets) &&
		slices.Equal(old.HeldStatefulSets, next.HeldStatefulSets)
	return next, !same
}

// resolveSpec validates the spec. In place of a bad one, the rest of the sync sees the last accepted one.
func (s *guardSync) resolveSpec() error {
	if known := s.Memory.Desired; known.Rejection == nil && known.Generation == s.guard.Generation && s.Roster != nil {
		return nil
	}
	fault := faultOf(s.guard)
	accepted := member.AcceptedSpec[v1alpha1.QuorumGuardSpec](s.guard.UID, s.Roster)
	if err := s.ResetDesired(fault, accepted != nil); err != nil {
		return err
	}
	if fault != nil {
		standIn := *s.guard
		standIn.Spec = *accepted
		s.guard = &standIn
		s.Set = standIn.AsSet()
	}
	data, err := json.Marshal(member.Accepted[v1alpha1.QuorumGuardSpec]{UID: s.guard.UID, Spec: s.guard.Spec})
	s.Memory.Desired.Unsaved = string(data)
	return err
}

// faultOf says what is wrong with a guard's spec, or returns nil.
func faultOf(guard *v1alpha1.QuorumGuard) error {
	return cmp.Or[error](tolerant.SpecFault(guard), validation.ValidateGuard(guard).ToAggregate())
}

// gather reads the guard's facts from the caches, and the revisions that it does not remember from the API server.
func (s *guardSync) gather(ctx context.Context) (member.Facts, error) {
	namespace, remembered := s.guard.Namespace, s.Memory.Revisions
	s.Memory.Revisions = map[string]*revision.Revision{}
	objects := guardowner.Objects{
		Roster: s.Roster, Budgets: s.Budgets(), StatefulSet: s.statefulSet,
		Pods:     func(name string) []*corev1.Pod { return s.controller.Pods.By(caches.ByStatefulSet, namespace, name) },
		Claim:    func(name string) *corev1.PersistentVolumeClaim { return s.Cluster.Claims.Get(namespace, name) },
		Volume:   s.Cluster.Volume,
		Revision: func(name string) (*revision.Revision, error) { return s.revision(ctx, name, remembered) },
	}
	var pods []*corev1.Pod
	for _, name := range s.guard.StatefulSetNames() {
		pods = append(pods, objects.Pods(name)...)
	}
	facts := s.CommonFacts()
	facts.Admission = s.WatchAdmission(pods, true)
	err := objects.Complete(s.guard, &facts)
	if _, tooLarge := errors.AsType[guardowner.TooLargeError](err); tooLarge {
		return facts, reconcile.Blocked(member.StallOn(v1alpha1.ReasonInvalidSpec, "%v", err))
	} else if err != nil {
		return facts, reconcile.Blocked(member.StallOn(v1alpha1.ReasonRosterUnreadable, "%v", err))
	}
	return facts, nil
}

// revision reads each revision once, since none ever changes. One that is lost is looked
// for again only if a StatefulSet's status names it, since only then does it come back.
func (s *guardSync) revision(
	ctx context.Context, name string, remembered map[string]*revision.Revision,
) (*revision.Revision, error) {
	wanted := slices.ContainsFunc(slices.Collect(maps.Values(s.statefulSets)), func(set *appsv1.StatefulSet) bool {
		return set != nil && set.Status.UpdateRevision == name
	})
	known, asked := remembered[name]
	if !asked || (known == nil && wanted) {
		var err error
		known, err = guardowner.ReadRevision(s.Kube.AppsV1().ControllerRevisions(s.guard.Namespace).Get(ctx, name,
			metav1.GetOptions{}))
		if err != nil {
			return nil, err
		}
	}
	s.Memory.Revisions[name] = known
	return known, nil
}

// statefulSet gives the same version throughout a sync, so that status names the one that was planned for.
func (s *guardSync) statefulSet(name string) *appsv1.StatefulSet {
	if _, read := s.statefulSets[name]; !read {
		s.statefulSets[name] = s.Cluster.StatefulSets.Get(s.guard.Namespace, name)
	}
	return s.statefulSets[name]
}
