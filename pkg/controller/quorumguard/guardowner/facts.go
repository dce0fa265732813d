package guardowner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
)

// Objects finds the objects of a guard's namespace. The controller takes them from its caches, and
// the plugin from the API server. Each function returns nil for a name that it does not know.
type Objects struct {
	// Roster is nil if there is none.
	Roster      *corev1.ConfigMap
	Budgets     []*policyv1.PodDisruptionBudget
	StatefulSet func(name string) *appsv1.StatefulSet
	// Pods lists those whose pod-name label has a StatefulSet's name and an ordinal.
	Pods   func(statefulSet string) []*corev1.Pod
	Claim  func(name string) *corev1.PersistentVolumeClaim
	Volume func(name string) *corev1.PersistentVolume
	// Revision returns an error only if it cannot tell whether the revision exists.
	Revision func(name string) (*revision.Revision, error)
}

// TooLargeError is a guard over more members than Quorate plans for.
type TooLargeError struct{ error }

// Complete fills in a guard's facts, apart from the time and what concerns the whole
// cluster. It fails on a roster that cannot be read, and with a [TooLargeError].
func (o *Objects) Complete(guard *v1alpha1.QuorumGuard, facts *member.Facts) (err error) {
	if facts.StoredRoster, err = roster.Read(o.Roster, guard.Name); err != nil {
		return err
	}
	owner := &Owner{Taken: sets.New[string]()}
	facts.Set = guard.AsSet()
	facts.Owner = owner
	// The core's Managed also adds members, and expects them to vote.
	if guard.Spec.Membership.Mode == v1alpha1.MembershipManaged {
		owner.removesVoters = true
		facts.Set.Spec.Membership.Mode = v1alpha1.MembershipStatic
	}
	facts.Pods = map[string]*corev1.Pod{}
	facts.Revisions = map[string]*revision.Revision{}
	facts.Claims = map[string][]*corev1.PersistentVolumeClaim{}
	facts.Volumes = map[string]*corev1.PersistentVolume{}
	size := 0
	var updates []string
	for _, name := range guard.StatefulSetNames() {
		set := &StatefulSet{
			Name:        name,
			rollouts:    guard.Spec.Rollouts,
			withoutData: slices.Contains(guard.Spec.WithoutData, name),
		}
		owner.StatefulSets = append(owner.StatefulSets, set)
		if object := o.StatefulSet(name); object != nil && object.DeletionTimestamp == nil {
			set.Object = object
			first, end := set.Range()
			size += end - first
			if size > validation.MaxMembers {
				return TooLargeError{
					fmt.Errorf("with StatefulSet %s the guard would have over %d members; guard fewer", name, validation.MaxMembers),
				}
			}
			facts.Set.Spec.MinReadySeconds = max(facts.Set.Spec.MinReadySeconds, object.Spec.MinReadySeconds)
			updates = append(updates, object.Status.UpdateRevision)
		}
		pods := o.sortPods(set, facts)
		if set.Object == nil {
			size += len(pods)
		}
		set.Unread = o.readRevisions(set, pods, facts)
		o.sortClaims(set, pods, facts)
		owner.ScaledAway = append(owner.ScaledAway, o.scaledAway(set)...)
	}
	facts.Set.Spec.Replicas = new(int32(size))
	facts.Update = &revision.Revision{Name: strings.Join(sets.List(sets.New(updates...).Delete("")), ",")}
	o.sortBudgets(facts)
	owner.readHolds(guard, facts)
	return nil
}

// sortPods returns the StatefulSet's own.
func (o *Objects) sortPods(set *StatefulSet, facts *member.Facts) (own []*corev1.Pod) {
	for _, pod := range o.Pods(set.Name) {
		named := pod.Name == pod.Labels[appsv1.StatefulSetPodNameLabel]
		switch {
		case named && set.Claims(pod):
			facts.Pods[pod.Name] = pod
			own = append(own, pod)
		case named && set.Object == nil:
			Of(*facts).Taken.Insert(pod.Name)
		case member.PodReady(pod):
			facts.OtherReadyPods++
		}
	}
	return own
}

func (o *Objects) readRevisions(set *StatefulSet, pods []*corev1.Pod, facts *member.Facts) (first error) {
	load := func(name string) *revision.Revision {
		if _, known := facts.Revisions[name]; !known && name != "" {
			loaded, err := o.Revision(name)
			facts.Revisions[name] = loaded
			if err != nil && first == nil {
				first = fmt.Errorf("reading ControllerRevision %s: %w", name, err)
			}
		}
		return facts.Revisions[name]
	}
	if set.Object != nil {
		set.Update = load(set.Object.Status.UpdateRevision)
		if lowest, _ := set.Range(); set.BelowPartition(lowest) || set.onlyType() {
			set.Current = load(set.Object.Status.CurrentRevision)
		}
	}
	for _, pod := range pods {
		load(Of(*facts).RevisionOf(pod))
	}
	return first
}

func (o *Objects) sortClaims(set *StatefulSet, pods []*corev1.Pod, facts *member.Facts) {
	claims := map[string][]string{}
	for _, name := range set.Members() {
		claims[name] = set.ClaimNames(name)
	}
	for _, pod := range pods {
		// With no StatefulSet to go by, the claims that a pod has are the ones that it should have.
		if set.Update == nil || !set.Wants(pod.Name) {
			claims[pod.Name] = member.MountedClaims(pod.Spec.Volumes)
		}
	}
	for owner, names := range claims {
		for _, name := range names {
			if claim := o.Claim(name); claim != nil {
				facts.AddClaim(owner, claim, o.Volume)
			}
		}
	}
}

// scaledAway names the former members on either side of a StatefulSet's ordinals whose claims are left.
func (o *Objects) scaledAway(set *StatefulSet) (names []string) {
	hasData := func(ordinal int) bool {
		return slices.ContainsFunc(set.ClaimNames(set.MemberName(ordinal)), func(name string) bool {
			claim := o.Claim(name)
			return claim != nil && !member.Terminating(claim) && member.Bound(claim)
		})
	}
	first, end := set.Range()
	for ordinal := first - 1; ordinal >= 0 && hasData(ordinal); ordinal-- {
		names = append(names, set.MemberName(ordinal))
	}
	for ordinal := end; hasData(ordinal); ordinal++ {
		names = append(names, set.MemberName(ordinal))
	}
	return names
}

// sortBudgets passes over the budgets that sets and other guards control. Where one of
// those selects a member, its owner is about to withdraw it.
func (o *Objects) sortBudgets(facts *member.Facts) {
	members := pdb.LabelsOf(slices.Collect(maps.Values(facts.Pods)))
	for _, set := range Of(*facts).StatefulSets {
		for _, name := range set.Members() {
			if facts.Pods[name] == nil && set.Update != nil {
				members = append(members, podLabels(set.Update, name))
			}
		}
	}
	for _, budget := range o.Budgets {
		if pdb.GuardOf(budget) == facts.Set.Name {
			facts.Budget = budget
		} else if !pdb.Kept(budget) && pdb.Selects(budget, members...) {
			facts.ForeignBudgets = append(facts.ForeignBudgets, budget)
		}
	}
	slices.SortFunc(facts.ForeignBudgets, pdb.Compare)
}

// ReadRevision decodes the answer to a request for one of a StatefulSet's revisions.
// One that is gone, or does not decode, is nil.
func ReadRevision(object *appsv1.ControllerRevision, err error) (*revision.Revision, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return revision.OfStatefulSet(object), nil
}
