package controller

import (
	"flag"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"quorate.dev/quorate/test/simulation"
)

var (
	seeds = flag.Uint64("seeds", 200, "how many seeds the simulation plays of each kind")
	kinds = flag.String("kinds", "sets,guards,day2", "the kinds to play")
	from  = flag.Uint64("from", 1, "the first of those seeds")
	seed  = flag.Uint64("seed", 0, "the one seed to play, with its whole trace")
	rule  = flag.String("rule", "", "a regular expression for the rules to judge by, as failures name them")
	bare  = flag.Bool("bare", false, "play with neither the policy nor the webhook")

	mostFailures = flag.Int("failures", 20, "after how many failed seeds to stop")
)

func seedsToPlay() (all []uint64) {
	for seed := *from; seed < *from+*seeds; seed++ {
		if strings.Contains(*kinds, "sets") {
			all = append(all, seed)
		}
		if strings.Contains(*kinds, "guards") {
			all = append(all, simulation.FirstGuardSeed+seed)
		}
		if strings.Contains(*kinds, "day2") {
			all = append(all, simulation.FirstDay2Seed+seed)
		}
	}
	return all
}

// happenings must each come about in the default seeds, since a model in which little happens would pass too.
var happenings = []string{
	"the controller evicts", "the controller deletes", "the controller patches", "the controller deletes a claim",
	"the controller is killed", "the controller forces", "a drain evicts", "crash", "power is lost", "its answer is lost",
	"the set is restored", "the roster is lost", "Join", "Leave", "HandOff", "a second set", "pause",
	"a replacement is asked for", "partition or OnDelete", "an edit is reverted", "the set is stopped",
	"the set is deleted and applied again", "the budget is withdrawn", "a user deletes a claim", "a write is refused",
	"the driver answers wrongly", "the driver is refused", "back with no vote", "an outside voter is added",
	"BeforeRestart", "AfterRestart", "AfterHandOff", "AfterJoin", "AfterRemoval", "AfterRollout",
	"the system cannot spare",

	"a driver with no list", "voters and no driver", "a driver under another policy", "data outside claims",
	"a change in place that can harm", "falls ill", "a probe fails", "a probe fails for a moment", "a sidecar fails",
	"all sidecars fail", "sealed", "someone else adds a budget on one member", "some data has one copy",
	"a user forgets", "a user accepts the loss of data", "a plain StatefulSet loses its quorum",

	"a guard", "several StatefulSets", "Kubernetes creates", "Kubernetes rolls", "Kubernetes scales away",
	"the guard labels", "an inherited eviction is dropped", "a StatefulSet is deleted with its pods kept",
	"the StatefulSet is made again", "something else claims the rollouts", "a restart of all is asked for",

	"policy true, webhook true", "policy true, webhook false", "policy false, webhook true", "policy false, webhook false",
	"a chart under RollingUpdate", "a chart's budget is right", "a chart's budget is loose",
	"a chart's budget blocks every drain", "the policy refuses", "the held label changes", "the guard scales away",
	"the guard removes", "suspend", "a suspension is undone", "an eviction is judged", "a delete is judged",
	"a delete takes the only one out", "the webhook refuses", "a dry run", "several pods are deleted at once",
	"an admitted request is slow", "an admitted request comes to nothing", "a budget refuses a drain",
	"Quorate is down", "the webhook is out of reach", "the webhook fails open", "a standby refuses",
	"a settled set is drained", "a settled set meets a burst of deletes", "a held StatefulSet is let go",

	"a restart for the Secret", "the Secret is missing", "a restart in the window", "a restart after another set",
	"a canary", "resume", "a move begins", "a member is replaced for its claim",
	"a zone's taints change",
}

// tally adds up the results of many seeds.
type tally struct {
	mu             sync.Mutex
	played, failed int
	counts         map[string]int
	excused        map[simulation.Exemption]int
	broken         map[simulation.Rule]int
}

func (sum *tally) add(result simulation.Result) {
	sum.mu.Lock()
	defer sum.mu.Unlock()
	sum.played++
	if result.Violation != "" {
		sum.failed++
		sum.broken[result.Rule]++
	}
	for what, n := range result.Counts {
		sum.counts[what] += n
	}
	for exemption, n := range result.Excused {
		sum.excused[exemption] += n
	}
}

func (sum *tally) failures() int {
	sum.mu.Lock()
	defer sum.mu.Unlock()
	return sum.failed
}

func TestSimulation(t *testing.T) {
	options := simulation.Options{Rules: regexp.MustCompile(*rule), Trace: *seed != 0, Bare: *bare}
	if *seed != 0 {
		result := play(t, *seed, options)
		t.Log("\n" + strings.Join(result.Trace, "\n"))
		if result.Violation != "" {
			t.Error(result.Violation)
		}
		return
	}
	if flag.Lookup("test.failfast").Value.String() == "true" {
		*mostFailures = 1
	}
	sum := &tally{counts: map[string]int{}, excused: map[simulation.Exemption]int{}, broken: map[simulation.Rule]int{}}
	var playing errgroup.Group
	playing.SetLimit(runtime.GOMAXPROCS(0))
	for _, seed := range seedsToPlay() {
		if sum.failures() >= *mostFailures {
			break
		}
		playing.Go(func() error {
			result := play(t, seed, options)
			if result.Violation != "" {
				t.Errorf("%s; replay it with make soak SEED=%d", result.Violation, seed)
			}
			sum.add(result)
			return nil
		})
	}
	_ = playing.Wait()
	playedAll := !t.Failed() && *kinds == flag.Lookup("kinds").DefValue && *rule == "" && !*bare
	for _, what := range happenings {
		t.Logf("%7d %s", sum.counts[what], what)
		if sum.counts[what] == 0 && playedAll {
			t.Errorf("%q never happened", what)
		}
	}
	for _, exemption := range simulation.Exemptions {
		t.Logf("%7d excused: %s", sum.excused[exemption], exemption)
	}
	for _, rule := range slices.Sorted(maps.Keys(sum.broken)) {
		t.Logf("%7d broke: %s", sum.broken[rule], rule)
	}
	t.Logf("%7d seeds played, of which %d failed", sum.played, sum.failed)
}

// These seeds meet faults that none of the default ones does.
func TestSimulationOfRareFaults(t *testing.T) {
	for seed, fault := range map[uint64]string{
		305:     "a claim is deleted while a voter that was forced out is still counted",
		371:     "a claim is deleted while a listless system counts an absent voter",
		577:     "a stop that is called off forgets the voters that left no claim",
		706:     "a set that is made again waits for a member which lacks the votes of the rest",
		2000238: "a member that its StatefulSet cannot create yet keeps a fix from the one that it waits for",
		2000302: "a wrong driver has servers go together whose sidecars fail",
	} {
		if violation := play(t, seed, simulation.Options{Bare: true}).Violation; violation != "" {
			t.Errorf("%s: %s", fault, violation)
		}
	}
}

// A rebalancing is too rare to count on in the default seeds.
func TestSimulationOfRebalancing(t *testing.T) {
	result := play(t, simulation.FirstDay2Seed+10, simulation.Options{Bare: true})
	if moves := result.Counts["a member is rebalanced"]; moves == 0 || result.Violation != "" {
		t.Errorf("%d members are rebalanced, with the violation %q", moves, result.Violation)
	}
}

func TestSimulationOfMendingAfterAScaleDown(t *testing.T) {
	if violation := play(t, 1007199, simulation.Options{}).Violation; violation != "" {
		t.Errorf("members that have left keep the rest from being mended: %s", violation)
	}
}

func TestSimulationReplays(t *testing.T) {
	for i := range uint64(30) {
		kind := i % 3 // Sets, guards and day 2 take turns.
		seed := 1 + i/3 + kind*simulation.FirstGuardSeed
		traced := simulation.Options{Trace: true}
		first := play(t, seed, traced)
		second := play(t, seed, traced)
		if !slices.Equal(first.Trace, second.Trace) {
			t.Errorf("seed %d played out in two ways", seed)
		}
	}
}

func TestSimulationOfARevertWithNoQuorum(t *testing.T) {
	for _, seed := range []uint64{7780, 1009356} {
		if violation := play(t, seed, simulation.Options{}).Violation; violation != "" {
			t.Errorf("seed %d: the revert stops at a member that only lacks the votes of the rest: %s", seed, violation)
		}
	}
}
