package guardowner

import (
	"cmp"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// Preview is a live cluster in which the given StatefulSets have just been applied.
// The facts need only the time and the nodes.
func Preview(
	guard *v1alpha1.QuorumGuard, objects Objects, facts member.Facts, applied []*appsv1.StatefulSet,
) (*preview.Cluster, error) {
	for _, set := range applied {
		objects = apply(objects, set, set.Name+"-planned")
	}
	// A guard that the policy could hold for would say so in its status.
	if facts.Admission.Policy.Unchecked() && len(guard.Status.HeldStatefulSets) == 0 {
		facts.Admission.Policy.Fault = "the guard holds no StatefulSet"
	}
	if err := objects.Complete(guard, &facts); err != nil {
		return nil, err
	}
	return preview.New(facts), nil
}

// PreviewFrom is Preview for a cluster in which the old StatefulSets have settled,
// and that has all of Quorate installed.
// No node is known, so every node is taken to suit.
func PreviewFrom(
	guard *v1alpha1.QuorumGuard, old, applied []*appsv1.StatefulSet, domains []string,
) (*preview.Cluster, error) {
	now := time.Unix(1<<30, 0)
	pods := map[string][]*corev1.Pod{}
	objects := Objects{
		StatefulSet: func(string) *appsv1.StatefulSet { return nil },
		Pods:        func(name string) []*corev1.Pod { return pods[name] },
		Claim:       func(string) *corev1.PersistentVolumeClaim { return nil },
		Revision:    func(string) (*revision.Revision, error) { return nil, nil },
	}
	for _, set := range old {
		objects = apply(objects, set, set.Name+"-old")
	}
	guard = guard.DeepCopy()
	guard.Spec.Rotation.AwaitNode = new(false)
	works := member.Admission{Policy: member.Protection{Works: true}, Webhook: member.Protection{Works: true}}
	before := member.Facts{Now: now, Admission: works}
	if err := objects.Complete(guard, &before); err != nil {
		return nil, err
	}
	settled := member.Take(before)
	guard.Status.HeldStatefulSets = Of(before).Holds(settled)
	settled.Roster.FollowConfig(restarton.ConfigRefs(&before.Set.Spec), preview.PresentConfig(before.Set), now)
	for i, m := range settled.Members {
		pod := render.StatefulSetPod(Of(before).SetOf(m.Name).Object, m.Update, m.Ordinal)
		pod.UID = types.UID(pod.Name)
		pod.Spec.NodeName = "unknown"
		preview.Run(pod, time.Unix(0, 0))
		if len(pods[m.Group]) == 0 && slices.Contains(guard.Status.HeldStatefulSets, m.Group) {
			pod.Labels[v1alpha1.LabelHeld] = "true"
		}
		pods[m.Group] = append(pods[m.Group], pod)
		place := i
		if len(old) > 1 {
			place = slices.Index(settled.Roster.StatefulSets, m.Group) // Several StatefulSets are taken to have a domain each.
		}
		if len(domains) > 0 {
			settled.Roster.Assign(m.Name, domains[place%len(domains)], before.Set)
		}
	}
	c, err := Preview(guard, objects, member.Facts{Now: now, AssumedDomains: domains, Admission: works}, applied)
	if err == nil {
		c.StoredRoster = settled.Roster
		c.Claims = nil
	}
	return c, err
}

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// apply has the objects show a StatefulSet as Kubernetes has it once it has taken it up.
func apply(objects Objects, set *appsv1.StatefulSet, name string) Objects {
	find, read := objects.StatefulSet, objects.Revision
	set, update := set.DeepCopy(), &revision.Revision{Name: name, Inputs: revision.Inputs{Template: set.Spec.Template}}
	set.Generation = 0
	set.Status = appsv1.StatefulSetStatus{UpdateRevision: name, CurrentRevision: name}
	if was := find(set.Name); was != nil {
		set.Namespace = was.Namespace
		set.UID = was.UID
		set.OwnerReferences = was.OwnerReferences
		set.Labels = labels.Merge(was.Labels, set.Labels)
		set.Spec.Replicas = cmp.Or(set.Spec.Replicas, was.Spec.Replicas)
		set.Status.CurrentRevision = was.Status.CurrentRevision
		// An apply leaves alone a strategy that was set by hand.
		if set.Spec.UpdateStrategy == (appsv1.StatefulSetUpdateStrategy{}) {
			set.Spec.UpdateStrategy = was.Spec.UpdateStrategy
		}
		own, _ := read(was.Status.UpdateRevision)
		// Neither does it remove what kubectl rollout restart has added.
		if own != nil && own.Template.Annotations[restartedAt] != "" {
			update.Template.Annotations = labels.Merge(labels.Set{restartedAt: own.Template.Annotations[restartedAt]},
				update.Template.Annotations)
		}
		if own != nil &&
			len(rotation.Compare(own.Template.DeepCopy(), update.Template.DeepCopy(), &v1alpha1.QuorumSetSpec{}).Changes) == 0 {
			set.Status.UpdateRevision = own.Name
		}
	}
	objects.StatefulSet = func(wanted string) *appsv1.StatefulSet {
		if wanted == set.Name {
			return set
		}
		return find(wanted)
	}
	objects.Revision = func(wanted string) (*revision.Revision, error) {
		if wanted == name {
			return update, nil
		}
		return read(wanted)
	}
	return objects
}

// Play does the next thing that the StatefulSet controller would.
func (o *Owner) Play(c *preview.Cluster, p *plan.Plan) (actions []preview.MemberAction) {
	for _, m := range slices.Backward(p.Members) {
		set := o.SetOf(m.Name)
		action := v1alpha1.ActionCreate
		switch {
		case set.Unreliable() != nil || (m.ScaledAway && set.Held):
			continue
		case !set.Wants(m.Name):
			delete(c.Pods, m.Name)
			return append(actions, preview.ActionOn(m, v1alpha1.ActionRemove))
		case m.Live() && set.rolls(m):
			action = v1alpha1.ActionRestart
		case c.Pods[m.Name] != nil:
			continue
		}
		creation := plan.Creation{
			Member: m.Name,
			Pod:    render.StatefulSetPod(set.Object, set.Next(m.Ordinal, c.Pods), m.Ordinal),
		}
		for _, name := range m.ClaimNames {
			if c.Claims != nil && m.Claim(name) == nil {
				creation.Claims = append(creation.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Name: name}})
			}
		}
		c.Create(p, creation)
		actions = append(actions, preview.ActionOn(m, action))
	}
	return actions
}

// ScalesAway goes by the member's StatefulSet.
func (*Owner) ScalesAway(_ *plan.Plan, m *member.Member) (removed, withClaims bool) {
	return m.ScaledAway, m.LosesClaims
}

// RemovesVoters goes by the guard's own spec, since the core is told that membership is Static.
func (o *Owner) RemovesVoters(*v1alpha1.QuorumSetSpec) bool { return o.removesVoters }

// Losses goes by the StatefulSets' templates.
func (o *Owner) Losses(p *plan.Plan) []string {
	texts := []string{preview.StillVoters(p, " that is down")}
	for _, set := range o.StatefulSets {
		if set.Object != nil {
			texts = append(texts, preview.StatefulSetWarning(&p.Set.Spec, set.Object, set.withoutData))
		}
	}
	return texts
}

// Warnings lists what a user should know before StatefulSets replace the old ones under a valid guard.
func Warnings(guard *v1alpha1.QuorumGuard, old, applied []*appsv1.StatefulSet) ([]string, error) {
	c, err := PreviewFrom(guard, old, applied, nil)
	if err != nil {
		return nil, err
	}
	p := c.Plan()
	return preview.Spoken(append([]string{preview.DeletesClaims(p)}, Of(p.Facts).Losses(p)...)), nil
}
