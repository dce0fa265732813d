package simulation

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/metrics"
	"quorate.dev/quorate/test/given"
)

// workload is one set, the system that it runs, and what is remembered of both.
type workload struct {
	*world
	name string
	// mode is the membership that its user means it to have, and history its earlier specs.
	mode    v1alpha1.MembershipMode
	history []v1alpha1.QuorumSetSpec

	chart
	day2
	queue
	probe probe
	system
	ledger
}

func (w *world) addWorkload(name string, guarded bool) {
	set := given.Set(name, pick[int32](w, 1, 2, 3, 3, 3, 4, 5, 5, 6))
	set.Namespace = namespace
	spec := &set.Spec
	spec.PodManagementPolicy, spec.MinReadySeconds = pick(w, appsv1.ParallelPodManagement, appsv1.OrderedReadyPodManagement), pick[int32](w, 0, 0, 0, 2)
	spec.Disruption = v1alpha1.DisruptionSpec{Policy: pick(w, v1alpha1.PolicyQuorum, v1alpha1.PolicyDomain, v1alpha1.PolicyOneAtATime)}
	spec.Placement = v1alpha1.PlacementSpec{ScaleIn: pick(w, v1alpha1.ScaleInHighestOrdinal, v1alpha1.ScaleInFullestDomain)}
	spec.Rotation = v1alpha1.RotationSpec{InPlaceImages: pick(w, nil, []string{"main"}), ProgressDeadlineSeconds: int32(deadline.Seconds())}
	spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenScaled: pick(w, appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType),
	}
	mode := pick(w, "", "", v1alpha1.MembershipStatic, v1alpha1.MembershipManaged, v1alpha1.MembershipManaged)
	if w.playsDay2() && w.chance(30) {
		mode = v1alpha1.MembershipManaged
	}
	if guarded && mode != "" {
		mode = v1alpha1.MembershipStatic
	}
	if mode != "" {
		spec.Disruption.Policy, spec.Membership = v1alpha1.PolicyQuorum, v1alpha1.MembershipSpec{Mode: mode, Etcd: &v1alpha1.EtcdDriver{}}
	}
	if mode == v1alpha1.MembershipManaged {
		spec.Membership.ReplaceAfter = pick(w, "", "", "10s")
	}
	spec.Template.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1Mi")}
	w.workloads = append(w.workloads, &workload{
		world: w, name: name, mode: mode, system: system{data: map[string]int{}, demotes: w.chance(30), steps: steps{hasSteps: w.chance(40), changed: map[member.Verb]string{}}},
		ledger: ledger{crashes: map[string]int{}, served: map[string]bool{}, replaced: map[string]bool{}, stoppedPods: map[types.UID]bool{}, fewestAsked: spec.Size()},
	})
	s := w.workloads[len(w.workloads)-1]
	if w.playsDay2() {
		s.chooseFeatures(spec)
	}
	if guarded {
		s.install(set)
	} else {
		w.sets.add(set)
	}
	w.note("a set", name, fmt.Sprint("of ", spec.Size()), string(spec.Disruption.Policy), string(mode), string(spec.Placement.ScaleIn), string(spec.Retention().WhenScaled))
	if len(w.workloads) > 1 {
		w.note("a second set")
	}
}

// ownerOf finds a set by the name of one of its objects.
func (w *world) ownerOf(object string) *workload {
	object = strings.TrimPrefix(strings.TrimPrefix(object, "data-"), metrics.GuardPrefix)
	return w.workloads[slices.IndexFunc(w.workloads, func(s *workload) bool { return strings.HasPrefix(object, s.name) })]
}

func (s *workload) set() *v1alpha1.QuorumSet {
	if s.guarded() {
		return s.asSet(s.guards.items[s.name])
	}
	return s.sets.items[s.name]
}

// cachedSet is the set as the controller last saw it.
func (s *workload) cachedSet() *v1alpha1.QuorumSet {
	if s.guarded() {
		return s.asSet(s.guards.cached.items[s.name])
	}
	return s.sets.cached.items[s.name]
}

// annotate sets an annotation of the set, or of the guard.
func (s *workload) annotate(key, value string) {
	if s.guarded() {
		s.guards.edit(s.name, func(guard *guardv1alpha1.QuorumGuard) { metav1.SetMetaDataAnnotation(&guard.ObjectMeta, key, value) })
	} else {
		s.sets.edit(s.name, func(set *v1alpha1.QuorumSet) { metav1.SetMetaDataAnnotation(&set.ObjectMeta, key, value) })
	}
}

func (s *workload) driven() bool { return s.mode != "" }

func (s *workload) managed() bool { return s.mode == v1alpha1.MembershipManaged }

func (s *workload) budget() *policyv1.PodDisruptionBudget { return s.budgets.items[s.name+"-quorate"] }

func (s *workload) foreignBudget() *policyv1.PodDisruptionBudget {
	return s.budgets.items[s.name+"-chart"]
}

func own[T Object](s *workload, t *table[T]) []T {
	if len(s.workloads) == 1 {
		return t.all
	}
	return slices.DeleteFunc(slices.Clone(t.all), func(item T) bool { return s.ownerOf(item.GetName()) != s })
}

const rosterKey = "roster.json"

type rosterEntry struct {
	Ordinal int
	Phase   string
	Replace bool
}

// roster reads the stored roster, which alone tells a member that was scaled
// away from one that is between two pods. It gives each member's phase, or nil.
func (s *workload) roster() map[string]string {
	stored := s.rosters.items[s.name+"-quorate"]
	if stored == s.rosterRead {
		return s.phases
	}
	var roster struct {
		Members      []rosterEntry
		StatefulSets []string
	}
	if s.rosterRead, s.phases = stored, nil; stored != nil && json.Unmarshal([]byte(stored.Data[rosterKey]), &roster) == nil {
		s.phases, s.replacements = map[string]string{}, nil
		for _, entry := range roster.Members {
			member := fmt.Sprint(s.name, "-", entry.Ordinal)
			if span := 10_000_000; s.guarded() {
				member = fmt.Sprint(roster.StatefulSets[entry.Ordinal/span], "-", entry.Ordinal%span)
			}
			if s.phases[member] = entry.Phase; entry.Replace {
				s.replacements = append(s.replacements, member)
			}
		}
	}
	return s.phases
}

func (s *workload) replacing(member string) bool {
	return s.roster() != nil && slices.Contains(s.replacements, member)
}

func (s *workload) onRoster(member string) bool {
	phase, listed := s.roster()[member]
	return s.roster() == nil || (listed && phase != "Leaving")
}
