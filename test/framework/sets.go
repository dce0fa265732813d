package framework

import (
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

// Create creates a set, after the given edits.
func (e *Env) Create(set *v1alpha1.QuorumSet, edits ...given.Edit) {
	e.T.Helper()
	for _, edit := range edits {
		edit(set)
	}
	_, err := e.Sets.Create(e.T.Context(), set, metav1.CreateOptions{})
	e.Must(err)
}

// Get reads a set, or else the guard of that name as a set.
func (e *Env) Get(name string) *v1alpha1.QuorumSet {
	e.T.Helper()
	set, err := e.Sets.Get(e.T.Context(), name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		set, err = e.guardAsSet(name)
	}
	e.Must(err)
	return set
}

// TryEdit changes a set in one write.
func (e *Env) TryEdit(name string, edits ...given.Edit) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		set := e.Get(name)
		for _, edit := range edits {
			edit(set)
		}
		_, err := e.Sets.Update(e.T.Context(), set, metav1.UpdateOptions{})
		return err
	})
}

// Edit is TryEdit for a change that must be accepted.
func (e *Env) Edit(name string, edits ...given.Edit) {
	e.T.Helper()
	e.Must(e.TryEdit(name, edits...))
}

// Await waits until a status of the current generation passes the check.
func (e *Env) Await(name, what string, check func(*v1alpha1.QuorumSetStatus) bool) *v1alpha1.QuorumSet {
	e.T.Helper()
	var set *v1alpha1.QuorumSet
	e.Eventually(name+" "+what, func() error {
		set = e.Get(name)
		return Unless(set.Status.ObservedGeneration == set.Generation && check(&set.Status), "its status is %+v", set.Status)
	})
	return set
}

// Settled waits until a set is Ready, and its pods bear that out. After a change
// that leaves the generation alone, status may still be from before it.
func (e *Env) Settled(name string) *v1alpha1.QuorumSet {
	e.T.Helper()
	return e.Await(name, "has settled", func(status *v1alpha1.QuorumSetStatus) bool {
		return meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) &&
			!slices.ContainsFunc(status.Members, func(m v1alpha1.MemberStatus) bool {
				pod, err := e.Kube.CoreV1().Pods(e.Namespace).Get(e.T.Context(), m.Name, metav1.GetOptions{})
				return err != nil || !Up(pod)
			})
	})
}

// AwaitReason waits until a condition has a reason, and returns its message.
func (e *Env) AwaitReason(name, condition string, reason v1alpha1.Reason) string {
	e.T.Helper()
	set := e.Await(name, "has "+condition+" "+string(reason), func(status *v1alpha1.QuorumSetStatus) bool {
		found := meta.FindStatusCondition(status.Conditions, condition)
		return found != nil && found.Reason == string(reason)
	})
	return meta.FindStatusCondition(set.Status.Conditions, condition).Message
}

// AwaitBudget waits until Kubernetes has taken up a set's budget, and allows
// the given number of evictions under it.
func (e *Env) AwaitBudget(name string, allowed int32) {
	e.T.Helper()
	e.Eventually("the budget of "+name+" is as expected", func() error {
		budgets := e.Kube.PolicyV1().PodDisruptionBudgets(e.Namespace)
		budget, err := budgets.Get(e.T.Context(), name+"-quorate", metav1.GetOptions{})
		if err != nil {
			return err
		}
		return Unless(budget.Status.ObservedGeneration == budget.Generation && budget.Status.DisruptionsAllowed == allowed,
			"it allows %d, want %d: %v", budget.Status.DisruptionsAllowed, allowed, budget)
	})
}

// Example reads a set from manifests/examples.
func (e *Env) Example(file, name string) *v1alpha1.QuorumSet {
	e.T.Helper()
	for document := range strings.SplitSeq(e.Read("manifests", "examples", file), "\n---\n") {
		set := &v1alpha1.QuorumSet{}
		if yaml.Unmarshal([]byte(document), set) == nil && set.Kind == v1alpha1.QuorumSetKind.Kind && set.Name == name {
			return set
		}
	}
	e.T.Fatalf("%s has no set %s", file, name)
	return nil
}

// AwaitMarked waits until a set's roster has recorded a mark for removal.
func (e *Env) AwaitMarked(name string) {
	e.T.Helper()
	e.Eventually("the mark is recorded", func() error {
		roster := e.Kubectl("get", "configmap/"+name+"-quorate", "-o", "jsonpath={.data}")
		return Unless(strings.Contains(roster, "marked"), "the roster is %s", roster)
	})
}

// ExpectNewClaim does something, and waits until a member has a new claim and the set has settled.
func (e *Env) ExpectNewClaim(name, member string, do func()) {
	e.T.Helper()
	claims := e.Kube.CoreV1().PersistentVolumeClaims(e.Namespace)
	old, err := claims.Get(e.T.Context(), "data-"+member, metav1.GetOptions{})
	e.Must(err)
	do()
	e.Eventually(member+" has a new claim", func() error {
		claim, err := claims.Get(e.T.Context(), old.Name, metav1.GetOptions{})
		return Unless(err == nil && claim.UID != old.UID, "it has not; the set's status is %+v", e.Get(name).Status)
	})
	e.Settled(name)
}
