package view

import (
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/status"
	"quorate.dev/quorate/test/given"
)

func TestStatusDrawsMembersByDomainWithOrWithoutColour(t *testing.T) {
	facts := given.Facts("b a,down,new c b", nil, given.Env("1"))
	set := facts.Set
	set.Status = *status.Of(set, plan.For(facts), nil, given.Now)
	set.Status.Members[1].Message += "\x1b[2J"
	var plain, coloured strings.Builder
	View{&plain, false}.Status(set, nil)
	View{&coloured, true}.Status(set, nil)

	got := regexp.MustCompile(`\b[0-9a-v]{10}\b`).ReplaceAllString(plain.String(), "..........")
	if want := `ns/db  MemberUnhealthy: no member can be spared: db-1 is not running: ` +
		`container main is in CrashLoopBackOff; no other member is updated until db-1 is healthy
  3 of 4 healthy, 3 needed, 0 can be spared

  a  db-1  ○ Down     a1  ..........                       is not running: container main is in CrashLoopBackOff^[[2J
  b  db-0  ● Healthy  b1  .......... (old)  next: Restart
     db-3  ● Healthy  b2  .......... (old)  next: Restart
  c  db-2  ● Healthy  c1  .......... (old)  next: Restart

  Queue:            db-3, then db-2, then db-0
  Degraded:         for the cause above
  Drains wait:      no healthy member can be spared until more are healthy
  Losing a domain:  losing b would leave 2 of 4 members, with 3 needed; no spread over 3 domains does better at this size and policy
`; got != want {
		t.Errorf("got\n%s", got)
	}
	stripped := regexp.MustCompile("\x1b\\[[0-9]+m").ReplaceAllString(coloured.String(), "")
	if stripped != plain.String() || stripped == coloured.String() {
		t.Errorf("in colour it is %q", coloured.String())
	}
}

func TestStatusShowsAbsentVoters(t *testing.T) {
	set := given.Set("db", 3)
	set.Namespace = "ns"
	set.Status.AbsentVoters = []string{"db-3", "$(ran)-4", "10.0.0.1:2380"}
	var out strings.Builder
	View{&out, false}.Status(set, nil)
	for _, want := range []string{"forget db-3 -n ns\n", "forget '$(ran)-4' -n ns\n", "10.0.0.1:2380 still counts"} {
		if !strings.Contains(out.String(), want) || strings.Count(out.String(), "forget") != 2 {
			t.Errorf("want %q in\n%s", want, &out)
		}
	}
}

func TestStatusGivesTheSchedulersCauseOnce(t *testing.T) {
	facts := given.Facts("a,unschedulable b c", nil, nil)
	facts.Pods["db-0"].Status.Conditions[0].Message = "0/6 nodes are available: 6 node(s) were unschedulable. preemption: 0/6 nodes are " +
		"available."
	facts.Set.Status = *status.Of(facts.Set, plan.For(facts), nil, given.Now)
	var out strings.Builder
	(View{&out, false}).Status(facts.Set, nil)
	if strings.Count(out.String(), "0/6 nodes") != 1 {
		t.Errorf("got\n%s", &out)
	}
}

func TestStatusSaysWhatIsGuarded(t *testing.T) {
	set := given.Set("db", 3)
	set.Status.Conditions = []metav1.Condition{
		{Type: v1alpha1.ConditionRolloutsGuarded, Status: metav1.ConditionTrue},
		{Type: v1alpha1.ConditionDisruptionsGuarded, Status: metav1.ConditionFalse, Message: "there is no webhook"},
	}
	expect := func(want string) {
		t.Helper()
		var out strings.Builder
		View{&out, false}.Status(set, []string{"rollouts", "scale-downs"})
		if !strings.HasSuffix(out.String(), "\n\n"+want) {
			t.Errorf("want %q at the end of\n%s", want, &out)
		}
	}
	expect("  Guarded:                  rollouts and scale-downs\n  Disruptions not guarded:  there is no webhook\n")

	// While the controller is down, the conditions know nothing of a suspension.
	set.Annotations = map[string]string{v1alpha1.AnnotationSuspended: "true"}
	expect("  Suspended:  nothing is guarded until kubectl quorate suspend db --undo\n")
}
