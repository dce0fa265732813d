package preview

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/recipe"
)

// model stands in for what a driver talks to.
type model struct {
	// votes holds the listed members, and whether each votes.
	votes map[string]bool
	// unwell members stay so until they are restarted.
	unwell  sets.Set[string]
	leaders sets.Set[string]
	// shards has each member's, where each shard has a leader.
	shards map[string]string
}

func modelOf(facts *member.Facts) model {
	s := model{votes: map[string]bool{}, unwell: sets.New[string](), shards: map[string]string{}}
	s.elect(&facts.Set.Status)
	for _, m := range member.Take(*facts).Members {
		if m.Phase != phase.Adding && m.Phase != phase.Leaving {
			s.votes[m.Name] = m.Phase != phase.Joining
		}
	}
	for _, m := range facts.Set.Status.Members {
		if m.Health != v1alpha1.Healthy && m.Role != v1alpha1.RoleLearner {
			s.unwell.Insert(m.Name)
		}
	}
	return s
}

func (s *model) elect(status *v1alpha1.QuorumSetStatus) {
	s.leaders = sets.New(status.Leaders()...)
	for _, m := range status.Members {
		s.shards[m.Name] = m.Shard
	}
}

func (s *model) start(name string, votes bool) {
	s.unwell.Delete(name)
	s.votes[name] = s.votes[name] || votes
}

func (s *model) answer(call *driver.Call) {
	if call == nil {
		return
	}
	name := call.About.Name
	switch call.Verb {
	case driver.Join:
		s.votes[name] = call.About.IP != ""
	case driver.Leave:
		delete(s.votes, name)
	case driver.HandOff:
		s.leaders.Delete(call.Via.Name).Insert(name)
	}
}

// traitsOf leaves out a driver's steps, which restart nobody.
func traitsOf(spec *v1alpha1.MembershipSpec) driver.Traits {
	if spec.Recipe != nil {
		if r, errs := recipe.Of(spec.Recipe, nil); len(errs) == 0 {
			return driver.Traits{
				NoHandOff:          !r.Has(recipe.HandOff),
				NoHandOffInRollout: r.NoHandOffInRollout,
				LeavesOnStop:       r.LeavesOnStop,
			}
		}
	}
	return driver.Traits{LeavesOnStop: spec.Valkey != nil || spec.Galera != nil || spec.MySQLGroup != nil}
}

// observe gives no list under Static membership, whose changes are the user's to make.
func (s *model) observe(facts member.Facts) *driver.Observation {
	spec := &WithProfileDriver(facts.Set).Spec
	if !spec.Driven() {
		return nil
	}
	o := &driver.Observation{
		View: driver.View{Reports: map[string]driver.Report{}, Traits: traitsOf(&spec.Membership)},
		Runs: map[string]driver.Run{}, Ended: facts.Now, Expires: facts.Now.Add(time.Hour), Current: true,
	}
	for _, peer := range member.Take(facts).Peers() {
		report := driver.Report{Role: v1alpha1.RoleFollower, Shard: s.shards[peer.Name], Healthy: !s.unwell.Has(peer.Name)}
		if peer.IP == "" {
			s.leaders.Delete(peer.Name)
		} else if s.leaders.Has(peer.Name) {
			report.Role = v1alpha1.RoleLeader
		}
		if peer.IP != "" {
			o.Reports[peer.Name] = report
			o.Runs[peer.Name] = peer.Run
		}
	}
	if facts.Owner.(Owner).RemovesVoters(spec) {
		for _, name := range slices.Sorted(maps.Keys(s.votes)) {
			o.List = append(o.List, driver.ListEntry{Name: name, Voter: s.votes[name]})
		}
	}
	return o
}
