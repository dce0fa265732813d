package plan_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/test/given"
)

// A scenario is an incident, and the transcript of the one plan that meets it.
type scenario struct {
	name          string
	members       string
	before, after given.Edit
	and           func(*member.Facts)
	want          string
}

func run(t *testing.T, scenarios []scenario) {
	t.Helper()
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			facts := given.Facts(s.members, s.before, s.after)
			if s.and != nil {
				s.and(&facts)
			}
			if got := transcript(passing(facts)); got != s.want {
				t.Errorf("given %s\n got: %s\nwant: %s", s.members, got, s.want)
			}
		})
	}
}

// passing plans on an API server that objects to no pod.
func passing(facts member.Facts) *plan.Plan {
	facts.Verdicts = maps.Clone(facts.Verdicts)
	if facts.Verdicts == nil {
		facts.Verdicts = map[member.Attempt]member.Verdict{}
	}
	for {
		p := plan.For(facts)
		if len(p.Trials) == 0 {
			return p
		}
		for _, trial := range p.Trials {
			facts.Verdicts[trial.Attempt] = member.Verdict{Until: facts.Now.Add(time.Second)}
		}
	}
}

// takenPods lists the permits that take a pod away.
func takenPods(p *plan.Plan) []gate.Permit {
	return slices.DeleteFunc(slices.Clone(p.Permits), func(permit gate.Permit) bool { return permit.Pod() == nil })
}

func deletedClaims(p *plan.Plan) (claims []*corev1.PersistentVolumeClaim) {
	for _, permit := range p.Permits {
		claims = append(claims, permit.Claims()...)
	}
	return claims
}

func transcript(p *plan.Plan) string {
	var lines []string
	say := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if p.Budget.ClosedFor != "" {
		say("close budget")
	}
	for _, c := range p.Creations {
		if c.Pod != nil {
			age := "old"
			if c.Pod.Labels[v1alpha1.LabelRevision] == p.Update.Name {
				age = "new"
			}
			say("create %s in %s (%s)", c.Pod.Name, c.Pod.Labels[v1alpha1.LabelDomain], age)
		}
	}
	for _, edit := range p.PodEdits {
		say("patch %s", edit.Old.Name)
	}
	for _, resize := range p.Resizes {
		say("resize %s", resize.Old.Name)
	}
	for _, permit := range takenPods(p) {
		verb := "delete"
		if permit.Evicts() {
			verb = "evict"
		} else if permit.Act() == operation.Force {
			verb = "force"
		}
		say("%s %s", verb, permit.Pod().Name)
	}
	for _, edit := range p.ClaimEdits {
		say("patch %s", edit.Old.Name)
	}
	for _, claim := range deletedClaims(p) {
		say("delete %s", claim.Name)
	}
	for _, answer := range p.Answers {
		if answer.Refusal == nil {
			say("admit %s", answer.Request.Pod)
		} else {
			say("refuse %s (%s)", answer.Request.Pod, answer.Refusal.Reason)
		}
	}
	if p.Call() != nil {
		say("%s %s", p.Call().Verb, p.Call().About.Name)
	}
	switch {
	case p.Wait == nil:
		say("settled")
	case p.Wait.Stalled:
		say("stall %s", p.Wait.Reason)
	default:
		say("wait %s", p.Wait.Reason)
	}
	return strings.Join(lines, "; ")
}

var all = given.All

func with(before given.Edit, scenarios []scenario) []scenario {
	for i := range scenarios {
		scenarios[i].before = before
	}
	return scenarios
}
