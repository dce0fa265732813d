// Command mutants takes safety rules out of the controller, one at a time, and
// fails unless the tests notice each. The checkout is not changed.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// mutant replaces one piece of a file under pkg/controller.
type mutant struct{ without, file, from, to string }

const table = "core/gate/table.go"

// check takes a check out of the gate's table.
func check(function string) mutant {
	return mutant{
		"the gate's check " + function, table, function, "func(Round, operation.Proposal) *member.Wait { return nil }",
	}
}

// step does the same for a step.
func step(method string) mutant {
	return mutant{
		"the gate's step " + method, table, "(*gate)." + method,
		"func(*gate, operation.Proposal) *member.Wait { return nil }",
	}
}

// played are the mutants that the simulation judges.
var played = []mutant{
	check("notPaused"),
	check("ownerAgrees"),
	check("mayJoin"),
	check("dataIntact"),
	check("dataOutlivesPod"),
	check("otherCopies"),
	check("hasLeft"),
	// This check stays while no member is healthy, because a later step counts on it for a member to ask.
	{"the gate's check healthKnown", table, "healthKnown",
		"func(r Round, p operation.Proposal) *member.Wait { if r.FollowUpVia() != nil { return nil }; return healthKnown(r, p) }"},
	check("letIn"),
	check("spreadsNoFault"),
	check("lastWatched"),
	check("othersHealthy"),
	check("ownerBringsBack"),
	check("noHold"),
	check("policySpares"),
	check("quorumRemains"),
	check("notCritical"),
	check("readyRemain"),
	check("followedUp"),
	check("canariesApproved"),
	check("windowOpen"),
	check("editsEnded"),
	check("othersSettled"),
	step("takeTurn"),
	step("trySuccessor"),
	step("handOff"),
	step("prepare"),
	step("reserve"),
	step("lookAgain"),
	{"waiting for a StatefulSet to recreate a pod", "quorumguard/guardowner/checks.go", "recreated(r, p), o.rollsAlone",
		"o.rollsAlone"},
	{"waiting for other rollouts", "quorumguard/guardowner/checks.go", ", o.rollsAlone(r, p))", ")"},
	{"restarting through the Eviction API", "core/gate/permit.go", "evicts: g.evicts(p)", "evicts: false"},
	{"discounting a Ready pod that does not vote", "core/pdb/budget.go", "return miscounted(s, m)", "return false"},
	{"a majority", "core/pdb/spare.go", "return others / 2", "return voters / 2"},
	{"unknown is not down", "core/member/standing.go", "return m.Down() || (m.NonVoter && !m.Observer && m.Unhealthy())",
		"return m.Unhealthy()"},
	{"unready is not down", "core/member/health.go", `Condition{Health: v1alpha1.Unknown, Why: "is not ready"`,
		`Condition{Health: v1alpha1.Down, Why: "is not ready"`},
	{"waiting for a fault to last", "core/member/health.go", "!m.Since.Add(Lasting).After(s.Now)", "true"},
	{"keeping unready pods in the budget", "core/pdb/budget.go", "return failed && !awaited",
		"return true || failed && !awaited"},
	{"a budget that a stale count cannot meet", "core/pdb/budget.go", "b.MinAvailable++", ""},
	{"counting absent voters", "core/member/standing.go", " + len(s.AbsentVoters())", ""},
	{"allowing for what another budget lets go", "core/pdb/foreign.go", "min(b.MinAvailable, keptByForeign(s))",
		"min(b.MinAvailable, len(s.Members)-len(rest))"},
	{"closing the budget for a pod that cannot start", "core/gate/closure.go", "range doubted {", "range doubted[:0] {"},
	{"closing the budget for data outside claims", "core/gate/closure.go", "(g.Snapshot); loss != nil",
		"(g.Snapshot); loss != loss"},
	{"returning a member to its hostPath", "quorumset/setowner/pods.go", "placement.PinToNode(&pod.Spec, m.Host)", ""},
	{"taking less CPU for a harm", "core/rotation/harm.go", " || d.cutsResources()", ""},
	{"a wake-up for a claim", "quorumset/controller.go",
		"c.Enqueue(c.Owners.By(caches.ByClaimPrefix, namespace, prefix)...)", "_ = prefix"},
	{"recording a follow-up", "core/plan/commit.go", "slices.Contains(p.View.Verbs, verb)", "false"},
	{"giving a pod its revision's hash last", "quorumguard/guardowner/owner.go", "if pending.Pending() {", "if false {"},
	{"restarting for a Secret", "core/state/config.go", "len(record.Versions) < 2 ||", "true ||"},
	{"keeping a successor's name", "quorumset/setowner/grow.go", "newMember(s.Roster.Vacancies[i].Name)",
		"newMember(s.Roster.Vacancies[i].Name + \"9\")"},
	{"checking a new claim's class", "core/gate/successor.go", "r.StorageClasses[class] == nil", "false"},
	{"the dry run", "reconcile/preflight/preflight.go", "{dryRun, dryRunClaims, ", "{dryRunClaims, "},

	{"storing a grant", "core/plan/commit.go", "p.Roster.Grant(proposal.Member.Name, proposal.Member.Pod.UID, p.Now)", ""},
	{"counting a stored grant", "core/gate/gate.go", "m.Granted && !m.Expendable()", "false"},
	{"counting a grant of the same sync", "core/gate/requests.go", "!g.Goes(m) && !m.Expendable()", "false"},
	{"a dry run that spends nothing", "core/gate/requests.go", "p.Request.DryRun || recorded", "recorded"},
	{"admitting Quorate's own requests", "reconcile/requests.go", "all.taking.Insert(own)", ""},
	{"the hold", "quorumguard/guardowner/hold.go", "policy.Works || (", "("},
	{"keeping the hold through a restart", "quorumguard/guardowner/hold.go", " || (policy.Unchecked() && set.listed)", ""},
	{"the wake", "quorumguard/guardowner/hold.go", `p.EditPod(first).Labels[v1alpha1.LabelHeld] = "true"`, "_ = first"},
	{"passing a budget that blocks every drain", "core/gate/steps.go", "m.Held && pdb.Unevictable",
		"false && pdb.Unevictable"},
	{"scaling down one at a time", "quorumguard/guardowner/shrink.go", "!m.Live() && !m.Failing", "false"},
}

// unplayed are the mutants that scenarios judge.
// The simulation never halts a rollout, has no rule on a replacement that begins while a domain is down,
// does not notice the loss of the check for a missing Secret, and seldom meets the rest.
var unplayed = []mutant{
	check("notHalted"),
	check("successorMayJoin"),
	check("configPresent"),
	check("notSuspended"),
	check("peersAccept"),
	{"storing a grant before the answer", "reconcile/sync_requests.go", "answer.Refusal != nil || stored", "true"},
	{"a grant for a member that is down", "core/gate/requests.go", "DryRun || recorded",
		"DryRun || recorded || m.Expendable()"},
	{"a grant that outlasts a slow request", "core/roster/grants.go", "grantRepeats + slowestAdmission", "grantRepeats"},
	{"refusing what a closed budget would", "core/gate/requests.go", `g.ClosedFor != "" && `, "false && "},
	{"ending the hold for a scale to zero", "quorumguard/guardowner/hold.go", "snapshot.Set.Spec.Size() > 0 && ", ""},
	{"keeping Kubernetes' order with only the type", "core/state/needs.go", "m.OutOfOrder && ", "false && "},
	{"scaling down from the top", "quorumguard/guardowner/shrink.go", "ill, live[0])", "ill, live[len(live)-1])"},
	{"leaving before a scale-down", "quorumguard/guardowner/shrink.go", "!o.removesVoters || ", "true || "},
	{"a quorum after a scale-down", "core/gate/scaledaway.go", "r.Counted(m) && len(voters)", "false && len(voters)"},
	{"following only a member that answers", "core/gate/spread.go", "return first.Answered\n", "return true\n"},
	{"an only copy in a scale-down", "core/gate/scaledaway.go", "count >= *r.View.Spare", "count < 0"},
}

var mutants = slices.Concat(played, unplayed)

func main() {
	missed := 0
	// An argument picks the mutants whose names have it.
	if len(os.Args) > 1 {
		mutants = slices.DeleteFunc(mutants, func(m mutant) bool { return !strings.Contains(m.without, os.Args[1]) })
	}
	for _, m := range mutants {
		violation, err := m.play()
		if err != nil {
			missed++
			violation = "NOT CAUGHT: " + err.Error()
		}
		fmt.Printf("Without %s\n    %s\n", m.without, violation)
	}
	if missed > 0 {
		log.Fatalf("%d of %d were not caught", missed, len(mutants))
	}
}

// source is the path and the mutated text of the file, in the given checkout.
func (m mutant) source(root string) (path, text string, err error) {
	path = filepath.Join(root, "pkg", "controller", m.file)
	data, err := os.ReadFile(path)
	if n := strings.Count(string(data), m.from); err == nil && n != 1 {
		err = fmt.Errorf("%s has %q %d times", m.file, m.from, n)
	}
	return path, strings.Replace(string(data), m.from, m.to, 1), err
}

// judge is the arguments of the test that has to fail, and a pattern for its failure.
func (m mutant) judge() ([]string, *regexp.Regexp) {
	if slices.Contains(unplayed, m) {
		return []string{"./pkg/controller/core/plan", "./pkg/controller/quorumset"}, regexp.MustCompile(`--- FAIL: (\S+)`)
	}
	return []string{"-run", "Simulation$", "./pkg/controller", "-seeds",
		"2000"}, regexp.MustCompile(`simulation_test.go:\d+: (.*SEED=\d+)`)
}

func (m mutant) play() (string, error) {
	path, text, err := m.source(".")
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp("", "quorate-mutant-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	mutated := filepath.Join(dir, "mutant.go")
	overlay := filepath.Join(dir, "overlay.json")
	data, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{path: mutated}})
	if err = errors.Join(err, os.WriteFile(mutated, []byte(text), 0o600), os.WriteFile(overlay, data, 0o600)); err != nil {
		return "", err
	}
	test, violation := m.judge()
	args := append([]string{"test", "-overlay", overlay, "-vet=off", "-failfast"}, test...)
	out, _ := exec.CommandContext(context.Background(), "go", args...).CombinedOutput()
	if found := violation.FindSubmatch(out); found != nil {
		return string(found[1]), nil
	}
	return "", errors.New(string(out))
}
