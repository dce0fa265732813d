package preview

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/restarton"
)

// Preview is all that a change does to a set.
type Preview struct {
	// Mode is the highest mode of any change or member.
	Mode    v1alpha1.Action   `json:"mode"`
	Changes []v1alpha1.Change `json:"changes"`
	// DisruptionsAllowed is for the end state.
	DisruptionsAllowed int `json:"disruptionsAllowed"`
	// Members are in the order in which they are acted on, and then the rest.
	Members []MemberAction `json:"members"`
	// Waits are the places at which the rollout stops for its window, its order, its canaries or a voter's removal.
	Waits []Wait `json:"waits,omitempty"`
	// DeletedClaims names the claims that the change deletes, with their data.
	DeletedClaims []string `json:"deletedClaims,omitempty"`
	// Warnings are about voters that are scaled away, and about data outside claims.
	Warnings []string `json:"warnings,omitempty"`
	// Blocked says why the set would not settle, or is empty.
	Blocked string `json:"blocked,omitempty"`
}

// MemberAction is what happens to one member.
type MemberAction struct {
	Name   string          `json:"name"`
	Domain string          `json:"domain"`
	Action v1alpha1.Action `json:"action"`
	// From is the domain that a member leaves for Domain, if it moves.
	From string `json:"from,omitempty"`
}

// Run carries out plans until nothing more happens.
func (c *Cluster) Run() Preview {
	c.Set = c.Set.DeepCopy()
	ahead := c.openWindow()
	if len(restarton.ConfigRefs(&c.Set.Spec)) > 0 {
		c.Now = c.Now.Add(c.Now.Sub(c.longAgo()) + time.Second) // New pods have to be newer than any change.
	}
	p := c.Plan()
	domains := map[string]string{}
	for _, m := range p.Members {
		domains[m.Name] = m.Domain
	}
	result := Preview{
		Mode:    v1alpha1.ActionNone,
		Changes: append([]v1alpha1.Change{}, p.Changes...),
		Members: []MemberAction{},
	}
	result.Warnings = Spoken(ownerOf(p).Losses(p))
	deleted := sets.New(doomedClaims(p)...)
	ended := false
	for range mostPlans(max(len(p.Members), c.Set.Spec.Size())) {
		for _, m := range actedOn(p) {
			result.note(ActionOn(m, cmp.Or(p.Pending[m.Name], v1alpha1.ActionRestart)))
		}
		for _, permit := range p.Permits {
			for _, claim := range permit.Claims() {
				deleted.Insert(claim.Name)
			}
		}
		if m := firstTaken(p); m != nil {
			for _, wait := range ahead {
				result.Waits = append(result.Waits, Wait{m.Name, wait.Reason, wait.Message})
			}
			ahead = nil
		}
		ended = !c.advance(p, &result)
		if ended {
			break
		}
		p = c.Plan()
	}
	result.finish(p, domains)
	if len(deleted) > 0 {
		result.DeletedClaims = sets.List(deleted)
	}
	if !ended {
		result.Blocked = ""
		result.Warnings = append(result.Warnings, "the set is too large to be played to its end, "+
			"so the later members are not in order, and what can be spared is for where the preview stopped")
	}
	return result
}

// mostPlans bounds the time of a preview, since each plan goes over every member.
// It also ends one whose plans should ever undo each other.
func mostPlans(members int) int {
	const plansAMember, work = 50, 100_000
	return min(plansAMember*(members+1), work/(members+1))
}

// advance carries out a plan, or else ends what it waits for. It reports false if neither is possible.
func (c *Cluster) advance(p *plan.Plan, result *Preview) bool {
	if c.Apply(p) {
		for _, action := range c.byKubernetes {
			result.note(action)
		}
		return true
	}
	if p.Resumes.After(c.Now) {
		c.Now = p.Resumes
		return true
	}
	passed := append(c.approve(p), c.forget(p)...)
	result.Waits = append(result.Waits, passed...)
	return len(passed) > 0
}

// finish adds what the last plan leaves, given the domains in which the members began.
func (p *Preview) finish(last *plan.Plan, domains map[string]string) {
	for _, m := range last.Members {
		p.note(ActionOn(m, cmp.Or(last.Pending[m.Name], v1alpha1.ActionNone)))
	}
	for i, action := range p.Members {
		if domains[action.Name] != action.Domain {
			p.Members[i].From = domains[action.Name]
		}
	}
	for _, change := range p.Changes {
		p.Mode = v1alpha1.Costlier(p.Mode, change.Mode)
	}
	p.DisruptionsAllowed = last.Budget.Allowed(last.Snapshot)
	if last.Wait != nil {
		p.Blocked = last.Wait.Message
	}
}

// ActionOn is an action on a member, in the domain that it has now.
func ActionOn(m *member.Member, action v1alpha1.Action) MemberAction {
	return MemberAction{Name: m.Name, Domain: m.Domain, Action: action}
}

// note keeps a member's first action, unless a restart takes the place of a change in place.
func (p *Preview) note(action MemberAction) {
	if action.Action == v1alpha1.ActionRestart {
		p.Members = slices.DeleteFunc(p.Members, func(s MemberAction) bool {
			return s.Name == action.Name && s.Action == v1alpha1.ActionInPlace
		})
	}
	if i := slices.IndexFunc(p.Members, func(s MemberAction) bool { return s.Name == action.Name }); i >= 0 {
		p.Members[i].Domain = cmp.Or(action.Domain, p.Members[i].Domain)
		return
	}
	p.Members = append(p.Members, action)
	p.Mode = v1alpha1.Costlier(p.Mode, action.Action)
}

// actedOn lists the members whose pods a plan creates, changes to another revision, or takes away.
func actedOn(p *plan.Plan) (members []*member.Member) {
	for _, creation := range p.Creations {
		if creation.Pod != nil {
			members = append(members, p.Member(creation.Member))
		}
	}
	for _, edit := range p.PodEdits {
		if p.Owner.RevisionOf(edit.Old) != p.Owner.RevisionOf(edit.New) {
			members = append(members, p.Member(edit.Old.Name))
		}
	}
	for _, permit := range p.Permits {
		if pod := permit.Pod(); pod != nil {
			members = append(members, p.Member(pod.Name))
		}
	}
	return members
}
