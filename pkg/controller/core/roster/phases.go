package roster

import (
	"slices"

	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Event is something that may take a member to another phase.
type Event int

const (
	// Nothing leaves a member where it is.
	Nothing Event = iota
	// Announced is the system's having been told of a new member.
	Announced
	// GotVote is the list's showing a member as a voter, or as the observer that it is meant to be.
	GotVote
	// FoundJoining is the list's showing a member with no vote, as after the roster was lost in the middle of a join.
	FoundJoining
	// RemovalBegun is a permit to take a member off the list, or a StatefulSet's no longer asking for it.
	RemovalBegun
	// Unlisted is the list's showing that a member has left.
	Unlisted
	// StillListed is the list's showing that it has not.
	StillListed
	// Stopped is the deletion of a member's last pod.
	Stopped
	// Kept is a member's staying after all, or the end of Managed membership.
	Kept
)

// transitions has every change of phase. A new member starts as Adding under Managed membership, and otherwise as Full.
// Only a Leaving member is forgotten, unless its StatefulSet has taken it away.
var transitions = map[Event]struct {
	from []phase.Phase
	to   phase.Phase
}{
	Announced:    {[]phase.Phase{phase.Adding}, phase.Joining},
	GotVote:      {[]phase.Phase{phase.Adding, phase.Joining}, phase.Full},
	FoundJoining: {[]phase.Phase{phase.Full}, phase.Joining},
	RemovalBegun: {[]phase.Phase{phase.Adding, phase.Joining, phase.Full, phase.Leaving}, phase.Removing},
	Unlisted:     {[]phase.Phase{phase.Full, phase.Removing}, phase.Leaving},
	StillListed:  {[]phase.Phase{phase.Leaving}, phase.Removing},
	Stopped:      {[]phase.Phase{phase.Adding, phase.Joining, phase.Full, phase.Removing}, phase.Leaving},
	Kept:         {[]phase.Phase{phase.Adding, phase.Joining, phase.Removing, phase.Leaving}, phase.Full},
}

// Follow applies an event, and returns the member's phase.
// An event that is not in the table for that phase changes nothing.
func (r *Roster) Follow(name string, event Event) phase.Phase {
	entry := r.Members[name]
	if transition := transitions[event]; slices.Contains(transition.from, entry.Phase) {
		entry.Phase = transition.to
	}
	if !entry.Phase.Outbound() {
		entry.Exit = Exit{}
	}
	return entry.Phase
}

// Enlist adds a member that the facts show, unless it is there.
func (r *Roster) Enlist(name string, entry Entry) {
	if !r.Has(name) {
		r.Members[name] = &entry
	}
}

// Admit adds a member that the set grows by. Under Managed membership it fills its own vacancy, or else the oldest.
func (r *Roster) Admit(name string, entry Entry) {
	r.Enlist(name, entry)
	r.Voters.Absent = without(r.Voters.Absent, func(absent string) bool { return absent == name })
	if entry.Phase == phase.Adding && len(r.Vacancies) > 0 {
		filled := max(0, slices.IndexFunc(r.Vacancies, func(vacancy Vacancy) bool { return vacancy.Name == name }))
		r.Vacancies = slices.Delete(slices.Clone(r.Vacancies), filled, filled+1)
	}
}

// Remove announces that a member is taken off the system's list.
func (r *Roster) Remove(name string, replace bool, successorDomain string) {
	r.Follow(name, RemovalBegun)
	r.Members[name].Replace = replace
	r.Members[name].MoveTo = successorDomain
}

// Stop announces that a member gets no other pod. Counted says whether its system may still count it.
func (r *Roster) Stop(name string, counted bool) {
	r.Follow(name, Stopped)
	r.Members[name].Stopped = counted
}

// KeepClaims keeps a member that is on its way out from losing its claims.
func (r *Roster) KeepClaims(name string) {
	r.Members[name].KeepClaims = r.Members[name].Phase.Outbound()
}

// Departure is what is known of a member as its removal ends.
type Departure struct {
	// Listed is set if the system may still count its vote, and Left if it has been seen to be off the list for good.
	Listed, Left bool
	// Unstarted is set for a founder that nothing but the roster would find again.
	Unstarted bool
}

// Forget ends a member's record.
func (r *Roster) Forget(name string, departure Departure) {
	if departure.Listed {
		r.Voters.Absent = with(r.Voters.Absent, name)
	}
	if departure.Left {
		delete(r.Hosts, name)
	}
	if departure.Unstarted {
		r.StoppedFounders = with(r.StoppedFounders, name)
	}
	if entry := r.Members[name]; entry.Replace {
		r.Vacancies = append(slices.Clip(r.Vacancies), Vacancy{Name: name, Domain: entry.MoveTo})
	}
	delete(r.Members, name)
}

// LimitVacancies keeps no more vacancies than the set lacks members.
func (r *Roster) LimitVacancies(shortfall int) {
	r.Vacancies = r.Vacancies[max(0, len(r.Vacancies)-shortfall):]
}

// AgreeOnOrdinals records that no member is outside the range which starts at first.
func (r *Roster) AgreeOnOrdinals(first int) { r.FirstOrdinal = first }

// Found records that a set starts from nothing.
func (r *Roster) Found() {
	r.Founding = true
	r.StoppedFounders = nil
}

// FollowFounding ends the founding once the system has been seen to work.
func (r *Roster) FollowFounding(works, mayServe bool) {
	if r.Founding && works {
		r.Founding = false
		r.StoppedFounders = nil
	}
	r.Served = r.Founding && (r.Served || mayServe)
}

// RecalledFounders forgets the stopped founders, which are members again,
// unless they may be stopped anew before the set works.
func (r *Roster) RecalledFounders() {
	if !r.Founding {
		r.StoppedFounders = nil
	}
}
