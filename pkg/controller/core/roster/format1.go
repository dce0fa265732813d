package roster

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"
)

// format1 has the fields in which format 1 differs. It knew a member by a number.
type format1 struct {
	Roster
	Members []struct {
		Ordinal int
		Entry
	} `json:"members"`
	StoppedFounders []int          `json:"stoppedFounders"`
	Hosts           map[int]string `json:"hosts"`
	FollowUps       []struct {
		Ordinal int
		FollowUp
	} `json:"followUps"`
	Rollout struct {
		From, To  string
		Restarted []int
		Halt      *struct {
			Ordinal int
			Resume  string
		}
	} `json:"rollout"`
	Canary struct {
		Canary
		Members []int
	} `json:"canary"`
	Successors int
	Vacated    []struct {
		Ordinal int
		Domain  string
	}
	Unfit         Rebalance
	UnevenSince   time.Time
	AbsentVoters  []string
	ClaimsCounted bool
	SpentForgets  map[string]string
}

// name is that of the member with a number, or "". A guard's member had its ordinal plus ten million
// for each StatefulSet before its own, and "" kept the place of one that the guard no longer covered.
func (old *format1) name(owner string, number int) string {
	const span = 10_000_000
	if len(old.StatefulSets) == 0 {
		return owner + "-" + strconv.Itoa(number)
	}
	place := number / span
	if place < 0 || place >= len(old.StatefulSets) || old.StatefulSets[place] == "" {
		return ""
	}
	return old.StatefulSets[place] + "-" + strconv.Itoa(number%span)
}

func migrate(data []byte, owner string) (*Roster, error) {
	var old format1
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, err
	}
	r := old.Clone()
	r.StatefulSets = without(old.StatefulSets, func(name string) bool { return name == "" })
	r.Rollout = Rollout{From: old.Rollout.From, To: old.Rollout.To}
	r.Canary = old.Canary.Canary
	r.Rebalance = old.Unfit
	r.Rebalance.UnevenSince = old.UnevenSince
	r.Voters = Voters{Absent: old.AbsentVoters, ClaimsCounted: old.ClaimsCounted, SpentForgets: old.SpentForgets}
	for _, member := range old.Members {
		member.Restarted = slices.Contains(old.Rollout.Restarted, member.Ordinal)
		member.Canary = slices.Contains(old.Canary.Members, member.Ordinal)
		r.Members[old.name(owner, member.Ordinal)] = &member.Entry
	}
	delete(r.Members, "")
	if halt := old.Rollout.Halt; halt != nil {
		r.Rollout.Halt = &Halt{Member: old.name(owner, halt.Ordinal), Resume: halt.Resume}
	}
	for _, ordinal := range old.StoppedFounders {
		r.StoppedFounders = append(r.StoppedFounders, old.name(owner, ordinal))
	}
	for ordinal, node := range old.Hosts {
		r.SetHost(old.name(owner, ordinal), node)
	}
	for _, followUp := range old.FollowUps {
		followUp.Member = old.name(owner, followUp.Ordinal)
		r.FollowUps = append(r.FollowUps, followUp.FollowUp)
	}
	// Format 1 counts all the successors, and has the places of only some.
	for range min(old.Successors, len(old.Members)+1) - len(old.Vacated) {
		r.Vacancies = append(r.Vacancies, Vacancy{})
	}
	for _, place := range old.Vacated {
		r.Vacancies = append(r.Vacancies, Vacancy{Name: old.name(owner, place.Ordinal), Domain: place.Domain})
	}
	return r, nil
}
