// Package plan decides what to do next for a set. It reads no clock and calls
// no API, so the same facts give the same plan wherever it runs.
package plan

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
	"quorate.dev/quorate/pkg/controller/placement"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// Plan is the writes of one sync. The roster and the budget must be written
// before anything else, since the rest relies on them.
type Plan struct {
	// Snapshot holds the members and the roster as they are after this plan.
	*member.Snapshot
	Layout placement.Layout
	Budget pdb.Budget

	Creations      []Creation
	PodEdits       []Edit[corev1.Pod]
	Resizes        []Edit[corev1.Pod]
	Disruptions    []Disruption
	ClaimEdits     []Edit[corev1.PersistentVolumeClaim]
	ClaimDeletions []*corev1.PersistentVolumeClaim

	Tasks []*batchv1.CronJob
	// Call is for the driver, once the rest is written.
	Call *member.Call
	// RestartsInPlace is set if one of PodEdits stops a container.
	RestartsInPlace bool
	// Observe is set if the plan waits for a fresh observation.
	Observe bool
	// AwaitsTurn is set if only the evictions in other sets hold up the next restart.
	AwaitsTurn bool
	// Trials are pods that the plan needs a verdict on before it can go further.
	Trials []member.Trial

	// Changes are the fields in which members differ from the update revision.
	Changes []v1alpha1.Change
	// Undersized says why a claim is smaller than its template, or is nil.
	Undersized *member.Wait
	// Warnings are announced before the disruptions are made.
	Warnings []*member.Wait
	// Degraded says why the set is less safe than it should be, or is nil.
	Degraded *member.Wait
	// Pending holds, by ordinal, what remains to be done to each member.
	Pending map[int]v1alpha1.Action
	// Wait is what the set is doing or waiting for. It is nil once the set has settled.
	Wait *member.Wait
	// Wake is when to plan again even if nothing changes, or zero.
	Wake time.Time

	steps map[*member.Member]step
}

// Restarts reports whether a container of the member has yet to be stopped for a change.
func (p *Plan) Restarts(m *member.Member) bool { return p.steps[m].disruptive() }

// Creation is the claims that a member lacks, and its pod if it lacks that too.
type Creation struct {
	Pod    *corev1.Pod
	Claims []*corev1.PersistentVolumeClaim
}

// Edit is a change to a live object.
type Edit[T corev1.Pod | corev1.PersistentVolumeClaim] struct {
	Old, New *T
}

// Disruption takes a pod away.
type Disruption struct {
	Pod *corev1.Pod
	Via Via
	// Why completes the sentence "Evicted etcd-0 ...".
	Why string
}

// Via is how a pod is taken away.
type Via int

const (
	// Eviction spends the same budget as everybody else's evictions.
	Eviction Via = iota
	// Deletion is for a member that is down, or under a closed budget.
	Deletion
	// Force is a deletion that the user asked for, whatever the budget.
	Force
)

// planner holds what the steps of one plan share.
type planner struct {
	Plan
	// leavers are the members that the spec has no room for, in the order in which they go.
	leavers []*member.Member
	// closedFor is set by a step that needs the budget closed.
	closedFor string
	// declined says why a request on a member is not followed.
	declined *member.Wait
	// finishing is the wait for pods that have been patched in place.
	finishing *member.Wait
	layouts   map[string]placement.Layout
	diffs     map[diffKey]rotation.Diff
}

// For plans the next writes for a set.
func For(facts member.Facts) *Plan {
	p := &planner{Plan: Plan{Snapshot: member.Take(facts), Pending: map[int]v1alpha1.Action{}}}
	p.steps, p.layouts, p.diffs = map[*member.Member]step{}, map[string]placement.Layout{}, map[diffKey]rotation.Diff{}
	p.Layout = p.layoutOf(p.Update)

	p.locate()
	p.confirm()
	p.finishLeaving()
	p.chooseLeavers()
	p.classify()
	p.chooseReplacements()
	p.finishInPlace()

	p.Wait = p.operate()

	p.clearCordonedNodes()
	p.clearFinished()
	p.moveStranded()
	p.createMissing()
	p.tendPods()
	p.tendClaims()
	p.awaitHealth()
	p.explain()
	p.applyDeadline()
	p.growClaims()
	if p.Budget = p.budget(); p.Wait == nil {
		p.Wait = pdb.AwaitRest(p.Snapshot, p.Budget)
	}
	p.Degraded = p.degraded()
	p.planTasks()
	return &p.Plan
}

func (p *planner) budget() pdb.Budget {
	if p.closedFor != "" {
		return pdb.Closed(p.Snapshot, p.closedFor).Held(p.Snapshot)
	}
	return pdb.Next(p.Snapshot).Held(p.Snapshot)
}

func (p *planner) wakeAt(t time.Time) {
	if t.After(p.Now) && (p.Wake.IsZero() || t.Before(p.Wake)) {
		p.Wake = t
	}
}
