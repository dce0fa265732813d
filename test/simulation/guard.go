package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

// FirstGuardSeed is where the seeds begin whose first workload is under a guard.
const FirstGuardSeed = 1_000_000

// guarding is what only a world with guards has.
type guarding struct {
	guards       *table[*v1alpha1.QuorumGuard]
	statefulSets *table[*appsv1.StatefulSet]
	// templates holds the StatefulSets' revisions, which the controller does not watch.
	templates map[string]storedRevision
	backoffs  map[string]backoff
}

// chart is a workload that its user runs as StatefulSets, under a guard.
type chart struct {
	// values is what the user asks for, as one set. It is nil for a workload that is a QuorumSet.
	values *v1alpha1.QuorumSet
	// parts names the StatefulSets, which share the members out.
	parts []string
	// ships is the kind of budget that the chart has now, and shipped the one that it came with.
	ships, shipped chartBudget
	// orphaned is the part that has been deleted with its pods kept,
	// and grouped is set while another controller claims the rollouts.
	orphaned string
	grouped  bool
	// restartAskedAt is set from a request to restart all until the controller has had its chance
	// to take that up. restartAsked holds the pods that there were by then.
	restartAskedAt time.Time
	restartAsked   map[types.UID]bool
	// In a world with no Quorate, wasGuarded is set if the workload has a guard in the other world, tidy if
	// its user takes voters off the list as they are scaled away, and restarts counts those that were asked for.
	wasGuarded, tidy bool
	restarts         int
}

// guardFaults are in addition to those of a set.
var guardFaults = []weighted{
	{25, (*workload).toggleOrphans}, {15, (*workload).toggleRolloutGroup}, {20, (*workload).askRestartOfAll},
}

func (s *workload) guarded() bool { return s.values != nil }

func (s *workload) install(values *v1alpha1.QuorumSet) {
	s.values = values
	s.parts = []string{s.name}
	if s.chance(35) {
		s.parts = []string{s.name + "-a", s.name + "-b", s.name + "-c"}
	}
	spec := &values.Spec
	spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	if !s.bare {
		s.chooseChart(spec)
	}
	s.upgrade()
	s.first = clone(values)
	s.addGuard()
	s.note("a guard", fmt.Sprint(s.parts), string(spec.PodManagementPolicy))
	if len(s.parts) > 1 {
		s.note("several StatefulSets")
	}
}

// chooseChart mostly gives a chart what public ones have: RollingUpdate, and a budget.
func (s *workload) chooseChart(spec *v1alpha1.QuorumSetSpec) {
	if s.chance(80) && (s.hasPolicy || s.chance(30)) {
		spec.UpdateStrategy = pick(s.world, appsv1.StatefulSetUpdateStrategy{}, onlyTheType)
		s.note("a chart under RollingUpdate", string(spec.UpdateStrategy.Type))
	}
	if s.chance(70) && (s.hasWebhook || s.chance(30)) {
		s.shipped = pick(s.world, rightBudget, rightBudget, looseBudget, looseBudget, blockingBudget)
		s.ships = s.shipped
		s.note(string(s.ships))
	}
}

var onlyTheType = appsv1.StatefulSetUpdateStrategy{Type: appsv1.RollingUpdateStatefulSetStrategyType}

// defaulted is a strategy as the API server stores it.
func defaulted(strategy appsv1.StatefulSetUpdateStrategy) appsv1.StatefulSetUpdateStrategy {
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		strategy.RollingUpdate = cmp.Or(strategy.RollingUpdate,
			&appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(0))})
	}
	return strategy
}

func (s *workload) addGuard() {
	guard := given.Guard(s.name, s.parts...)
	spec := &s.values.Spec
	guard.Namespace = namespace
	guard.Spec.Profile = spec.Profile
	guard.Spec.Disruption = spec.Disruption
	guard.Spec.Rotation = spec.Rotation
	guard.Spec.Membership = spec.Membership
	s.guards.add(guard)
}

// upgrade applies the values to each StatefulSet.
func (s *workload) upgrade() {
	for i, name := range s.parts {
		from := s.values.Spec.DeepCopy()
		spec := appsv1.StatefulSetSpec{
			Replicas:             new(int32(s.sizeOf(i))),
			Selector:             from.Selector,
			Template:             from.Template,
			VolumeClaimTemplates: from.VolumeClaimTemplates,
			ServiceName:          from.ServiceName,
			PodManagementPolicy:  from.PodManagementPolicy,
			UpdateStrategy:       defaulted(from.UpdateStrategy),
			MinReadySeconds:      from.MinReadySeconds,
		}
		spec.Template.Annotations = s.stampOf()
		if len(s.parts) > 1 {
			spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelTopologyZone: s.zones[i]}
		}
		var own map[string]string
		if s.grouped && i == 0 {
			own = map[string]string{v1alpha1.LabelRolloutGroup: s.name}
		}
		was := s.statefulSets.items[name]
		// No budget selects a new member until the controller has seen that there is one.
		s.unguarded = s.unguarded || was == nil || *was.Spec.Replicas < *spec.Replicas
		switch {
		case name == s.orphaned:
		case was == nil:
			s.statefulSets.add(&appsv1.StatefulSet{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: own},
				Spec:       spec,
			})
		default:
			s.statefulSets.edit(name, func(set *appsv1.StatefulSet) {
				set.Generation++
				set.Labels = own
				set.Spec = spec
			})
		}
	}
	s.fitChartBudget()
}

func (s *workload) sizeOf(part int) int {
	return (s.values.Spec.Size() - part + len(s.parts) - 1) / len(s.parts)
}

// founders are the members that a chart lists in its configuration.
func (s *workload) founders() (names []string) {
	for i, part := range s.parts {
		for ordinal := range s.sizeOf(i) {
			names = append(names, part+"-"+strconv.Itoa(ordinal))
		}
	}
	return names
}

// asSet is a version of the guard, with its user's values for a spec. Its status counts only
// if it describes the StatefulSets as they are.
func (s *workload) asSet(guard *v1alpha1.QuorumGuard) *v1alpha1.QuorumSet {
	set := &v1alpha1.QuorumSet{ObjectMeta: guard.ObjectMeta, Spec: s.values.Spec, Status: guard.Status.QuorumSetStatus}
	var now []v1alpha1.StatefulSetStatus
	for _, name := range s.parts {
		if part := s.statefulSets.items[name]; part != nil {
			now = append(now, v1alpha1.StatefulSetStatus{Name: name, UID: part.UID, Generation: part.Generation})
		}
	}
	if !slices.Equal(now, guard.Status.StatefulSets) {
		set.Status.ObservedGeneration = 0
	}
	return set
}

func (s *workload) toggleOrphans() {
	if !s.guarded() {
		return
	}
	if s.orphaned != "" {
		s.note("the StatefulSet is made again", s.orphaned)
		s.orphaned = ""
		s.upgrade()
		return
	}
	s.orphaned = pick(s.world, s.parts...)
	s.note("a StatefulSet is deleted with its pods kept", s.orphaned)
	for _, pod := range s.pods.all {
		if statefulSetOf(pod.Name) == s.orphaned {
			s.pods.edit(pod.Name, func(pod *corev1.Pod) { pod.OwnerReferences = nil })
		}
	}
	s.statefulSets.remove(s.orphaned)
}

func (s *workload) toggleRolloutGroup() {
	if s.guarded() {
		s.grouped = !s.grouped
		s.note("something else claims the rollouts", s.name, fmt.Sprint(s.grouped))
		s.upgrade()
	}
}

func (s *workload) askRestartOfAll() {
	if !s.guarded() {
		return
	}
	s.note("a restart of all is asked for", s.name)
	// By chance alone, a restart would hardly ever meet the start of Kubernetes' own rollout.
	if !s.playsDay2() && s.chance(50) {
		s.edit(func(spec *v1alpha1.QuorumSetSpec, main *corev1.Container) {
			spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{}
			main.Env = []corev1.EnvVar{{Name: edited, Value: fmt.Sprint("v", s.version)}}
		})
	}
	s.annotate(v1alpha1.AnnotationRestart, fmt.Sprint(s.version))
	s.restartAskedAt = s.now()
	s.keep((*workload).restartPlain)
}
