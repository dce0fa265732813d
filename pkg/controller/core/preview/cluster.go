// Package preview shows what the controller would do,
// by carrying out its plans on a cluster in which everything works, and at once.
package preview

import (
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// Owner is what a preview asks of whatever makes the members' pods, beyond a plan.
type Owner interface {
	plan.Owner
	// Play does what Kubernetes would do next beside a plan, and lists that.
	Play(*Cluster, *plan.Plan) []MemberAction
	// ScalesAway reports whether the spec no longer asks for a member, and whether its claims then go too.
	ScalesAway(*plan.Plan, *member.Member) (removed, withClaims bool)
	// RemovesVoters reports whether Quorate itself takes a member that is scaled away off the system's list.
	RemovesVoters(*v1alpha1.QuorumSetSpec) bool
	// Losses says how a plan bears on votes, and on data outside claims. A text may be empty.
	Losses(*plan.Plan) []string
}

func ownerOf(p *plan.Plan) Owner { return p.Owner.(Owner) }

// Cluster holds a set's facts, and changes them as a cluster would.
type Cluster struct {
	member.Facts
	// Check answers trials. With none, every pod passes.
	Check func(member.Trial) *member.Wait
	// CannotResize is set for a cluster whose API server does not resize pods.
	CannotResize bool

	system model
	serial int
	// byKubernetes is what Kubernetes did beside the last plan.
	byKubernetes []MemberAction
}

// New starts from a copy of the facts. The system is as the set's status reports it.
func New(facts member.Facts) *Cluster {
	facts.Pods, facts.Claims = maps.Clone(facts.Pods), maps.Clone(facts.Claims)
	facts.Verdicts = map[member.Attempt]member.Verdict{}
	facts.Refusals = map[member.Attempt]string{}
	return &Cluster{Facts: facts, system: modelOf(&facts)}
}

// Elect gives the system the leaders and the shards that a status reports.
func (c *Cluster) Elect(status *v1alpha1.QuorumSetStatus) { c.system.elect(status) }

// Observe gives the facts the view that a driver would have.
func (c *Cluster) Observe() { c.Observation = c.system.observe(c.Facts) }

// Plan is the controller's next plan.
func (c *Cluster) Plan() *plan.Plan {
	c.Observe()
	for {
		p := plan.For(c.Facts)
		if len(p.Trials) == 0 {
			return p
		}
		for _, trial := range p.Trials {
			verdict := member.Verdict{Until: c.Now.Add(time.Hour)}
			if c.Check != nil {
				verdict.Objection = c.Check(trial)
			}
			c.Verdicts[trial.Attempt] = verdict
		}
	}
}

// Apply carries out a plan, and reports whether that changed anything.
func (c *Cluster) Apply(p *plan.Plan) (changed bool) {
	withdrawn := pdb.Withdrawn(p.Snapshot)
	writes := len(p.Creations) + len(p.PodEdits) + len(p.Resizes) + len(p.ClaimEdits)
	changed = writes > 0 || !sameRoster(c.StoredRoster, p.Roster) || (!withdrawn && !p.Budget.Matches(c.Budget))
	c.StoredRoster = p.Roster.Clone()
	c.StoredRoster.AgeEdit(c.Now.Add(-member.EditsTogether)) // No time passes here, and every edit has arrived.
	c.write(p)
	for _, permit := range p.Permits {
		changed = changed || permit.Pod() != nil || permit.Claims() != nil || permit.Call() != nil
		c.carryOut(permit)
	}
	for name, pod := range c.Pods {
		if pod.DeletionTimestamp != nil {
			delete(c.Pods, name)
			changed = true
		}
	}
	c.byKubernetes = ownerOf(p).Play(c, p)
	c.Budget = nil
	if !withdrawn {
		c.Budget = Observed(c.Facts, p.Budget)
	}
	return changed || c.byKubernetes != nil
}

// write makes a plan's writes that need no permit.
func (c *Cluster) write(p *plan.Plan) {
	for _, creation := range p.Creations {
		c.Create(p, creation)
	}
	for _, edit := range p.PodEdits {
		c.Pods[edit.Old.Name] = kubelet(edit)
	}
	for _, edit := range p.Resizes {
		m := p.Member(edit.Old.Name)
		if c.CannotResize {
			c.Refusals[member.Attempt{Member: m.Name, Revision: m.Update.Name}] = "the cluster cannot resize pods"
		} else {
			c.Pods[m.Name] = kubelet(edit)
		}
	}
	for _, edit := range p.ClaimEdits {
		c.replaceClaim(edit.Old, bound(edit.New))
	}
}

func (c *Cluster) carryOut(permit gate.Permit) {
	if pod := permit.Pod(); pod != nil {
		delete(c.Pods, pod.Name)
	}
	for _, claim := range permit.Claims() {
		c.replaceClaim(claim)
	}
	c.system.answer(permit.Call())
}

func sameRoster(a, b *roster.Roster) bool {
	if a == nil {
		return false
	}
	x, _ := a.Encode()
	y, _ := b.Encode()
	return x == y
}

// Observed is a budget with the status that Kubernetes gives it.
func Observed(facts member.Facts, budget pdb.Budget) *policyv1.PodDisruptionBudget {
	live := &policyv1.PodDisruptionBudget{ObjectMeta: facts.Set.ChildMeta(facts.Set.BudgetName())}
	budget.Apply(facts.Set, live)
	counted := facts.OtherReadyPods
	selector, err := metav1.LabelSelectorAsSelector(live.Spec.Selector)
	for _, pod := range facts.Pods {
		if err == nil && member.PodReady(pod) && selector.Matches(labels.Set(pod.Labels)) {
			counted++
		}
	}
	live.Status.CurrentHealthy = int32(counted)
	live.Status.DisruptionsAllowed = int32(max(0, counted-budget.MinAvailable))
	return live
}

// Create makes a member's claims, and starts its pod on a node that suits it.
func (c *Cluster) Create(p *plan.Plan, creation plan.Creation) {
	name, pod := creation.Member, creation.Pod
	for _, claim := range creation.Claims {
		c.Claims[name] = append(slices.Clip(c.Claims[name]), bound(claim))
	}
	if pod == nil {
		return
	}
	c.serial++
	c.Pods[name] = pod
	pod.UID = types.UID(fmt.Sprint(c.serial))
	pod.Spec.NodeName = "unknown"
	if nodes, _ := placement.Fit(p.Snapshot, p.Member(name), rotation.Normalised(pod)); len(nodes) > 0 {
		pod.Spec.NodeName = nodes[max(0, slices.IndexFunc(nodes, placement.Usable))].Name
	}
	Run(pod, c.longAgo())
	c.system.start(name, p.Roster.Founding || !p.Set.Spec.Managed())
}

// longAgo is early enough for minReadySeconds to have passed.
func (c *Cluster) longAgo() time.Time {
	return c.Now.Add(-time.Duration(c.Set.Spec.MinReadySeconds) * time.Second)
}

// kubelet restarts the containers whose image has changed, and resizes the rest.
func kubelet(edit plan.Edit[corev1.Pod]) *corev1.Pod {
	pod := edit.New
	for i, container := range pod.Spec.Containers {
		j := slices.IndexFunc(pod.Status.ContainerStatuses, func(s corev1.ContainerStatus) bool {
			return s.Name == container.Name
		})
		if j < 0 {
			continue
		}
		status := &pod.Status.ContainerStatuses[j]
		status.Resources = container.Resources.DeepCopy()
		if container.Image != edit.Old.Spec.Containers[i].Image {
			status.Image = container.Image
			status.ContainerID += "+"
		}
	}
	return pod
}

// Run gives a pod the status of one that has been ready since the given time.
func Run(pod *corev1.Pod, since time.Time) {
	at := metav1.NewTime(since)
	pod.CreationTimestamp = at
	pod.Status = corev1.PodStatus{
		Phase: corev1.PodRunning, PodIP: "192.0.2.1",
		Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: at}},
	}
	for _, c := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: c.Name, Image: c.Image, Ready: true, ContainerID: fmt.Sprintf("%s/%s/%d", pod.UID, c.Name, since.Unix()),
			Resources: c.Resources.DeepCopy(),
			State:     corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: at}},
		})
	}
}

func bound(claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaim {
	claim.Status = corev1.PersistentVolumeClaimStatus{
		Phase:    corev1.ClaimBound,
		Capacity: claim.Spec.Resources.Requests.DeepCopy(),
	}
	return claim
}

func (c *Cluster) replaceClaim(old *corev1.PersistentVolumeClaim, with ...*corev1.PersistentVolumeClaim) {
	name := c.Set.MemberName(v1alpha1.Ordinal(old.Name))
	others := slices.DeleteFunc(slices.Clone(c.Claims[name]), func(claim *corev1.PersistentVolumeClaim) bool {
		return claim == old
	})
	c.Claims[name] = append(others, with...)
	if len(c.Claims[name]) == 0 {
		delete(c.Claims, name)
	}
}

// Change gives new data to an object under rotation.restartOn. As in a
// cluster, that restarts nobody unless the controller has seen the object before.
func (c *Cluster) Change(ref restarton.ConfigRef) {
	if c.StoredRoster == nil {
		return
	}
	for _, record := range c.StoredRoster.Config {
		if record.ConfigRef == ref {
			c.Config = slices.DeleteFunc(slices.Clone(c.Config), func(config restarton.Config) bool {
				return config.ConfigRef == ref
			})
			c.Config = append(c.Config,
				restarton.Config{
					ConfigRef: ref,
					Digest:    restarton.Digest{Key: record.Latest().Key, Sum: "planned"},
					ChangedAt: c.Now,
				})
		}
	}
}

// PresentConfig has each object under a set's rotation.restartOn exist.
func PresentConfig(set *v1alpha1.QuorumSet) (configs []restarton.Config) {
	for _, ref := range restarton.ConfigRefs(&set.Spec) {
		configs = append(configs, restarton.Config{ConfigRef: ref, Digest: restarton.Digest{Sum: "present"}})
	}
	return configs
}
