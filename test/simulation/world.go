// Package simulation runs a controller against a small model of a cluster, in
// an order that a seed decides. One judge goes by the model's truth, and another by
// what a plain StatefulSet would have kept. Its tests are in pkg/controller, which has the sync code.
package simulation

import (
	"fmt"
	"math/rand/v2"
	"regexp"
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
	Rule      Rule
	Trace     []string
	// Excused says how many acts each exemption excused.
	Excused map[Exemption]int
	// Counts says how often each kind of thing happened.
	Counts map[string]int
}

// Options say how a seed is played. Only Bare changes what happens in it.
type Options struct {
	// Bare leaves out the policy, the webhook and the faults that go with them.
	// A guard's chart starts under OnDelete, with no budget.
	Bare bool
	// Trace keeps a line for everything that happens.
	Trace bool
	// Rules, if it is set, matches the rules to judge by.
	Rules *regexp.Regexp
}

type world struct {
	Result
	seed    uint64
	tracing bool
	rules   *regexp.Regexp
	// plain is set in a world with no Quorate, and script is what such a world is to play.
	plain  bool
	script []event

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
	admission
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
func Run(seed uint64, options Options, boot Boot) Result {
	w := newWorld(seed, options, boot)
	defer w.halt()
	if seed%FirstGuardSeed <= longSeeds {
		w.storm(stormSteps)
	} else {
		w.storm(stormSteps / 4)
	}
	w.calm = true
	w.calmAt = w.now()
	w.runFor(pick(w, time.Minute, time.Minute, 3*deadline))
	w.each((*workload).checkRepaired)
	w.each((*workload).checkExplained)
	w.each((*workload).checkLetsGo)
	w.each((*workload).checkAdmissionAtRest)
	if w.Violation == "" {
		w.checkNeverWorse()
	}
	if w.Violation != "" {
		return w.Result
	}
	w.mend()
	w.runFor(time.Minute)
	w.each((*workload).matchStaticList)
	w.runFor(30 * time.Minute)
	w.each((*workload).checkSettled)
	w.checkQuiet()
	pick(w, w.workloads...).tryAdmission()
	return w.Result
}

// newCluster makes a cluster with no workload. Each stream gives a seed another order of moves.
func newCluster(seed, stream uint64, zones []string) *world {
	began := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	w := &world{
		seed:  seed,
		rng:   rand.New(rand.NewPCG(seed, stream)),
		clock: clocktesting.NewFakePassiveClock(began),
		began: began,
	}
	w.Result = Result{Counts: map[string]int{}, Excused: map[Exemption]int{}}
	w.sets = newTable[*v1alpha1.QuorumSet](w)
	w.pods = newTable[*corev1.Pod](w)
	w.budgets = newTable[*policyv1.PodDisruptionBudget](w)
	w.rosters = newTable[*corev1.ConfigMap](w)
	w.revisions = newTable[*appsv1.ControllerRevision](w)
	w.claims = newTable[*corev1.PersistentVolumeClaim](w)
	w.volumes = newTable[*corev1.PersistentVolume](w)
	w.services = newTable[*corev1.Service](w)
	w.nodes = newTable[*corev1.Node](w)
	w.machines = machines{
		zones: zones, processes: map[types.UID]*process{}, off: map[string]bool{},
		homes: map[string]string{}, firstHomes: map[string]string{},
	}
	w.disruption = disruption{
		podView:   w.pods.view(),
		granted:   map[types.UID]bool{},
		deletedAt: map[string]int{},
		stoppedAt: map[string]int{},
		counts:    map[string]count{},
	}
	w.selectors = map[*policyv1.PodDisruptionBudget]labels.Selector{}
	w.affinities = map[*corev1.Pod]nodeaffinity.RequiredNodeAffinity{}
	w.addNodes()
	return w
}

func (w *world) addGuarding() {
	w.guarding = guarding{
		guards: newTable[*v1alpha1.QuorumGuard](w), statefulSets: newTable[*appsv1.StatefulSet](w),
		templates: map[string]storedRevision{}, backoffs: map[string]backoff{},
	}
}

func newWorld(seed uint64, options Options, boot Boot) *world {
	zones := []string{"a", "b", "c"}
	if seed >= FirstDay2Seed && seed%4 == 0 {
		zones = append(zones, "d")
	}
	w := newCluster(seed, 0, zones)
	w.boot = boot
	w.tracing = options.Trace
	w.rules = options.Rules
	w.bare = options.Bare
	if !w.bare {
		w.chooseAdmission()
	}
	if seed >= FirstGuardSeed && (seed < FirstDay2Seed || seed%3 == 0) {
		w.addGuarding()
	}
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
	actors := []actor{
		w.scheduler, w.kubelets, w.reports, w.nodeController, w.claimProtection, w.disruptionCache, w.disruptionController,
		w.evictions, w.drains, w.passingFaults,
	}
	if w.guards != nil {
		actors = append(actors, w.statefulSetController)
	}
	if w.hasWebhook {
		actors = append(actors, w.apiServer)
	}
	for _, s := range w.workloads {
		actors = append(actors, s.raft, s.promotions)
	}
	return actors
}

func (w *world) actors() []actor {
	actors := w.cluster()
	for _, s := range w.workloads {
		actors = append(actors, s.driverRounds, s.worker, s.user)
		if !w.bare {
			actors = append(actors, s.checker)
		}
		if w.playsDay2() {
			actors = append(actors, s.configWatch)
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
			w.each((*workload).account)
		}
		pause := 100 * time.Millisecond
		if !w.step(actors, speeds) {
			pause = 5 * time.Second
		}
		w.tick(pause)
	}
}

// tick lets up to the given time pass.
func (w *world) tick(most time.Duration) {
	w.clock.SetTime(w.now().Add(time.Duration(w.rng.Int64N(int64(most)))))
	w.finishOverdue()
}

// step makes one move, and reports whether there was any to make.
func (w *world) step(actors []actor, speeds []int) bool {
	var chosen []move
	total := 0
	for i, act := range actors {
		moves := act()
		speed := 1
		if len(moves) == 0 {
			continue
		}
		if speeds != nil {
			speed = speeds[i]
		}
		total += speed
		if w.rng.IntN(total) < speed {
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
	atEnd := func() bool { return len(w.requests) == 0 && !slices.ContainsFunc(w.workloads, (*workload).busy) }
	w.run(limit, func() bool { return false }, atEnd)
}

// runUntil lets everything happen that can, until something is so or the time is up.
func (w *world) runUntil(limit time.Duration, is func() bool) { w.run(limit, is, is) }

// run stops as soon as done is true, or if atEnd is while nothing can move.
func (w *world) run(limit time.Duration, done, atEnd func() bool) {
	const mostMoves = 5000
	actors := w.actors()
	for end, moves := w.now().Add(limit), 0; w.now().Before(end) && w.Violation == "" && !done(); {
		switch {
		case moves > mostMoves:
			w.violate(Settles, "%d moves in no time, and more to come", moves)
		case w.step(actors, nil):
			moves++
		case atEnd():
			return
		default:
			moves = 0
			w.clock.SetTime(w.now().Add(2 * time.Second))
			w.finishOverdue()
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
	if w.Violation != "" {
		return
	}
	w.Counts[what]++
	if w.tracing {
		w.Trace = append(w.Trace,
			fmt.Sprintf("%7.2fs v%-4d %s %s", w.now().Sub(w.began).Seconds(), w.version, what, strings.Join(details, " ")))
	}
}
