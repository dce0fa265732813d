package preview

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/plan"
	"quorate.dev/quorate/pkg/controller/revision"
)

// Preview is all that a change does to a set.
type Preview struct {
	// Mode is the highest mode of any change or member.
	Mode    v1alpha1.Action   `json:"mode"`
	Changes []v1alpha1.Change `json:"changes"`
	// DisruptionsAllowed is for the end state.
	DisruptionsAllowed int `json:"disruptionsAllowed"`
	// Members are in the order in which they are acted on, and then the rest.
	Members []Step `json:"members"`
	// Waits are the places at which the rollout stops for its window, its order or its canaries.
	Waits []Wait `json:"waits,omitempty"`
	// Blocked says why the set would not settle, or is empty.
	Blocked string `json:"blocked,omitempty"`
}

// Step is what happens to one member.
type Step struct {
	Name   string          `json:"name"`
	Domain string          `json:"domain"`
	Action v1alpha1.Action `json:"action"`
	// From is the domain that a member leaves for Domain, if it moves.
	From string `json:"from,omitempty"`
}

// From is a cluster in which old has settled, and is about to be replaced by
// set. Old may be nil. No node is known, so every node is taken to suit.
func From(old, set *v1alpha1.QuorumSet, domains []string) (*Cluster, error) {
	c := New(member.Facts{
		Set: set, Now: time.Unix(1<<30, 0), AssumedDomains: domains, Revisions: map[string]*revision.Revision{},
		Pods: map[int]*corev1.Pod{}, Claims: map[int][]*corev1.PersistentVolumeClaim{},
	})
	if old != nil {
		// However it came about, it can be rebuilt all at once.
		old = old.DeepCopy()
		old.Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		delete(old.Annotations, v1alpha1.AnnotationPaused)
		c.StoredRoster = rosterOf(old)
		if err := c.want(old); err != nil {
			return nil, err
		}
		c.system.leader, c.Config = old.Status.Leader, presentConfig(old)
		c.Set.Spec.Placement.Rebalance = "" // It is taken to be as its status has it.
		c.Run()
		c.Revisions[c.Update.Name] = c.Update
		c.Now = c.Now.Add(time.Duration(set.Spec.MinReadySeconds) * time.Second)
	}
	c.Config = nil
	return c, c.want(set)
}

// rosterOf keeps the ordinals and domains that a set's status gives, if it has one.
func rosterOf(set *v1alpha1.QuorumSet) *member.Roster {
	roster := &member.Roster{Founding: true, FirstOrdinal: set.Spec.FirstOrdinal()}
	if len(set.Status.Members) == set.Spec.Size() {
		for _, m := range set.Status.Members {
			roster.Members = append(roster.Members, member.Entry{Ordinal: v1alpha1.Ordinal(m.Name), Domain: m.Domain})
		}
	}
	return roster
}

func (c *Cluster) want(set *v1alpha1.QuorumSet) (err error) {
	c.Set = set.DeepCopy()
	c.Set.Spec.Rotation.AwaitNode = new(false)
	c.Update, _, err = revision.For(set.Name, revision.InputsOf(set), nil)
	return err
}

// Run carries out plans until nothing more happens.
func (c *Cluster) Run() Preview {
	c.Set = c.Set.DeepCopy()
	ahead := c.openWindow()
	if len(member.ConfigRefs(&c.Set.Spec)) > 0 {
		c.Now = c.Now.Add(c.Now.Sub(c.longAgo()) + time.Second) // New pods have to be newer than any change.
	}
	p := c.Plan()
	domains := map[string]string{}
	for _, m := range p.Members {
		domains[m.Name] = m.Domain
	}
	result := Preview{Mode: v1alpha1.ActionNone, Changes: append([]v1alpha1.Change{}, p.Changes...), Members: []Step{}}
	// The bound is only there in case plans should ever undo each other.
	for range 50 * (len(p.Members) + c.Set.Spec.Size() + 1) {
		for _, m := range actedOn(p) {
			result.note(stepOf(m, cmp.Or(p.Pending[m.Ordinal], v1alpha1.ActionRestart)))
		}
		if m := firstTaken(p); m != nil {
			for _, wait := range ahead {
				result.Waits = append(result.Waits, Wait{m.Name, wait.Reason, wait.Message})
			}
			ahead = nil
		}
		if !c.Apply(p) {
			approved := c.approve(p)
			if result.Waits = append(result.Waits, approved...); approved == nil {
				break
			}
		}
		for _, step := range c.byKubernetes {
			result.note(step)
		}
		p = c.Plan()
	}
	for _, m := range p.Members {
		result.note(stepOf(m, cmp.Or(p.Pending[m.Ordinal], v1alpha1.ActionNone)))
	}
	for i, step := range result.Members {
		if domains[step.Name] != step.Domain {
			result.Members[i].From = domains[step.Name]
		}
	}
	for _, change := range result.Changes {
		result.Mode = v1alpha1.Costlier(result.Mode, change.Mode)
	}
	if result.DisruptionsAllowed = p.Budget.Allowed(p.Snapshot); p.Wait != nil {
		result.Blocked = p.Wait.Message
	}
	return result
}

func stepOf(m *member.Member, action v1alpha1.Action) Step {
	return Step{Name: m.Name, Domain: m.Domain, Action: action}
}

// note keeps a member's first action, unless a restart takes the place of a change in place.
func (p *Preview) note(step Step) {
	if step.Action == v1alpha1.ActionRestart {
		p.Members = slices.DeleteFunc(p.Members, func(s Step) bool { return s.Name == step.Name && s.Action == v1alpha1.ActionInPlace })
	}
	if i := slices.IndexFunc(p.Members, func(s Step) bool { return s.Name == step.Name }); i >= 0 {
		p.Members[i].Domain = cmp.Or(step.Domain, p.Members[i].Domain)
		return
	}
	p.Members, p.Mode = append(p.Members, step), v1alpha1.Costlier(p.Mode, step.Action)
}

// actedOn lists the members whose pods a plan creates, changes to another
// revision, or takes away.
func actedOn(p *plan.Plan) (members []*member.Member) {
	for _, creation := range p.Creations {
		if creation.Pod != nil {
			members = append(members, p.MemberWith(creation.Pod))
		}
	}
	for _, edit := range p.PodEdits {
		if p.RevisionOf(edit.Old) != p.RevisionOf(edit.New) {
			members = append(members, p.MemberWith(edit.Old))
		}
	}
	for _, disruption := range p.Disruptions {
		members = append(members, p.MemberWith(disruption.Pod))
	}
	return members
}
