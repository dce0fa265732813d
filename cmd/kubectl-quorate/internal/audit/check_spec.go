package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func rolloutIgnoresBudget(g *group) *Finding {
	if len(g.members) < 2 || g.system.Replication == system.Stateless {
		return nil
	}
	rolling := g.faulty(func(w *workload) bool { return !w.onDelete() && !g.held(w) })
	if len(rolling) == 0 {
		return rolloutByOthers(g)
	}
	f := &Finding{Severity: Medium, only: namesOf(rolling), Fix: g.guardRollouts(),
		Message: "A rolling update deletes pods without asking any budget, so one that starts during a drain takes a second member down."}
	hasty := slices.MaxFunc(rolling, func(a, b *workload) int { return cmp.Compare(a.atOnce(), b.atOnce()) })
	switch {
	case hasty.atOnce() > max(1, g.tolerated()) && g.replicated():
		f.Severity = High
		f.Message = fmt.Sprintf("The update strategy of %s takes %d members down at once, and asks no budget. "+
			"Kubernetes does that by default from 1.37 for maxUnavailable, and where it is switched on for Recreate.",
			hasty.Name, hasty.atOnce())
	case len(rolling) > 1:
		f.Message += fmt.Sprintf(" Each of the %d StatefulSets also rolls on its own, so a change to them all restarts a member of each at once.",
			len(rolling))
	case len(g.sets) == 1 && rolling[0].ordered():
		f.Severity = Low
		f.Message = "A rolling update deletes pods without asking any budget. Under OrderedReady it waits for every pod to be Ready, " +
			"but a Ready member may not have caught up, and a drain can evict one in the same moment."
	}
	if !g.understood() {
		f.Severity = Low
	}
	return f
}

// rolloutByOthers is for OnDelete, under which nothing restarts unless a controller sees to it.
// A guard judges that one's deletes.
func rolloutByOthers(g *group) *Finding {
	elsewhere := g.faulty(func(w *workload) bool {
		return w.onDelete() && w.rolledOutBy() != "" && (w.guard == nil || w.guard.Spec.Rollouts != v1alpha1.RolloutsAlways)
	})
	if len(elsewhere) == 0 || g.unseen.Guards != "" || g.judged() {
		return nil
	}
	other := elsewhere[0].rolledOutBy()
	return &Finding{Severity: Low, only: namesOf(elsewhere), Fix: g.takeRollouts(other), Message: fmt.Sprintf(
		"Rollouts are left to %s. If that deletes pods and does not evict them, as most do, no budget holds it back during a drain.", other)}
}

func (w *workload) onDelete() bool {
	return w.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
}

// atOnce is how many pods Kubernetes' own rollout may take together.
func (w *workload) atOnce() int {
	strategy := w.Spec.UpdateStrategy
	if strategy.Type == "Recreate" {
		return len(w.members)
	}
	rolling := ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	limit, _ := intstr.GetScaledValueFromIntOrPercent(rolling.MaxUnavailable, len(w.members), false)
	return min(max(limit, 1), len(w.members)) // None, or one that does not parse, gives zero.
}

func (w *workload) ordered() bool { return w.Spec.PodManagementPolicy != appsv1.ParallelPodManagement }

// rolledOutBy names what else may roll the StatefulSet out, or is "".
func (w *workload) rolledOutBy() string {
	if owner := metav1.GetControllerOfNoCopy(w); owner != nil {
		return "the operator of " + owner.Kind + " " + owner.Name
	}
	if _, labelled := w.Labels[v1alpha1.LabelRolloutGroup]; labelled {
		return "the rollout-operator"
	}
	return ""
}

// server is the container that runs the system, or else the first. It is empty if there is none.
func (w *workload) server() corev1.Container {
	containers := w.Spec.Template.Spec.Containers
	if len(containers) == 0 {
		return corev1.Container{}
	}
	return containers[max(slices.IndexFunc(containers, func(c corev1.Container) bool {
		return c.Name == w.system.Container
	}), 0)]
}

// probe is the readiness probe that speaks for the server, or nil. An exporter's does not, but that of an agent
// which runs the server does, and so does that of a sidecar from the system's own makers.
func (w *workload) probe() *corev1.Probe {
	probe := w.server().ReadinessProbe
	for _, c := range w.Spec.Template.Spec.Containers {
		isMakers := system.HasWord(c.Name, "sidecar", "agent") &&
			system.HasWord(path.Base(c.Image), strings.ToLower(w.system.Name))
		if w.system.Container == "" || c.Name == w.system.Agent || isMakers {
			probe = cmp.Or(probe, c.ReadinessProbe)
		}
	}
	return probe
}

func noReadinessProbe(g *group) *Finding {
	blind := g.faulty(func(w *workload) bool { return w.probe() == nil && len(w.Spec.Template.Spec.ReadinessGates) == 0 })
	if len(blind) == 0 || len(g.members) < 2 {
		return nil
	}
	f := &Finding{Severity: Low, only: namesOf(blind), Fix: g.forEach(blind, g.addProbe), Message: fmt.Sprintf(
		"Container %s has no readiness probe, so a pod counts as Ready as soon as it starts. "+
			"A drain or a rollout then takes the next member before this one serves again.", blind[0].server().Name)}
	if g.replicated() {
		f.Severity = Medium
	}
	return f
}

func orderedReadyDeadlock(g *group) *Finding {
	ordered := g.faulty(func(w *workload) bool { return w.ordered() && len(w.members) > 1 && w.needsQuorumToBeReady() })
	waiting := 0
	for _, w := range ordered {
		waiting += len(w.members) - 1
	}
	// The first pods of several StatefulSets may be a quorum by themselves.
	if !g.votes() || waiting <= g.tolerated() {
		return nil
	}
	f := &Finding{Severity: Medium, only: namesOf(ordered),
		Message: "Under OrderedReady, no pod is made while one with a lower ordinal is not Ready. These pods' probe needs a quorum, " +
			"so after a majority has gone, the first pod waits for peers that are never made."}
	f.Fix = g.forEach(ordered, func(w *workload) string {
		return script(comment("The policy cannot be edited, so this makes the StatefulSet again. Its pods keep running."),
			g.recreate(w, `{"podManagementPolicy":"Parallel"}`))
	})
	return f
}

func evenVoters(g *group) *Finding {
	size := len(g.members)
	if !g.votes() || size%2 == 1 || (g.system.AnySize && size > 2) {
		return nil
	}
	f := &Finding{Severity: Low, Message: fmt.Sprintf(
		"%d voters survive the loss of %d, as %d would, and an even split leaves neither half a quorum. %d survive the loss of %d.",
		size, g.tolerated(), size-1, size+1, size/2)}
	if size == 2 {
		f.Severity = Medium
		f.Message = "Two voters need each other for a quorum, so every restart of either is an outage. Three survive the loss of one."
	}
	smallest := slices.MinFunc(g.sets, func(a, b *workload) int { return cmp.Compare(len(a.members), len(b.members)) })
	f.Fix = script(managed(smallest),
		comment("If "+g.system.Name+" has a fixed list of members, add the new one to that first."),
		g.Kubectl("scale", "statefulset", smallest.Name, "--replicas", strconv.Itoa(len(smallest.members)+1)))
	return f
}

func (w *workload) dataVolume() systems.Volume { return systems.DataVolume(w.StatefulSet, w.system) }

// keepsDataIn lists the StatefulSets whose members have data, and keep it in the given kind of place.
func (g *group) keepsDataIn(place systems.Place) []*workload {
	return g.faulty(func(w *workload) bool {
		return w.system.Storage != system.DiskUnused && w.dataVolume().Place == place
	})
}

func noPersistentData(g *group) *Finding {
	bare := g.keepsDataIn(systems.WithPod)
	if len(bare) == 0 || !g.understood() {
		return nil
	}
	f := &Finding{Severity: High, only: namesOf(bare), Fix: g.forEach(bare, g.addClaim),
		Message: "No volume outlives the pods, so a member that is evicted or rolled out comes back empty."}
	if volume := bare[0].dataVolume().Name; volume != "" {
		f.Message = "The data is in " + volume +
			", which goes with the pod, so a member that is evicted or rolled out comes back empty."
	}
	switch {
	case bare[0].system.Storage == system.DiskOptional:
		f.Severity, f.Message = Low, fmt.Sprintf("%s This is low because %s is often run with nothing to keep on disk.",
			f.Message, g.system.Name)
	case len(g.members) == 1:
		f.Severity = Medium
		f.Message = f.Message + " This is the only member, so that loses all its data."
	case g.votes():
		f.Message += " It has then forgotten its votes and the writes that it acknowledged, and a restart of a majority loses data."
	default:
		f.Message += " Data is lost once every copy of it has been restarted."
	}
	return f
}

func dataOnNode(g *group) *Finding {
	local := g.keepsDataIn(systems.OnNode)
	if len(local) == 0 || !g.understood() {
		return nil
	}
	return &Finding{Severity: Medium, only: namesOf(local), Fix: g.forEach(local, g.addClaim), Message: fmt.Sprintf(
		"The data is in %s, and a StatefulSet does not tie a member to its node. "+
			"One that starts on another node has no data, or another member's.", local[0].dataVolume().Name)}
}

func scaleDownDeletesData(g *group) *Finding {
	deleting := g.faulty(func(w *workload) bool {
		policy := ptr.Deref(w.Spec.PersistentVolumeClaimRetentionPolicy,
			appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
		leavesFirst := g.held(w) && w.guard.Spec.Membership.Mode == v1alpha1.MembershipManaged
		return policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType &&
			len(w.Spec.VolumeClaimTemplates) > 0 && !leavesFirst
	})
	if len(deleting) == 0 || !g.replicated() {
		return nil
	}
	first := deleting[0]
	last := first.members[len(first.members)-1]
	claims := mapped(first.Spec.VolumeClaimTemplates, func(c corev1.PersistentVolumeClaim) string {
		return c.Name + "-" + last.name
	})
	retain := func(w *workload) string {
		return g.Patch("statefulset", w.Name, "merge",
			`{"spec":{"persistentVolumeClaimRetentionPolicy":{"whenScaled":"Retain"}}}`)
	}
	return &Finding{Severity: Low, only: namesOf(deleting), Fix: g.forEach(deleting, retain), Message: fmt.Sprintf(
		"Under whenScaled: Delete, scaling %s to %d deletes the data in %s with its pod, whether or not the member has left the system.",
		first.Name, len(first.members)-1, listed(claims))}
}

func absentVoters(g *group) *Finding {
	if g.guard == nil || len(g.guard.Status.AbsentVoters) == 0 {
		return nil
	}
	absent := g.guard.Status.AbsentVoters
	fix := []string{comment("Remove each from the system's own list of members. Only then, and if no driver shows that:")}
	for _, name := range absent {
		if _, _, wasMember := v1alpha1.SplitOrdinal(name); wasMember {
			fix = append(fix, comment(g.Quorate("forget", name)))
		}
	}
	return &Finding{Severity: Medium, Fix: script(fix...), Message: fmt.Sprintf(
		"The system may still count %s among its voters. Each is a voter that is down, so QuorumGuard %s spares fewer members, or none.",
		listed(absent), g.guard.Name)}
}
