package simulation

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
)

// evictionMemory is how long a budget counts an eviction whose pod is still there.
const evictionMemory = 2 * time.Minute

// disruption is the Eviction API, and the controller that keeps a budget's status.
type disruption struct {
	podView *view[*corev1.Pod]
	counts  map[string]count
	// selectors holds that of each version of a budget, since parsing is costly.
	selectors map[*policyv1.PodDisruptionBudget]labels.Selector
	// granted holds the pods whose eviction has spent the budget, and has yet to delete them.
	granted map[types.UID]bool
	// deletedAt is forgotten at the next eviction of that name, and stoppedAt never.
	deletedAt, stoppedAt map[string]int
}

// count is how a budget's status was last worked out.
type count struct {
	// pods and budget are the versions that it was counted from.
	pods, budget int
	ready        []string
}

func (w *world) budgetsOf(pod *corev1.Pod) []*policyv1.PodDisruptionBudget {
	return slices.DeleteFunc(slices.Clone(w.budgets.all), func(budget *policyv1.PodDisruptionBudget) bool {
		return !w.selects(budget, pod)
	})
}

func (w *world) selects(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	if w.ownerOf(budget.Name) != w.ownerOf(pod.Name) {
		return false
	}
	selector, parsed := w.selectors[budget]
	if !parsed {
		selector, _ = metav1.LabelSelectorAsSelector(budget.Spec.Selector) // One that is not valid selects nothing.
		w.selectors[budget] = selector
	}
	return selector != nil && selector.Matches(labels.Set(pod.Labels))
}

func (w *world) disruptionCache() []move {
	if !w.podView.behind() {
		return nil
	}
	return []move{func() {
		for more := true; more; more = w.podView.behind() && w.chance(70) {
			w.podView.advance()
		}
	}}
}

func (w *world) disruptionController() []move {
	var moves []move
	for _, budget := range w.budgets.all {
		last := w.counts[budget.Name]
		due := last.pods != w.podView.version || last.budget != versionOf(budget)
		for name, at := range budget.Status.DisruptedPods {
			due = due || w.forgets(name, at)
		}
		if due {
			moves = append(moves, func() { w.count(budget) })
		}
	}
	return moves
}

// forgets reports whether an eviction no longer needs to be counted apart. Like
// Kubernetes, it takes a new pod of the same name for the evicted one.
func (w *world) forgets(name string, at metav1.Time) bool {
	pod := w.podView.items[name]
	seen := w.deletedAt[name] > 0 && w.podView.version >= w.deletedAt[name]
	return seen && (pod == nil || pod.DeletionTimestamp != nil || w.now().After(at.Add(evictionMemory)))
}

func (w *world) count(budget *policyv1.PodDisruptionBudget) {
	status := policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: budget.Generation, DesiredHealthy: budget.Spec.MinAvailable.IntVal,
		DisruptedPods: maps.Clone(budget.Status.DisruptedPods),
	}
	maps.DeleteFunc(status.DisruptedPods, w.forgets)
	var counted []string
	for name, pod := range w.podView.items {
		if !w.selects(budget, pod) {
			continue
		}
		status.ExpectedPods++
		if _, evicted := status.DisruptedPods[name]; ready(pod) && !evicted {
			counted = append(counted, name)
		}
	}
	slices.Sort(counted)
	status.CurrentHealthy = int32(len(counted))
	status.DisruptionsAllowed = max(0, status.CurrentHealthy-status.DesiredHealthy)
	old := budget.Status
	// The number of pods says something only of someone else's budget, so the model spares the others a write for it.
	resized := old.ExpectedPods != status.ExpectedPods && budget == w.ownerOf(budget.Name).foreignBudget()
	if resized || old.ObservedGeneration != status.ObservedGeneration || old.CurrentHealthy != status.CurrentHealthy ||
		old.DisruptionsAllowed != status.DisruptionsAllowed || len(old.DisruptedPods) != len(status.DisruptedPods) {
		budget = w.budgets.edit(budget.Name, func(b *policyv1.PodDisruptionBudget) { b.Status = status })
		w.note("Kubernetes counts",
			fmt.Sprint(counted, " as of v", w.podView.version, ", and allows ", status.DisruptionsAllowed))
	}
	w.counts[budget.Name] = count{w.podView.version, versionOf(budget), counted}
}

type answer int

const (
	refusal answer = iota
	free
	atACost
)

func (w *world) mayEvict(pod *corev1.Pod) answer {
	budgets := w.budgetsOf(pod)
	if len(budgets) == 0 || pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodPending {
		return free
	}
	budget, status := budgets[0], budgets[0].Status
	switch {
	case len(budgets) > 1:
		return refusal
	case !ready(pod) && *budget.Spec.UnhealthyPodEvictionPolicy == policyv1.AlwaysAllow:
		return free
	case !ready(pod) && status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0:
		return free
	case status.ObservedGeneration < budget.Generation || status.DisruptionsAllowed == 0:
		return refusal
	}
	return atACost
}

func (w *world) spend(pod *corev1.Pod) {
	if w.mayEvict(pod) != atACost {
		return
	}
	w.deletedAt[pod.Name] = 0
	w.budgets.edit(w.budgetsOf(pod)[0].Name, func(budget *policyv1.PodDisruptionBudget) {
		budget.Status.DisruptionsAllowed--
		if budget.Status.DisruptedPods == nil {
			budget.Status.DisruptedPods = map[string]metav1.Time{}
		}
		budget.Status.DisruptedPods[pod.Name] = metav1.NewTime(w.now()).Rfc3339Copy()
	})
}

// drains evict what they can from cordoned nodes, and in a greedy spell from any.
func (w *world) drains() []move {
	if w.calm {
		return nil
	}
	var moves []move
	for _, pod := range w.pods.all {
		node := w.nodes.items[pod.Spec.NodeName]
		wanted := node != nil && (node.Spec.Unschedulable || (w.greed > 0 && w.processOf(pod.Name).reportedUp))
		if !wanted || !live(pod) || w.granted[pod.UID] {
			continue
		}
		// The webhook is asked before any budget, so it also hears of the evictions that a budget then refuses.
		if w.mayAsk(aDrain, pod) && (w.callsWebhook() || w.mayEvict(pod) != refusal) {
			moves = append(moves, func() {
				w.greed--
				w.submit(&request{by: aDrain, pod: pod})
			})
		}
	}
	return moves
}

// drain carries out an eviction that no budget refuses.
func (w *world) drain(pod *corev1.Pod, r *request) {
	s := w.ownerOf(pod.Name)
	if r.judged {
		s.noteJudged(pod, r)
	} else if !w.plain {
		s.checkDrain(pod)
	}
	if w.mayEvict(pod) == free {
		w.evict(pod)
		return
	}
	w.note("a drain is granted", pod.Name)
	w.spend(pod)
	w.granted[pod.UID] = true
}

// evictions finishes those that have been granted.
func (w *world) evictions() []move {
	var moves []move
	for _, pod := range w.pods.all {
		if w.granted[pod.UID] {
			moves = append(moves, func() { w.evict(pod) })
		}
	}
	return moves
}

func (w *world) evict(pod *corev1.Pod) {
	s := w.ownerOf(pod.Name)
	judged := s.judgedPods[pod.UID]
	if !judged {
		s.unjudgedAt[pod.Name] = w.version
	}
	// Left to itself, someone else's budget grants the same evictions with and without Quorate.
	if judged || !s.underForeign(pod) {
		s.cause = "a drain evicts " + pod.Name
		s.causeJudged = judged
		if s.grantedBlindly[pod.UID] {
			s.luck = UnseenCrash
		}
	}
	w.terminate(pod, "a drain evicts")
}

func (w *world) terminate(pod *corev1.Pod, how string) {
	if pod.DeletionTimestamp != nil {
		return
	}
	w.note(how, pod.Name)
	if s := w.ownerOf(pod.Name); s.storage == inEmptyDir && s.holdsData(pod) {
		s.loseData(pod.Name,
			s.cause != "" && !s.unguarded && !s.unseenData(pod) && !s.mayLeave(pod.Name) && !s.scaledAway[pod.UID])
	}
	delete(w.granted, pod.UID)
	delete(w.processes, pod.UID)
	if pod.Spec.NodeName == "" {
		w.pods.remove(pod.Name)
	} else {
		w.pods.edit(pod.Name, func(pod *corev1.Pod) {
			pod.DeletionTimestamp = new(metav1.NewTime(w.now().Add(30 * time.Second)).Rfc3339Copy())
		})
	}
	w.deletedAt[pod.Name] = w.version
	w.stoppedAt[pod.Name] = w.version
}
