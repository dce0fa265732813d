// Package plan decides what to do next for a set or a guard. It reads no clock and
// calls no API, so the same facts give the same plan wherever it runs.
package plan

import (
	"cmp"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/progress"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Owner is all that the stages ask of whatever makes the members' pods. It is the Owner of a plan's facts.
type Owner interface {
	state.Owner
	gate.Owner
	// Operations lists those that the owner runs, the most urgent first. That decides who
	// gets a budget that several want, and whose wait status reports.
	Operations(repairOnly bool) []operation.Operation
	// MarkUpdated labels the pod of a member that is patched to its update revision, and returns what stays pending.
	MarkUpdated(m *member.Member, pod *corev1.Pod, pending member.InPlace) member.InPlace
	// RevisionOf is the revision that a version of a member's pod is on.
	RevisionOf(*corev1.Pod) string
	// Tend adds the owner's writes that take nothing away.
	Tend(*Plan)
}

// Plan is the writes of one sync.
// The roster and the budget must be written before anything else, since the rest relies on them.
type Plan struct {
	// State is a copy of the one that was planned from, with the members and the roster as they are after this plan.
	*state.State
	Owner  Owner
	Budget pdb.Budget

	gate.Outcome
	// Answers are for the requests that have been judged. One that admits is given only once the roster is stored.
	Answers    []Answer
	Creations  []Creation
	PodEdits   []Edit[corev1.Pod]
	Resizes    []Edit[corev1.Pod]
	ClaimEdits []Edit[corev1.PersistentVolumeClaim]
	Tasks      []*batchv1.CronJob

	// Undersized says why a claim is smaller than its template, or else how one differs from it, or is nil.
	Undersized *member.Wait
	// Warnings are announced before any pod is taken away.
	Warnings []*member.Wait
	// Degraded says why the set is less safe than it should be, or is nil.
	Degraded *member.Wait
	// Worst is a lost quorum or an only copy, which status reports before anything else. It is nil if there is neither.
	Worst *member.Wait
	// Pending holds, by name, what remains to be done to each member.
	Pending map[string]v1alpha1.Action
	// Queue lists the first members that are to be taken down, in order.
	Queue []*member.Member
	// Wait is what the set is doing or waiting for. It is nil once the set has settled.
	Wait *member.Wait
	// Resumes is when the set goes on, provided that its members stay as they are, or zero.
	Resumes time.Time

	// Progress is for the next plan's facts.
	Progress progress.Record
	// Restarting is for those too. It has the members that Quorate has restarted, until they are healthy or fail.
	Restarting sets.Set[string]
	// Availability is for them as well.
	Availability member.Availability
}

// Creation is the claims that a member lacks, and its pod if it lacks that too.
type Creation struct {
	Member string
	Pod    *corev1.Pod
	Claims []*corev1.PersistentVolumeClaim
}

// Edit is a change to a live object.
type Edit[T corev1.Pod | corev1.PersistentVolumeClaim] struct {
	Old, New *T
}

// For plans the next writes.
func For(facts member.Facts) *Plan { return new(Planner).For(facts) }

// Planner makes the same plans as For, and compares each pair of revisions only once. It serves
// one set, for as long as that has the same spec. The zero value is ready.
type Planner struct{ diffs state.Diffs }

// For plans the next writes for the planner's set.
func (planner *Planner) For(facts member.Facts) *Plan {
	// A rollout that waits for days may see the domains change without end.
	const mostDiffs = 64
	if planner.diffs == nil || len(planner.diffs) > mostDiffs {
		planner.diffs = state.Diffs{}
	}
	owner := facts.Owner.(Owner)
	s := state.Of(owner, facts, planner.diffs)

	var work []operation.Work
	var proposals []operation.Proposal
	for _, wanted := range owner.Operations(facts.RepairOnly) {
		w := wanted(s)
		work = append(work, w)
		proposals = append(proposals, w.Proposals...)
	}
	decision := gate.Authorize(owner, s, proposals)

	p := &Plan{State: s.Clone(), Owner: owner, Outcome: decision.Outcome, Pending: s.Pending(), Resumes: s.RebalanceAt}
	p.finishInPlace()
	for _, permit := range p.Permits {
		p.commit(permit)
	}
	p.answer(proposals, decision.Refusals)
	p.chooseWait(work, decision)
	p.tendRoles()
	owner.Tend(p)
	p.Budget = decision.BudgetFor(p.Snapshot)
	p.report()
	return p
}

// TakesPodOf reports whether the plan evicts or deletes a member's pod.
func (p *Plan) TakesPodOf(m *member.Member) bool {
	return slices.ContainsFunc(p.Permits, func(permit gate.Permit) bool {
		return permit.Pod() != nil && permit.Pod() == m.Pod
	})
}

// WritesPod reports whether the plan creates, changes or takes away a pod.
func (p *Plan) WritesPod() bool {
	creates := slices.ContainsFunc(p.Creations, func(c Creation) bool { return c.Pod != nil })
	takes := slices.ContainsFunc(p.Permits, func(permit gate.Permit) bool { return permit.Pod() != nil })
	return creates || takes || len(p.PodEdits) > 0
}

// Call is what the driver is asked once the rest is written, or nil.
func (p *Plan) Call() (call *driver.Call) {
	for _, permit := range p.Permits {
		call = cmp.Or(call, permit.Call())
	}
	return call
}

// Called records that the plan's call has gone to the driver. After enough
// tries a leader goes with no hand-off, so only those count that were really made.
func (p *Plan) Called() {
	if call := p.Call(); call != nil && call.Verb == driver.HandOff {
		p.Progress.HandOff = p.Progress.HandOff.Tried(call.Via.UID, p.Now)
	}
}

// EditPod returns the copy of a member's pod whose changes are patched onto it.
func (p *Plan) EditPod(m *member.Member) *corev1.Pod {
	return edited(&p.PodEdits, m.Pod, m.Pod.DeepCopy)
}

// EditClaim is EditPod for a claim.
func (p *Plan) EditClaim(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	return edited(&p.ClaimEdits, claim, claim.DeepCopy)
}

func edited[T corev1.Pod | corev1.PersistentVolumeClaim](edits *[]Edit[T], old *T, deepCopy func() *T) *T {
	for _, edit := range *edits {
		if edit.Old == old {
			return edit.New
		}
	}
	copied := deepCopy()
	*edits = append(*edits, Edit[T]{Old: old, New: copied})
	return copied
}
