package audit

import (
	"fmt"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system"
)

// maxReplicas keeps a slip of the finger in a file from using up the memory.
const maxReplicas = 10_000

// cluster is an inventory with its objects linked to each other.
type cluster struct {
	unseen     Unseen
	fromFiles  bool
	namespaces map[string]*namespace
	groups     []*group
	skipped    []Skipped
	nodes      map[string]*corev1.Node
	zones      sets.Set[string]
	// inUse has the nodes that pods run on, which is all that is known of nodes while those are unseen.
	inUse sets.Set[string]
}

type namespace struct {
	name    string
	sets    map[string]*workload
	pods    []*pod
	members map[string]*pod
	budgets []*budget
	// programs remembers the answers of runs.
	programs map[string]bool
}

// workload is a StatefulSet.
type workload struct {
	*appsv1.StatefulSet
	// examined is what the template shows. A guard's profile may overrule that in system.
	examined systems.Workload
	system   system.Identity
	members  []*pod
	// guard is nil if none names the StatefulSet.
	guard *v1alpha1.QuorumGuard
}

// pod is one that exists, or one that a workload asks for.
type pod struct {
	name   string
	labels labels.Set
	// set is nil for a pod that is no member of a StatefulSet.
	set *workload
	// live is nil if the pod does not exist, or is unseen.
	live    *corev1.Pod
	budgets []*budget
	// report is what the member's guard says of it, or zero.
	report v1alpha1.MemberStatus
}

func survey(in *Inventory) *cluster {
	c := &cluster{
		unseen:     in.Unseen,
		fromFiles:  in.FromFiles,
		namespaces: map[string]*namespace{},
		nodes:      map[string]*corev1.Node{},
	}
	for _, node := range in.Nodes {
		c.nodes[node.Name] = node
	}
	c.zones = sets.New(mapped(in.Nodes, func(node *corev1.Node) string { return c.zoneOf(node.Name) })...).Delete("")
	c.inUse = sets.New(mapped(in.Pods, func(p *corev1.Pod) string { return p.Spec.NodeName })...).Delete("")
	for _, set := range in.StatefulSets {
		c.addStatefulSet(set, in.Config)
	}
	each(c, in.Pods, (*namespace).addPod)
	if in.Unseen.Pods != "" {
		each(c, in.Deployments, (*namespace).addDeployment)
	}
	each(c, in.Guards, (*namespace).addGuard)
	each(c, in.Guards, (*namespace).addReports)
	each(c, in.Budgets, (*namespace).addBudget)
	for _, n := range c.namespaces {
		n.matchBudgets()
	}
	if in.FromFiles {
		each(c, in.Guards, (*namespace).foreseeBudget)
	}
	for _, n := range c.namespaces {
		c.groups = append(c.groups, n.groups(c)...)
	}
	return c
}

// each passes over the objects of namespaces that have no StatefulSet.
func each[T metav1.Object](c *cluster, objects []T, add func(*namespace, T)) {
	for _, object := range objects {
		if n := c.namespaces[object.GetNamespace()]; n != nil {
			add(n, object)
		}
	}
}

func checkReplicas(set *appsv1.StatefulSet) error {
	if replicas := ptr.Deref(set.Spec.Replicas, 1); replicas < 0 || replicas > maxReplicas {
		return fmt.Errorf("spec.replicas: it is %d, and only 0 to %d can be judged", replicas, maxReplicas)
	}
	return nil
}

func (c *cluster) addStatefulSet(set *appsv1.StatefulSet, config system.Sources) {
	if err := checkReplicas(set); err != nil {
		c.skipped = append(c.skipped, Skipped{set.Namespace, set.Name, err.Error()})
		return
	}
	n := c.namespaces[set.Namespace]
	if n == nil {
		n = &namespace{
			name:     set.Namespace,
			sets:     map[string]*workload{},
			members:  map[string]*pod{},
			programs: map[string]bool{},
		}
		c.namespaces[n.name] = n
	}
	w := &workload{StatefulSet: set, examined: systems.Examine(set, config)}
	w.system = w.examined.Identity
	first := int(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	for i := range int(ptr.Deref(set.Spec.Replicas, 1)) {
		ordinal := strconv.Itoa(first + i)
		p := &pod{name: set.Name + "-" + ordinal, set: w}
		p.labels = labels.Merge(set.Spec.Template.Labels, labels.Set{
			appsv1.StatefulSetPodNameLabel: p.name,
			appsv1.PodIndexLabel:           ordinal,
		})
		w.members = append(w.members, p)
		n.members[p.name] = p
	}
	n.sets[set.Name] = w
	n.pods = append(n.pods, w.members...)
}

func (n *namespace) addPod(live *corev1.Pod) {
	if member := n.members[live.Name]; member != nil {
		member.live = live
		member.labels = live.Labels
	} else if live.DeletionTimestamp == nil && !finished(live) {
		n.pods = append(n.pods, &pod{name: live.Name, labels: live.Labels, live: live})
	}
}

func (n *namespace) addDeployment(d *appsv1.Deployment) {
	for range min(ptr.Deref(d.Spec.Replicas, 1), maxReplicas) {
		n.pods = append(n.pods, &pod{name: d.Name, labels: d.Spec.Template.Labels})
	}
}

func (n *namespace) addGuard(guard *v1alpha1.QuorumGuard) {
	for _, name := range guard.StatefulSetNames() {
		w := n.sets[name]
		if w == nil || w.guard != nil {
			continue
		}
		w.guard = guard
		// The pod template knows more where the two agree, or where a system borrows the profile of one like it.
		id, known := systems.OfProfile(guard.Spec.Profile)
		if known && id.Profile != w.system.Profile && (w.system.Profile != "" || w.system.Replication == system.Unknown) {
			w.system = id
		}
	}
}

func finished(live *corev1.Pod) bool {
	return live.Status.Phase == corev1.PodSucceeded || live.Status.Phase == corev1.PodFailed
}

// node is "" for a pod that runs nowhere.
func (p *pod) node() string {
	if p.live == nil {
		return ""
	}
	return p.live.Spec.NodeName
}

func (p *pod) ready() bool { return p.live != nil && member.PodReady(p.live) }

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
