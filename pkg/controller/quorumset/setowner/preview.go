package setowner

import (
	"errors"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/state"
)

// Preview is a cluster in which old has settled, and is about to be replaced by
// set. Old may be nil. No node is known, so every node is taken to suit.
func Preview(old, set *v1alpha1.QuorumSet, domains []string) (*preview.Cluster, error) {
	c := preview.New(member.Facts{
		Set:            set,
		Owner:          Owner{},
		Now:            time.Unix(1<<30, 0),
		AssumedDomains: domains,
		Revisions:      map[string]*revision.Revision{},
		Pods:           map[string]*corev1.Pod{},
		Claims:         map[string][]*corev1.PersistentVolumeClaim{},
		Update:         &revision.Revision{},
	})
	if old == nil {
		return c, want(c, set)
	}
	// However it came about, it can be rebuilt all at once.
	old = old.DeepCopy()
	old.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
	delete(old.Annotations, v1alpha1.AnnotationPaused)
	if err := want(c, old); err != nil {
		return nil, err
	}
	c.StoredRoster = rosterOf(old)
	c.Config = preview.PresentConfig(old)
	c.Elect(&old.Status)
	c.Set.Spec.Placement.Rebalance = "" // It is taken to be as its status has it.
	c.Run()
	c.Revisions[c.Update.Name] = c.Update
	c.Now = c.Now.Add(time.Duration(set.Spec.MinReadySeconds) * time.Second)
	c.Config = nil
	return c, want(c, set)
}

// rosterOf keeps the ordinals and domains that a set's status gives, if it has one.
func rosterOf(set *v1alpha1.QuorumSet) *roster.Roster {
	r := roster.Begun(set.Spec.FirstOrdinal())
	r.Found()
	if len(set.Status.Members) == set.Spec.Size() {
		for _, m := range set.Status.Members {
			r.Enlist(set.MemberName(v1alpha1.Ordinal(m.Name)), roster.Entry{Domain: m.Domain})
		}
	}
	return r
}

func want(c *preview.Cluster, set *v1alpha1.QuorumSet) (err error) {
	c.Set = set.DeepCopy()
	c.Set.Spec.Rotation.AwaitNode = new(false)
	c.Update, _, err = revision.For(set.Name, revision.InputsOf(set), nil)
	return err
}

// Warnings lists what a user should know before a valid set replaces old, which may be nil.
func Warnings(old, set *v1alpha1.QuorumSet) []string {
	var found []string
	if old != nil && len(old.Spec.Template.Spec.Containers) > 0 {
		if c, err := Preview(old, preview.WithProfileDriver(set), nil); err == nil {
			p := c.Plan()
			found = []string{preview.Restarts(p), preview.DeletesClaims(p), stillVoters(p)}
		}
	}
	return preview.Spoken(append(found, preview.SpecWarnings(old, set)...))
}

// Play does nothing: Kubernetes makes and removes no pod of a set's.
func (Owner) Play(*preview.Cluster, *plan.Plan) []preview.MemberAction { return nil }

// ScalesAway goes by the set's own retention policy.
func (Owner) ScalesAway(p *plan.Plan, m *member.Member) (removed, withClaims bool) {
	removed = p.Pending[m.Name] == v1alpha1.ActionRemove
	return removed, removed && p.Set.Spec.Retention().WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// RemovesVoters is true under Managed.
func (Owner) RemovesVoters(spec *v1alpha1.QuorumSetSpec) bool { return spec.Managed() }

// Losses goes by the set's own template.
func (Owner) Losses(p *plan.Plan) []string {
	return []string{stillVoters(p), preview.LocalData(p.Set)}
}

func stillVoters(p *plan.Plan) string {
	return preview.StillVoters(p, ", and keeps its pod and its data")
}

// Move asks in a preview for a member to go to a domain, or says why it cannot.
func Move(c *preview.Cluster, name, domain string) error {
	s := set{state.Of(Owner{}, c.Facts, state.Diffs{})}
	m := s.Member(name)
	switch {
	case m == nil:
		return fmt.Errorf("%s is not a member", name)
	case !m.Live():
		return fmt.Errorf("%s %s; try again once it has a new pod", name, m.Why)
	case m.Domain == domain:
		return fmt.Errorf("%s is in %s already", name, domain)
	}
	if why := s.immovable(m, domain); why != "" {
		return fmt.Errorf("%s cannot move to %s: %s", name, domain, why)
	}
	c.Pods[name] = m.Pod.DeepCopy()
	metav1.SetMetaDataAnnotation(&c.Pods[name].ObjectMeta, v1alpha1.AnnotationMoveTo, domain)
	return nil
}

// Rebalance asks in a preview for the fewest moves that even out the domains. It returns each member's new domain.
func Rebalance(c *preview.Cluster) (map[string]string, error) {
	c.Observe()
	s := set{state.Of(Owner{}, c.Facts, state.Diffs{})}
	moves := map[string]string{}
	if s.Shortfall+len(s.Leavers)+len(s.Moves) > 0 || s.Any((*member.Member).Changing) {
		return nil, errors.New("members are joining, leaving or moving; try again once the set has settled")
	}
	if !s.Layout.Pinned {
		return nil, errors.New(placement.Unpinned)
	}
	for _, move := range s.Layout.Rebalance(s.seed(), s.Snapshot) {
		if err := Move(c, move.Member.Name, move.To); err != nil {
			return nil, err
		}
		moves[move.Member.Name] = move.To
	}
	return moves, nil
}
