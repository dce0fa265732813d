package simulation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/quorumguard"
	"quorate.dev/quorate/test/given"
)

// workload is one set, the system that it runs, and what is remembered of both.
type workload struct {
	*world
	name string
	// first is the set as its user first wrote it, and history has its earlier specs.
	first      *v1alpha1.QuorumSet
	history    []v1alpha1.QuorumSetSpec
	answeredAt time.Time

	nature
	chart
	day2
	queue
	checks
	probe probe
	system
	ledger
}

// nature is what never changes about a workload.
type nature struct {
	policy  v1alpha1.Policy
	profile string
	// mode is the membership that its user means it to have, and is empty with no driver.
	mode v1alpha1.MembershipMode
	// listless is set if its driver gives no list of members, as Vault's does with no token.
	listless bool
	// votes is set if the system needs a majority of those on its list. Under joinsItself, a
	// new member puts itself on that list, and only a user takes one off.
	votes, joinsItself bool
	// removesOnly is set for a guard under Managed, whose members join by themselves, and which takes them off the list.
	removesOnly bool
	// demotes is set if a member that restarts is listed with no vote for a while, as in Consul.
	demotes bool
	// hasSteps is set if it has to be prepared for a restart, and put back afterwards, as OpenSearch has.
	hasSteps bool
	storage  storage
	// copies is set if a member that returns empty gets its data from the others.
	copies bool
}

func (w *world) chooseNature(guarded bool) nature {
	n := nature{storage: inClaim, policy: pick(w, v1alpha1.PolicyQuorum, v1alpha1.PolicyDomain, v1alpha1.PolicyOneAtATime)}
	n.mode = pick(w, "", "", "", v1alpha1.MembershipStatic, v1alpha1.MembershipStatic, v1alpha1.MembershipManaged,
		v1alpha1.MembershipManaged)
	if w.playsDay2() && w.chance(30) {
		n.mode = v1alpha1.MembershipManaged
	}
	n.removesOnly = guarded && n.mode == v1alpha1.MembershipManaged && !w.bare
	if guarded && n.mode != "" && !n.removesOnly {
		n.mode = v1alpha1.MembershipStatic
	}
	if n.mode != "" && w.chance(65) {
		n.policy = v1alpha1.PolicyQuorum
	}
	n.listless = n.mode == v1alpha1.MembershipStatic && w.chance(40)
	if n.mode != v1alpha1.MembershipManaged && w.chance(45) {
		n.profile = map[v1alpha1.Policy]string{
			v1alpha1.PolicyQuorum: pick(w, "etcd", "zookeeper"), v1alpha1.PolicyDomain: "ceph-osd",
			v1alpha1.PolicyOneAtATime: "arangodb-dbserver",
		}[n.policy]
		n.storage = pick(w, inClaim, inClaim, inClaim, inEmptyDir, inHostPath)
		n.copies = n.profile == "zookeeper"
	}
	n.votes = n.policy == v1alpha1.PolicyQuorum && (n.mode != "" || n.profile != "")
	n.joinsItself = n.removesOnly || (n.votes && (n.mode == "" || n.listless))
	n.demotes = n.mode != "" && !n.listless && w.chance(30)
	n.hasSteps = n.mode != "" && w.chance(40)
	return n
}

func (w *world) newWorkload(name string, n nature, size int) *workload {
	s := &workload{world: w, name: name, nature: n, system: newSystem(), ledger: newLedger(size)}
	s.restartAsked = map[types.UID]bool{}
	s.unguarded = true
	w.workloads = append(w.workloads, s)
	return s
}

func (w *world) addWorkload(name string, guarded bool) {
	set := given.Set(name, pick[int32](w, 1, 2, 3, 3, 3, 4, 5, 5, 6))
	set.Namespace = namespace
	spec := &set.Spec
	s := w.newWorkload(name, w.chooseNature(guarded), spec.Size())
	s.chooseSpec(spec)
	s.chooseTemplate(spec)
	if w.playsDay2() {
		s.chooseFeatures(spec)
	}
	s.first = clone(set)
	if guarded {
		s.install(set)
	} else {
		w.sets.add(set)
	}
	w.note("a set", name, fmt.Sprintf("of %d %+v", spec.Size(), s.nature), string(spec.Placement.ScaleIn),
		string(spec.Retention().WhenScaled))
	for what, is := range map[string]bool{
		"a second set":                  len(w.workloads) > 1,
		"a driver with no list":         s.listless,
		"voters and no driver":          s.votes && !s.driven(),
		"a driver under another policy": s.driven() && !s.votes,
		"data outside claims":           s.storage != inClaim,
	} {
		if is {
			w.Counts[what]++
		}
	}
}

func (s *workload) chooseSpec(spec *v1alpha1.QuorumSetSpec) {
	w := s.world
	spec.PodManagementPolicy = pick(w, appsv1.ParallelPodManagement, appsv1.OrderedReadyPodManagement)
	spec.MinReadySeconds = pick[int32](w, 0, 0, 0, 2)
	spec.Profile = s.profile
	spec.Disruption = v1alpha1.DisruptionSpec{Policy: s.policy, AcceptDataLoss: s.storage != inClaim && w.chance(20)}
	spec.Placement = v1alpha1.PlacementSpec{ScaleIn: v1alpha1.ScaleInHighestOrdinal}
	if !s.joinsItself && w.chance(50) {
		spec.Placement.ScaleIn = v1alpha1.ScaleInFullestDomain
	}
	spec.Rotation = v1alpha1.RotationSpec{
		InPlaceImages:           pick(w, nil, []string{"main"}),
		ProgressDeadlineSeconds: int32(deadline.Seconds()),
	}
	spec.PersistentVolumeClaimRetentionPolicy = &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
		WhenScaled: pick(w, appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
			appsv1.DeletePersistentVolumeClaimRetentionPolicyType),
	}
	if s.driven() {
		spec.Membership = v1alpha1.MembershipSpec{Mode: s.mode, Etcd: &v1alpha1.EtcdDriver{}}
	}
	if s.managed() {
		spec.Membership.ReplaceAfter = pick(w, "", "", "10s")
	}
}

func (s *workload) chooseTemplate(spec *v1alpha1.QuorumSetSpec) {
	pod := &spec.Template.Spec
	spec.Template.Labels[editedLabel] = "0"
	pod.Containers[0].Resources.Requests = given.Resources("1", "1Mi")
	pod.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	if s.chance(35) {
		pod.Containers = append(pod.Containers, corev1.Container{Name: "exporter", Image: "exporter:1"})
	}
	if s.storage != inClaim {
		s.storage.keepOutsideClaims(spec)
	}
}

// ownerOf finds a set by the name of one of its objects.
func (w *world) ownerOf(object string) *workload {
	if len(w.workloads) == 1 {
		return w.workloads[0]
	}
	object = strings.TrimPrefix(strings.TrimPrefix(object, "data-"), quorumguard.KeyPrefix)
	return w.workloads[slices.IndexFunc(w.workloads, func(s *workload) bool { return strings.HasPrefix(object, s.name) })]
}

func (s *workload) set() *v1alpha1.QuorumSet {
	if s.guarded() {
		return s.asSet(s.guards.items[s.name])
	}
	return s.sets.items[s.name]
}

func (s *workload) status() *v1alpha1.QuorumSetStatus {
	if s.guarded() {
		return &s.guards.items[s.name].Status.QuorumSetStatus
	}
	return &s.sets.items[s.name].Status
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
		s.guards.edit(s.name, func(guard *v1alpha1.QuorumGuard) {
			metav1.SetMetaDataAnnotation(&guard.ObjectMeta, key, value)
		})
	} else {
		s.sets.edit(s.name, func(set *v1alpha1.QuorumSet) { metav1.SetMetaDataAnnotation(&set.ObjectMeta, key, value) })
	}
}

func (s *workload) driven() bool { return s.mode != "" }

// managed reports whether Quorate adds and replaces members, as only a QuorumSet does.
func (s *workload) managed() bool { return s.mode == v1alpha1.MembershipManaged && !s.removesOnly }

// keepsList reports whether the system has a list of members, which a member stays on after it has stopped.
func (s *workload) keepsList() bool { return s.votes || (s.driven() && !s.listless) }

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

// spareAtRest is how many members the policy spares while all are well.
func (s *workload) spareAtRest(size int) int {
	if s.policy == v1alpha1.PolicyQuorum {
		return max(0, size-1) / 2
	}
	return max(0, min(1, size-1))
}
