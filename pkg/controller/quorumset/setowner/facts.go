package setowner

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
)

// Objects are those of a set's namespace that may bear on it. The controller takes
// them from its caches, and the plugin from the API server.
type Objects struct {
	// Roster is nil if there is none.
	Roster  *corev1.ConfigMap
	Budgets []*policyv1.PodDisruptionBudget
	// Pods and Revisions carry the set's label.
	Pods      []*corev1.Pod
	Revisions []*appsv1.ControllerRevision
	Claims    []*corev1.PersistentVolumeClaim
	// Decoded has, by name, those of the revisions that need not be decoded again. It may be nil.
	Decoded map[string]*revision.Revision
	// Volume returns nil for a name that it does not know.
	Volume func(name string) *corev1.PersistentVolume
}

// Complete fills in facts that have their Set and Update. It fails only on a roster that cannot be read.
func (o *Objects) Complete(facts *member.Facts) (err error) {
	facts.Owner = Owner{}
	if facts.StoredRoster, err = roster.Read(o.Roster, facts.Set.Name); err != nil {
		return err
	}
	o.sortPods(facts)
	o.sortBudgets(facts)
	o.sortRevisions(facts)
	o.sortClaims(facts)
	return nil
}

func (o *Objects) sortPods(facts *member.Facts) {
	facts.Pods = map[string]*corev1.Pod{}
	for _, pod := range o.Pods {
		prefix, _, numbered := v1alpha1.SplitOrdinal(pod.Name)
		// A pod that was terminating when its set was restored is never adopted, but may still be using its member's claims.
		lingers := pod.DeletionTimestamp != nil && !facts.Blank() && facts.StoredRoster.Has(pod.Name)
		if numbered && prefix == facts.Set.Name && (metav1.IsControlledBy(pod, facts.Set) || lingers) {
			facts.Pods[pod.Name] = pod
		} else if member.PodReady(pod) {
			facts.OtherReadyPods++
		}
	}
}

func (o *Objects) sortBudgets(facts *member.Facts) {
	for _, budget := range o.Budgets {
		if owner := pdb.Owner(budget); owner == facts.Set.Name {
			facts.Budget = budget
		} else if owner == "" && !pdb.Kept(budget) && pdb.Competes(budget, facts.Set, o.Pods) {
			facts.ForeignBudgets = append(facts.ForeignBudgets, budget)
		}
	}
	slices.SortFunc(facts.ForeignBudgets, pdb.Compare)
}

// sortRevisions decodes only the revisions that some member is on, which in a settled set is none.
// One that does not decode counts as lost.
func (o *Objects) sortRevisions(facts *member.Facts) {
	used := sets.New[string]()
	for _, pod := range facts.Pods {
		used.Insert(pod.Labels[v1alpha1.LabelRevision])
	}
	if facts.StoredRoster != nil {
		for _, entry := range facts.StoredRoster.Members {
			used.Insert(entry.Revision)
		}
	}
	facts.Revisions = map[string]*revision.Revision{}
	for _, stored := range o.Revisions {
		if !used.Has(stored.Name) || stored.Name == facts.Update.Name {
			continue
		}
		decoded := o.Decoded[stored.Name]
		if decoded == nil {
			decoded, _ = revision.Decode(stored)
		}
		facts.Revisions[stored.Name] = decoded
	}
}

func (o *Objects) sortClaims(facts *member.Facts) {
	facts.Claims = map[string][]*corev1.PersistentVolumeClaim{}
	facts.Volumes = map[string]*corev1.PersistentVolume{}
	prefixes := ClaimPrefixes(facts.Set)
	for _, claim := range o.Claims {
		if prefix, ordinal, ok := v1alpha1.SplitOrdinal(claim.Name); ok && slices.Contains(prefixes, prefix) {
			facts.AddClaim(facts.Set.MemberName(ordinal), claim, o.Volume)
		}
	}
}

// ClaimPrefixes are the names of a set's claims, short of their ordinals.
func ClaimPrefixes(set *v1alpha1.QuorumSet) []string {
	var prefixes []string
	for _, template := range set.Spec.VolumeClaimTemplates {
		prefixes = append(prefixes, template.Name+"-"+set.Name)
	}
	return prefixes
}
