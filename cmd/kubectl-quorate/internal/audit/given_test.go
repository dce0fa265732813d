package audit

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// step changes an inventory. One that edits an object edits the last of its kind.
type step func(*Inventory)

// given starts from the nodes a1, a2, b1, b2, c1 and c2, each in the zone of its letter.
func given(steps ...step) *Inventory {
	in := &Inventory{}
	nodes("a1 a2 b1 b2 c1 c2")(in)
	all(steps...)(in)
	return in
}

func all(steps ...step) step {
	return func(in *Inventory) {
		for _, s := range steps {
			s(in)
		}
	}
}

func last[T any](items []T) T { return items[len(items)-1] }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name, Namespace: "ns"} }

func controlledBy(kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{Kind: kind, Name: "owner", Controller: new(true)}}
}

func nodes(names string) step {
	return func(in *Inventory) {
		in.Nodes = nil
		for name := range strings.FieldsSeq(names) {
			in.Nodes = append(in.Nodes,
				&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels.Set{corev1.LabelTopologyZone: name[:1]}}})
		}
	}
}

// set adds a sound StatefulSet under OnDelete, with a pod on each node. A pod whose node ends in ! is not Ready.
func set(name, image, placement string) step {
	return func(in *Inventory) {
		own := labels.Set{"set": name, "image": image}
		on := strings.Fields(placement)
		in.StatefulSets = append(in.StatefulSets, &appsv1.StatefulSet{ObjectMeta: named(name), Spec: appsv1.StatefulSetSpec{
			Replicas:             new(int32(len(on))),
			ServiceName:          name,
			Selector:             &metav1.LabelSelector{MatchLabels: labels.Set{"set": name}},
			PodManagementPolicy:  appsv1.ParallelPodManagement,
			UpdateStrategy:       appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			VolumeClaimTemplates: make([]corev1.PersistentVolumeClaim, 1),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: own}, Spec: corev1.PodSpec{
				Containers: []corev1.Container{{Name: "main", Image: image, ReadinessProbe: &corev1.Probe{}}},
			}},
		}})
		for i, node := range on {
			addPod(in, fmt.Sprint(name, "-", i), node, own)
		}
	}
}

func addPod(in *Inventory, name, node string, own labels.Set) {
	node, down := strings.CutSuffix(node, "!")
	p := &corev1.Pod{
		ObjectMeta: named(name),
		Spec:       corev1.PodSpec{NodeName: node},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning},
	}
	p.Labels = labels.Merge(own, labels.Set{appsv1.StatefulSetPodNameLabel: name})
	p.OwnerReferences = controlledBy("Any")
	if !down {
		p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
	}
	in.Pods = append(in.Pods, p)
}

func edit(change func(*appsv1.StatefulSet)) step {
	return func(in *Inventory) { change(last(in.StatefulSets)) }
}

var (
	rolling  = edit(func(s *appsv1.StatefulSet) { s.Spec.UpdateStrategy.Type = "" })
	ordered  = edit(func(s *appsv1.StatefulSet) { s.Spec.PodManagementPolicy = "" })
	noClaims = edit(func(s *appsv1.StatefulSet) { s.Spec.VolumeClaimTemplates = nil })
	noProbe  = edit(func(s *appsv1.StatefulSet) { s.Spec.Template.Spec.Containers[0].ReadinessProbe = nil })
	operated = edit(func(s *appsv1.StatefulSet) { s.OwnerReferences = controlledBy("Database") })
	service  = edit(func(s *appsv1.StatefulSet) { s.Spec.ServiceName = "peers" })
)

func release(name string) step {
	return edit(func(s *appsv1.StatefulSet) { s.Spec.Template.Labels["app.kubernetes.io/instance"] = name })
}

// limit adds a budget with a rule such as "max 1" or "min 50%". The selector "null" is none at all.
func limit(name, selector, rule string) step {
	return func(in *Inventory) {
		b := &policyv1.PodDisruptionBudget{ObjectMeta: named(name)}
		if selector != "null" {
			b.Spec.Selector, _ = metav1.ParseToLabelSelector(selector)
		}
		switch field, value, _ := strings.Cut(rule, " "); field {
		case "min":
			b.Spec.MinAvailable = new(intstr.Parse(value))
		case "max":
			b.Spec.MaxUnavailable = new(intstr.Parse(value))
		}
		in.Budgets = append(in.Budgets, b)
	}
}

func guard(profile string, rollouts v1alpha1.Rollouts, sets ...string) step {
	return func(in *Inventory) {
		in.Guards = append(in.Guards, &v1alpha1.QuorumGuard{ObjectMeta: named(sets[0]),
			Spec: v1alpha1.QuorumGuardSpec{StatefulSets: sets, Profile: profile, Rollouts: rollouts}})
	}
}

// guardsBudget is the one that the controller would keep for the last guard.
func guardsBudget(pods, rule string) step {
	return func(in *Inventory) {
		limit("", appsv1.StatefulSetPodNameLabel+" in ("+pods+")", rule)(in)
		last(in.Budgets).ObjectMeta = last(in.Guards).ChildMeta(last(in.Guards).Name + "-quorate")
	}
}

// reports gives the last guard a status, in which DisruptionsGuarded has a reason and some StatefulSets are held.
func reports(reason v1alpha1.Reason, held ...string) step {
	return func(in *Inventory) {
		c := metav1.Condition{
			Type:   v1alpha1.ConditionDisruptionsGuarded,
			Status: metav1.ConditionFalse,
			Reason: string(reason),
		}
		if reason == v1alpha1.ReasonGuarded {
			c.Status = metav1.ConditionTrue
		}
		status := &last(in.Guards).Status
		status.Conditions = []metav1.Condition{c}
		status.HeldStatefulSets = held
		status.DisruptionsAllowed = 1
	}
}

// whole is a guard over db, where Quorate is installed whole.
var whole = all(guard("etcd", "", "db"), reports(v1alpha1.ReasonGuarded, "db"))

func suspend(in *Inventory) {
	last(in.Guards).Annotations = map[string]string{v1alpha1.AnnotationSuspended: "true"}
}

func offline(in *Inventory) {
	in.FromFiles = true
	in.Pods = nil
	in.Nodes = nil
	in.Unseen = Unseen{Pods: "unseen", Nodes: "unseen"}
}

// summary has a line for each system with findings, such as "a,b: NoBudget high".
func summary(r Report) string {
	var lines []string
	for _, v := range r {
		if found := mapped(v.Findings, func(f Finding) string { return f.Code + " " + string(f.Severity) }); len(found) > 0 {
			lines = append(lines, strings.Join(v.StatefulSets, ",")+": "+strings.Join(found, ", "))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}
