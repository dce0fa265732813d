package member

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

// Member is one member of a set, with or without a pod.
type Member struct {
	Name string
	// Group is the set or the StatefulSet that the member is named after, and Ordinal the number that follows.
	Group   string
	Ordinal int
	Domain  string
	// Revision is what the live pod runs, or else what the next is made from.
	Revision string
	Phase    phase.Phase
	// Marked members are the first to leave when the set shrinks.
	Marked bool
	// ReplaceAsked is set if the user has asked for the member to be replaced, on this pod or an earlier one.
	ReplaceAsked bool
	// Host is the node whose hostPath has the data of a QuorumSet's member, or "".
	Host string
	// Behind names an object under restartOn that has changed since the member read it, or is "".
	Behind string
	// Pod is nil while the member has none, and Node while it is on none.
	Pod     *corev1.Pod
	Node    *corev1.Node
	Claims  []*corev1.PersistentVolumeClaim
	Volumes []*corev1.PersistentVolume
	InPlace InPlace
	// Available is set if the pod alone, whatever a driver says, shows the member to be healthy.
	Available bool
	// OnlyServerReady is set if the pod alone shows that it is not Ready, though its main container is.
	OnlyServerReady bool
	// Granted is set if somebody else has been allowed to take the pod, and may do so at any moment.
	Granted bool
	// Copied is set if the pod was made for a set in another namespace, and serves that one.
	Copied bool
	Origin
	Standing
	Condition

	groupRank int
}

// Origin is what follows from who makes a member's pods.
type Origin struct {
	// Update is the revision that the spec has for the member.
	// While that is not known, it is the member's own, with no template.
	Update *revision.Revision
	// Next is what its next pod is made from, unless Quorate gives it the update.
	Next *revision.Revision
	// Templated has the annotations that its pod got from its template.
	Templated map[string]string
	// Service is the headless Service under which it has its DNS name.
	Service string
	// ClaimNames lists the claims that the claim templates give it.
	ClaimNames []string
	// Misfit says how its pod differs from a new one in what no revision covers, or is "".
	Misfit string
	// RolledElsewhere is set if it is not for Quorate to update the member.
	RolledElsewhere bool
	// Held is set if Quorate takes the pod in place of a controller that would ask no budget.
	Held bool
	// OutOfOrder is set if a new pod would get the update only once the members above it have.
	OutOfOrder bool
	// ScaledAway is set if the member gets no other pod once this one has gone, and LosesClaims if its claims then go too.
	ScaledAway, LosesClaims bool
	// Ordered is set if no pod above it is created, and none removed, while its own is not Ready.
	Ordered bool
	// Obstructs is set if no pod above it is created until it has a new one.
	Obstructs bool
	// LooseHostPath names a hostPath that has its data, and to whose node nothing of Quorate's ties its next pod.
	LooseHostPath string
	// WithoutData is set if the user says that it keeps no data.
	WithoutData bool
	// DataUnknown is set while nothing shows where it keeps its data.
	DataUnknown *Wait
	// NextUnknown is set while nothing shows what its next pod would be.
	NextUnknown *Wait
}

// Compare orders members as a snapshot does.
func Compare(a, b *Member) int {
	return cmp.Or(cmp.Compare(a.groupRank, b.groupRank), cmp.Compare(a.Ordinal, b.Ordinal))
}

// Is reports whether another is the same member, perhaps in another snapshot.
func (m *Member) Is(other *Member) bool { return m.Name == other.Name }

// Below reports whether the member has a lower ordinal than another of its group.
func (m *Member) Below(other *Member) bool {
	return m.Group == other.Group && m.Ordinal < other.Ordinal
}

// Updated reports whether the member is on the revision that the spec has for it.
func (m *Member) Updated() bool { return m.Revision == m.Update.Name }

// Outdated is the opposite of Updated.
func (m *Member) Outdated() bool { return !m.Updated() }

// Changing reports whether the member is on its way into the system, or out of it.
func (m *Member) Changing() bool { return m.Phase != phase.Full }

// Claim finds one of the member's claims by its name, or returns nil.
func (m *Member) Claim(name string) *corev1.PersistentVolumeClaim {
	i := slices.IndexFunc(m.Claims, func(claim *corev1.PersistentVolumeClaim) bool { return claim.Name == name })
	if i >= 0 {
		return m.Claims[i]
	}
	return nil
}

// UnmountedClaim names a claim that the member's templates give it and its pod lacks, or returns "".
func (m *Member) UnmountedClaim() string {
	for _, name := range m.ClaimNames {
		if m.Live() && !slices.Contains(MountedClaims(m.Pod.Spec.Volumes), name) {
			return name
		}
	}
	return ""
}

// Live reports whether the member has a pod that is not being deleted.
func (m *Member) Live() bool { return m.Pod != nil && m.Pod.DeletionTimestamp == nil }

// Healthy reports whether the member is known to be serving.
func (m *Member) Healthy() bool { return m.Health == v1alpha1.Healthy }

// Unhealthy reports whether the member is down or unknown.
func (m *Member) Unhealthy() bool { return !m.Healthy() }

// Down reports whether the member is known not to be serving.
func (m *Member) Down() bool { return m.Health == v1alpha1.Down }

// Ready reports whether Kubernetes counts the member's pod towards a budget.
func (m *Member) Ready() bool { return m.Pod != nil && PodReady(m.Pod) }

// Finished reports whether the member's pod has ended for good.
func (m *Member) Finished() bool {
	return m.Live() && (m.Pod.Status.Phase == corev1.PodFailed || m.Pod.Status.Phase == corev1.PodSucceeded)
}

// Scheduled reports whether the member's pod has been given a node.
func (m *Member) Scheduled() bool { return m.Pod != nil && m.Pod.Spec.NodeName != "" }

// Cordoned reports whether the member's node is being emptied, or is about to be.
func (m *Member) Cordoned() bool { return m.Node != nil && NodeCordoned(m.Node) }

// Unschedulable reports whether the scheduler has found no node for the pod.
func (m *Member) Unschedulable() bool {
	return m.Live() && !m.Scheduled() && PodCondition(m.Pod, corev1.PodScheduled).Reason == corev1.PodReasonUnschedulable
}

// EnoughDomains is the least number of domains over which a majority can survive the loss of any one.
const EnoughDomains = 3

// CountByDomain is the number of members in each domain, and under "" in none.
func CountByDomain(members []*Member) map[string]int {
	counts := map[string]int{}
	for _, m := range members {
		counts[m.Domain]++
	}
	return counts
}

// Asked reports whether the member's pod has one of the annotations by which a user asks for something.
func (m *Member) Asked(annotation string) bool { return m.Live() && m.PodAsked(annotation) }

// PodAsked is Asked for a member that has a pod, even one that is being deleted.
func (m *Member) PodAsked(annotation string) bool {
	return m.Request(annotation) != "" && v1alpha1.Asked(&m.Pod.ObjectMeta, annotation)
}

// Request is the value of such an annotation on a member that has a pod. One that came from
// the template asks for nothing, since every new pod would ask again.
func (m *Member) Request(annotation string) string {
	if value := m.Pod.Annotations[annotation]; value != m.Templated[annotation] {
		return value
	}
	return ""
}

// First is the first of the given members for which is holds, or nil.
func First(members []*Member, is func(*Member) bool) *Member {
	if i := slices.IndexFunc(members, is); i >= 0 {
		return members[i]
	}
	return nil
}

// Where lists those of the given members for which keep holds.
func Where(members []*Member, keep func(*Member) bool) []*Member {
	var kept []*Member
	for _, m := range members {
		if keep(m) {
			kept = append(kept, m)
		}
	}
	return kept
}

// NamesOf lists the members' names.
func NamesOf(members []*Member) (names []string) {
	for _, m := range members {
		names = append(names, m.Name)
	}
	return names
}

// Names lists members for a message.
func Names(members []*Member) string {
	const most = 5
	names := NamesOf(members)
	if len(names) > most {
		names = append(names[:most], "more")
	}
	return List(names)
}

// List joins words as a sentence does.
func List(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}
