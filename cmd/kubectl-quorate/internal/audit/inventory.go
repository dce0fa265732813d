package audit

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/tools/cache"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Inventory is what could be read of a cluster, or of files.
type Inventory struct {
	StatefulSets []*appsv1.StatefulSet
	Pods         []*corev1.Pod
	Nodes        []*corev1.Node
	Budgets      []*policyv1.PodDisruptionBudget
	Guards       []*v1alpha1.QuorumGuard
	// Deployments stand in for their pods while those are unseen, since a budget may select them too.
	Deployments []*appsv1.Deployment
	// Config finds the ConfigMaps and Secrets that StatefulSets name. It may be nil.
	Config system.Sources
	// Unread grows as Config is used, so it is complete only after the StatefulSets have been judged.
	Unread Unread
	// Skipped are the StatefulSets that could not be read.
	Skipped []Skipped
	Unseen  Unseen
	// FromFiles makes a guard count as the protection that it will give.
	FromFiles bool
	// Sources says where the files have each StatefulSet.
	Sources map[cache.ObjectName]string
}

// Skipped is a StatefulSet that is not judged.
type Skipped struct{ Namespace, Name, Reason string }

// Unseen has, for each kind that may exist but could not be read, the reason. No finding rests on
// the absence of such objects, but for guards: most StatefulSets have none.
type Unseen struct {
	Pods, Nodes, Budgets, Guards string
	// ExportedBudgets is as Budgets, but only for the StatefulSets in files that were read from a cluster.
	ExportedBudgets string
}

// Notes says what goes unchecked, and why.
func (u Unseen) Notes() (notes []string) {
	if u.Pods == u.Nodes {
		u.Nodes = ""
	}
	for _, gap := range []struct{ reason, unchecked string }{
		{u.Pods, "the loss of a node or a zone was not checked, and budgets were matched against pod templates"},
		{u.Nodes, "the loss of a zone was not checked"},
		{u.Budgets, "disruption budgets were not checked"},
		{u.ExportedBudgets,
			"it is not known whether those StatefulSets have one; export statefulsets,poddisruptionbudgets, or leave out -f"},
		{u.Guards, "a guard was noticed only by its own budget, and a finding about rollouts or a loose budget may not hold"},
	} {
		if gap.reason != "" {
			notes = append(notes, gap.reason+", so "+gap.unchecked)
		}
	}
	return notes
}
