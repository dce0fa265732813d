// Package simulation runs a controller against a small model of a cluster, in
// an order that a seed decides, and judges it by rules that share no code with
// the planner. Its tests are in pkg/controller, which has the sync code.
package simulation

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	clocktesting "k8s.io/utils/clock/testing"

	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

const (
	namespace = "ns"
	// stormSteps is long enough for several rollouts, and moodSteps is how long
	// the actors keep their speeds.
	stormSteps, moodSteps = 900, 60
	// longSeeds is how many seeds of each range have a storm of that length. The
	// rest have a quarter of it, so that a soak tries more sets in the same time.
	longSeeds = 7000
	// deadline is the sets' progress deadline.
	deadline = time.Minute
)

// Result is the outcome of one seed.
type Result struct {
	// Violation is empty if every rule held. It starts with the rule.
	Violation string
	Trace     []string
	// Counts says how often each kind of thing happened.
	Counts map[string]int
}

// Tail is the end of the trace.
func (r Result) Tail(lines int) string {
	return strings.Join(r.Trace[max(0, len(r.Trace)-lines):], "\n")
}

type world struct {
	Result
	rng   *rand.Rand
	clock *clocktesting.FakePassiveClock
	began time.Time
	// calm is set once the faults have stopped.
	calm   bool
	calmAt time.Time

	version   int
	sets      *table[*v1alpha1.QuorumSet]
	pods      *table[*corev1.Pod]
	budgets   *table[*policyv1.PodDisruptionBudget]
	rosters   *table[*corev1.ConfigMap]
	revisions *table[*appsv1.ControllerRevision]
	claims    *table[*corev1.PersistentVolumeClaim]
	volumes   *table[*corev1.PersistentVolume]
	services  *table[*corev1.Service]
	nodes     *table[*corev1.Node]

	workloads []*workload
	guarding
	// classes is nil unless the world plays day 2.
	classes *table[*storagev1.StorageClass]
	// affinities holds that of each version of a pod, since parsing is costly.
	affinities map[*corev1.Pod]nodeaffinity.RequiredNodeAffinity
	machines
	disruption
	host
	weather
}

// move is something that can happen next, and an actor lists those of one part of the cluster.
type (
	move  func()
	actor func() []move
)

// Run plays one seed: a storm of faults, a lull in which nothing is mended, and
// then a sound cluster, in which each set must settle and fall quiet.
func Run(seed uint64, boot Boot) Result {
	w := newWorld(seed, boot)
	defer w.stop()
	if seed%FirstGuardSeed <= longSeeds {
		w.storm(stormSteps)
	} else {
		w.storm(stormSteps / 4)
	}
	w.calm, w.calmAt = true, w.now()
	w.runFor(pick(w, time.Minute, time.Minute, 3*deadline))
	w.each((*workload).checkRepaired)
	w.each((*workload).checkExplained)
	w.mend()
	w.runFor(time.Minute)
	w.each((*workload).matchStaticList)
	w.runFor(30 * time.Minute)
	w.each((*workload).checkSettled)
	w.checkQuiet()
	return w.Result
}

func newWorld(seed uint64, boot Boot) *world {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	w := &world{Result: Result{Counts: map[string]int{}}, rng: rand.New(rand.NewPCG(seed, 0)), clock: clocktesting.NewFakePassiveClock(began), began: began}
	w.sets, w.pods, w.budgets = newTable[*v1alpha1.QuorumSet](w), newTable[*corev1.Pod](w), newTable[*policyv1.PodDisruptionBudget](w)
	w.rosters, w.revisions, w.claims = newTable[*corev1.ConfigMap](w), newTable[*appsv1.ControllerRevision](w), newTable[*corev1.PersistentVolumeClaim](w)
	w.volumes, w.services, w.nodes = newTable[*corev1.PersistentVolume](w), newTable[*corev1.Service](w), newTable[*corev1.Node](w)
	w.machines = machines{processes: map[types.UID]*process{}, off: map[string]bool{}, homes: map[string]string{}}
	w.disruption = disruption{podView: w.pods.view(), granted: map[types.UID]bool{}, deletedAt: map[string]int{}, stoppedAt: map[string]int{}, counts: map[string]count{}}
	w.selectors, w.affinities = map[*policyv1.PodDisruptionBudget]labels.Selector{}, map[*corev1.Pod]nodeaffinity.RequiredNodeAffinity{}
	if seed >= FirstGuardSeed && (seed < FirstDay2Seed || seed%3 == 0) {
		w.guarding = guarding{newTable[*guardv1alpha1.QuorumGuard](w), newTable[*appsv1.StatefulSet](w), map[string]storedRevision{}}
	}
	w.boot = boot
	w.addNodes()
	sets := pick(w, 1, 1, 1, 2)
	if seed >= FirstDay2Seed {
		w.addClasses()
		sets = pick(w, 1, 1, 2)
	}
	for _, name := range []string{"db", "kv"}[:sets] {
		w.addWorkload(name, w.guards != nil && (name == "db" || w.chance(50)))
	}
	w.chooseWeather()
	return w
}

// cluster lists the actors that can act in the middle of a sync.
func (w *world) cluster() []actor {
	actors := []actor{w.scheduler, w.kubelets, w.reports, w.nodeController, w.claimProtection, w.disruptionCache, w.disruptionController, w.evictions, w.drains}
	if w.guards != nil {
		actors = append(actors, w.statefulSetController)
	}
	for _, s := range w.workloads {
		actors = append(actors, s.raft, s.promotions)
	}
	return actors
}

func (w *world) actors() []actor {
	actors := w.cluster()
	for _, s := range w.workloads {
		if actors = append(actors, s.driverRounds, s.worker); w.playsDay2() {
			actors = append(actors, s.configWatch, s.approver)
		}
	}
	return append(actors, w.watches...)
}

func (w *world) storm(steps int) {
	actors := w.actors()
	speeds := make([]int, len(actors))
	for step := 0; step < steps*(1+len(w.workloads))/2 && w.Violation == ""; step++ {
		if step%moodSteps == 0 {
			for i := range speeds {
				speeds[i] = pick(w, 1, 30, 30, 100, 100)
			}
		}
		if w.chance(w.faultRate) {
			pick(w, w.faults...)(pick(w, w.workloads...))
		}
		pause := 100 * time.Millisecond
		if !w.step(actors, speeds) {
			pause = 5 * time.Second
		}
		w.clock.SetTime(w.now().Add(time.Duration(w.rng.Int64N(int64(pause)))))
	}
}

// step makes one move, and reports whether there was any to make.
func (w *world) step(actors []actor, speeds []int) bool {
	var chosen []move
	total := 0
	for i, act := range actors {
		moves, speed := act(), 1
		if len(moves) == 0 {
			continue
		}
		if speeds != nil {
			speed = speeds[i]
		}
		if total += speed; w.rng.IntN(total) < speed {
			chosen = moves
		}
	}
	if chosen != nil {
		pick(w, chosen...)()
		w.each((*workload).account)
	}
	return chosen != nil
}

// runFor lets everything happen that can, until every set has come to its end or the time is up.
func (w *world) runFor(limit time.Duration) {
	const mostMoves = 5000
	actors := w.actors()
	for end, moves := w.now().Add(limit), 0; w.now().Before(end) && w.Violation == ""; {
		switch {
		case moves > mostMoves:
			w.violate(Settles, "%d moves in no time, and more to come", moves)
		case w.step(actors, nil):
			moves++
		case !slices.ContainsFunc(w.workloads, (*workload).busy):
			return
		default:
			moves = 0
			w.clock.SetTime(w.now().Add(2 * time.Second))
		}
	}
}

func (w *world) each(do func(*workload)) {
	for _, s := range w.workloads {
		do(s)
	}
}

func (w *world) now() time.Time { return w.clock.Now() }

func (w *world) chance(percent int) bool { return w.rng.IntN(100) < percent }

func pick[T any](w *world, options ...T) T { return options[w.rng.IntN(len(options))] }

// note adds to the trace, and counts what happened.
func (w *world) note(what string, details ...string) {
	if w.Violation == "" {
		w.Counts[what]++
		w.Trace = append(w.Trace, fmt.Sprintf("%7.2fs v%-4d %s %s", w.now().Sub(w.began).Seconds(), w.version, what, strings.Join(details, " ")))
	}
}
