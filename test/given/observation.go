package given

import (
	"slices"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Static gives a set the etcd driver.
func Static(set *v1alpha1.QuorumSet) { set.Spec.Membership.Etcd = &v1alpha1.EtcdDriver{} }

// Managed gives a set the etcd driver, and has it add and remove members.
func Managed(set *v1alpha1.QuorumSet) {
	Static(set)
	set.Spec.Membership.Mode = v1alpha1.MembershipManaged
}

// ReplaceAfter has members replaced once they have been down for so long.
func ReplaceAfter(patience string) Edit {
	return func(set *v1alpha1.QuorumSet) { set.Spec.Membership.ReplaceAfter = patience }
}

// sightings are the words that describe a member to the driver. With none, one
// that is running is a healthy follower.
var sightings = map[string]func(*driver.Report, *driver.ListEntry){
	"leader": func(r *driver.Report, _ *driver.ListEntry) { r.Role = v1alpha1.RoleLeader },
	"learner": func(r *driver.Report, s *driver.ListEntry) {
		r.Role = v1alpha1.RoleLearner
		s.Voter = false
	},
	"unlisted": func(r *driver.Report, s *driver.ListEntry) {
		*r = driver.Report{}
		s.Name = ""
	},
	"lagging":  func(r *driver.Report, _ *driver.ListEntry) { r.Healthy = false },
	"silent":   func(r *driver.Report, _ *driver.ListEntry) { *r = driver.Report{Silent: true} },
	"refused":  func(r *driver.Report, _ *driver.ListEntry) { *r = driver.Report{Silent: true, Refused: true} },
	"volatile": func(r *driver.Report, _ *driver.ListEntry) { r.Volatile = true },
	"cutoff": func(r *driver.Report, s *driver.ListEntry) {
		*r = driver.Report{Silent: true}
		s.Down = true
	},
}

// observe gives the facts an observation that has just ended.
func observe(facts *member.Facts, words map[int][]string) {
	o := &driver.Observation{
		View:    driver.View{Reports: map[string]driver.Report{}},
		Runs:    map[string]driver.Run{},
		Ended:   Now,
		Expires: Now.Add(24 * time.Hour),
		Current: true,
	}
	snapshot := member.Take(*facts)
	healthy := 0
	voters := 0
	for _, m := range snapshot.Members {
		report := driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
		listed := driver.ListEntry{Name: m.Name, Voter: true}
		for _, word := range words[m.Ordinal] {
			if apply := sightings[word]; apply != nil {
				apply(&report, &listed)
			}
		}
		if snapshot.Running(m) {
			o.Reports[m.Name] = report
			o.Runs[m.Name] = snapshot.Peer(m).Run
		}
		o.List = append(o.List, listed)
		if listed.Name != "" && listed.Voter {
			voters++
			if o.Reports[m.Name].Healthy {
				healthy++
			}
		}
	}
	o.List = slices.DeleteFunc(o.List, func(s driver.ListEntry) bool { return s.Name == "" })
	if 2*healthy <= voters {
		o.List = nil
	}
	facts.Observation = o
}
