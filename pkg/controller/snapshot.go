package controller

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
	"quorate.dev/quorate/pkg/controller/revision"
)

// gather reads the set's facts from the caches.
func (s *setSync) gather() (member.Facts, error) {
	facts := member.Facts{Set: s.set, Now: s.Clock.Now(), Update: s.memory.desired.update, Nodes: s.caches.allNodes(), ClusterDomain: s.ClusterDomain}
	facts.Expandable, facts.Verdicts, facts.Refusals = s.caches.expandableClasses(), s.memory.verdicts, s.memory.refusals
	var err error
	if facts.StoredRoster, err = s.storedRoster(); err != nil {
		return facts, err
	}
	// The budget is read before the pods. If it already shows an eviction as
	// finished, the pods are then as likely as they can be to show it too.
	facts.Budget = s.ownBudget()
	pods := s.caches.pods.by(bySet, s.set.Namespace, s.set.Name)
	facts.Pods = map[int]*corev1.Pod{}
	for _, pod := range pods {
		if prefix, ordinal, ok := v1alpha1.SplitOrdinal(pod.Name); ok && prefix == s.set.Name && metav1.IsControlledBy(pod, s.set) {
			facts.Pods[ordinal] = pod
		} else if member.PodReady(pod) {
			facts.Strays++
		}
	}
	for _, budget := range s.caches.budgets.by(byNamespace, s.set.Namespace, "") {
		if pdb.Competes(budget, s.set, pods) {
			facts.ForeignBudgets = append(facts.ForeignBudgets, budget)
		}
	}
	slices.SortFunc(facts.ForeignBudgets, func(a, b *policyv1.PodDisruptionBudget) int { return cmp.Compare(a.Name, b.Name) })
	s.gatherRevisions(&facts)
	s.gatherClaims(&facts)
	return facts, nil
}

func (s *setSync) storedRoster() (*member.Roster, error) {
	if s.roster == nil {
		return nil, nil
	}
	roster, err := member.ParseRoster(s.roster.Data[member.RosterKey])
	if err != nil {
		return nil, &blockedError{Wait: member.StallOn(v1alpha1.ReasonRosterUnreadable,
			"ConfigMap %s cannot be read: %v; restore it, or delete it to have it rebuilt from the pods", s.roster.Name, err)}
	}
	return roster, nil
}

func (s *setSync) gatherClaims(facts *member.Facts) {
	facts.Claims = map[int][]*corev1.PersistentVolumeClaim{}
	facts.Volumes = map[string]*corev1.PersistentVolume{}
	for _, prefix := range claimPrefixes(s.set) {
		for _, claim := range s.caches.claims.by(byClaimPrefix, s.set.Namespace, prefix) {
			ordinal := v1alpha1.Ordinal(claim.Name)
			facts.Claims[ordinal] = append(facts.Claims[ordinal], claim)
			if volume := s.caches.volumes.get("", claim.Spec.VolumeName); volume != nil {
				facts.Volumes[volume.Name] = volume
			}
		}
	}
}

// gatherRevisions decodes only the revisions that some member is on, which in
// a settled set is none. One that does not decode counts as lost.
func (s *setSync) gatherRevisions(facts *member.Facts) {
	facts.Revisions = map[string]*revision.Revision{}
	load := func(name string) {
		if name == facts.Update.Name || facts.Revisions[name] != nil {
			return
		}
		if stored := s.caches.revisions.get(s.set.Namespace, name); stored != nil {
			facts.Revisions[name], _ = revision.Decode(stored)
		}
	}
	for _, pod := range facts.Pods {
		load(pod.Labels[v1alpha1.LabelRevision])
	}
	if facts.StoredRoster != nil {
		for _, entry := range facts.StoredRoster.Members {
			load(entry.Revision)
		}
	}
}

// storedRevisions lists the set's revisions, oldest first.
func (s *setSync) storedRevisions() []*appsv1.ControllerRevision {
	stored := s.caches.revisions.by(bySet, s.set.Namespace, s.set.Name)
	slices.SortFunc(stored, func(a, b *appsv1.ControllerRevision) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Name, b.Name))
	})
	return stored
}

func (s *setSync) ownBudget() *policyv1.PodDisruptionBudget {
	if budget := s.caches.budgets.get(s.set.Namespace, s.set.BudgetName()); budget != nil && pdb.Owner(budget) == s.set.Name {
		return budget
	}
	return nil
}
