package main

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

func TestWhatAProbeMustSeeOfTheMembers(t *testing.T) {
	guard := &v1alpha1.QuorumGuard{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "db"}}
	facts, err := startBrokers(t).namespace.GuardFacts(t.Context(), guard)
	if err != nil {
		t.Fatal(err)
	}
	healthy := func(name string) probe.Member { return probe.Member{Name: name, Health: v1alpha1.Healthy} }
	silent := probe.Member{Name: "db-1", Health: v1alpha1.Unknown, Failed: true, Message: "gives no answer"}
	sealed := probe.Member{Name: "db-1", Health: v1alpha1.Unknown, Message: "is sealed"}
	for name, c := range map[string]struct {
		result probe.Result
		// lacks is "" if the driver sees the members.
		lacks string
	}{
		"a silent member beside a healthy one": {probe.Result{Members: []probe.Member{healthy("db-0"), silent}}, ""},
		"a refused list": {probe.Result{Members: []probe.Member{healthy("db-0")},
			Refusal: "it answered 403"}, "403"},
		"a StatefulSet that is silent": {probe.Result{Members: []probe.Member{healthy("arbiter-0"), silent}},
			"db-1: gives no answer"},
		"answers, and no quorum": {probe.Result{Members: []probe.Member{sealed}}, "no quorum"},
	} {
		err := seesMembers(c.result, guard.AsSet(), member.Take(facts))
		if (err == nil) != (c.lacks == "") || !strings.Contains(fmt.Sprint(err), c.lacks) {
			t.Errorf("%s: got %v, want %q", name, err, c.lacks)
		}
	}
}

func TestTheControllerMustSeeWhatTheProbeSaw(t *testing.T) {
	led := &probe.Result{Members: []probe.Member{{Name: "db-0", Role: v1alpha1.RoleLeader}}}
	leaderless := &probe.Result{Members: []probe.Member{{Name: "db-0"}}}
	for name, c := range map[string]struct {
		seen      *probe.Result
		leader    string
		available int32
		want      bool
	}{
		"the leader":                     {led, "db-0", 3, true},
		"healthy members, and no leader": {led, "", 3, false},
		"a system that has no leader":    {leaderless, "", 3, true},
		"no healthy member":              {leaderless, "", 0, false},
	} {
		set := &v1alpha1.QuorumSet{}
		set.Status.Leader = c.leader
		set.Status.AvailableReplicas = c.available
		if got := driverWorks(set, c.seen); got != c.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
