package simulation

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// call lets the cluster move on before a request arrives, and may then lose the
// request, lose its answer, or kill the controller.
func (w *world) call(handle func() error) error {
	if w.killed {
		return context.Canceled
	}
	w.hearAnswers()
	for !w.calm && w.chance(30) {
		w.step(w.cluster(), nil)
	}
	w.calls++
	lost := apierrors.NewTimeoutError("injected", 0)
	if !w.calm && w.chance(w.failRate) {
		w.note("a request is lost")
		return lost
	}
	before := w.version
	err := handle()
	w.each((*workload).account)
	switch {
	case w.calm || w.version == before:
	case w.chance(w.killRate):
		w.note("the controller is killed")
		w.killed = true
	case w.chance(w.failRate):
		w.note("its answer is lost")
		return lost
	}
	return err
}

// refuse is an admission policy, or a webhook that is down.
func (w *world) refuse(action clienttesting.Action) error {
	if w.refused != (write{
		action.GetVerb(), strings.Replace(action.GetResource().Resource, "quorumguards", "quorumsets", 1),
	}) {
		return nil
	}
	w.note("a write is refused", w.refused.verb, w.refused.resource)
	patch, is := action.(clienttesting.PatchActionImpl)
	if is && w.refused.resource == "pods" && w.pods.items[patch.Name] != nil {
		w.ownerOf(patch.Name).unpatchable[w.pods.items[patch.Name].UID] = true
	}
	return w.refusal
}

func (w *world) serve(action clienttesting.Action) (handled bool, answer runtime.Object, err error) {
	if w.syncing.guarded() {
		w.syncing.checkGuardsWrite(action)
	}
	err = w.call(func() (err error) {
		if err = w.refuse(action); err == nil {
			answer, err = w.route(action)
		}
		return err
	})
	if err != nil {
		return true, nil, err
	}
	return true, answer, nil
}

// terse shortens a roster for the trace, which is all that the model reads it for.
var terse = strings.NewReplacer(`"domain":`, "", `"revision":"db-`, "", `"phase":`, "", `"format":2,`, "", `"`, "")

func (w *world) route(action clienttesting.Action) (runtime.Object, error) {
	resource := action.GetResource().GroupResource()
	switch resource.Resource {
	case "pods":
		return w.servePods(action)
	case "poddisruptionbudgets":
		return serveTable(w.budgets, action, w.admitBudget)
	case "persistentvolumeclaims":
		if action, deletes := action.(clienttesting.DeleteActionImpl); deletes {
			claim, err := doomed(w.claims, action)
			if err == nil {
				w.ownerOf(claim.Name).checkClaimDeletion(claim)
				w.deleteClaim(claim, "the controller deletes a claim")
			}
			return nil, err
		}
		return serveTable(w.claims, action, w.checkClaimOwners)
	case "quorumsets":
		if patch, is := action.(clienttesting.PatchActionImpl); is {
			next := *w.sets.items[patch.Name]
			next.Status = v1alpha1.QuorumSetStatus{}
			return patchStatus(w.sets, patch, &next, &next.Status, &next.Status)
		}
		return serveTable(w.sets, action, nil)
	case "quorumguards":
		if patch, is := action.(clienttesting.PatchActionImpl); is {
			next := *w.guards.items[patch.Name]
			next.Status = v1alpha1.QuorumGuardStatus{}
			old := w.guards.items[patch.Name]
			stored, err := patchStatus(w.guards, patch, &next, &next.Status, &next.Status.QuorumSetStatus)
			w.syncing.checkHold(old, w.guards.items[patch.Name])
			return stored, err
		}
		return serveTable(w.guards, action, nil)
	case "configmaps":
		return serveTable(w.rosters, action, func(_, next *corev1.ConfigMap) {
			if w.tracing {
				w.note("roster", next.Name, terse.Replace(next.Data["roster.json"]))
			}
		})
	case "secrets":
		if get, is := action.(clienttesting.GetActionImpl); is && get.Name == w.syncing.secretName() &&
			!w.syncing.secretGone {
			return &corev1.Secret{}, nil
		}
	case "controllerrevisions":
		if get, is := action.(clienttesting.GetActionImpl); is && w.syncing.guarded() {
			return w.templates[get.Name].DeepCopy(), nil
		}
		return serveTable(w.revisions, action, nil)
	case "services":
		return serveTable(w.services, action, nil)
	}
	return nil, apierrors.NewNotFound(resource, "anything")
}

func (w *world) servePods(action clienttesting.Action) (runtime.Object, error) {
	switch action := action.(type) {
	case clienttesting.ListActionImpl:
		list := &corev1.PodList{}
		for _, pod := range w.pods.all {
			if action.ListRestrictions.Labels.Matches(labels.Set(pod.Labels)) && action.ListRestrictions.Fields.Empty() {
				list.Items = append(list.Items, *pod.DeepCopy())
			}
		}
		return list, nil
	case clienttesting.CreateActionImpl:
		if pod, _ := action.Object.(*corev1.Pod); variable(&pod.Spec, edited) == refusedValue {
			return nil, apierrors.NewBadRequest("the template is refused")
		}
	case clienttesting.DeleteActionImpl:
		pod, err := doomed(w.pods, action)
		if err == nil {
			w.checkOwnRequest(pod, false)
			w.ownerOf(pod.Name).checkDeletion(pod, action.DeleteOptions)
			w.terminate(pod, "the controller deletes")
		}
		return nil, err
	}
	return serveTable(w.pods, action, w.admitPod)
}

func (w *world) admitPod(old, next *corev1.Pod) {
	if old == nil {
		next.Status.Phase = corev1.PodPending
		w.note("the controller creates", next.Name, describe(&next.Spec))
		return
	}
	if s := w.ownerOf(old.Name); s.guarded() && hashOf(old) != hashOf(next) {
		w.note("the guard labels", next.Name, hashOf(next))
		s.checkHash(next)
	}
	if held := next.Labels[v1alpha1.LabelHeld]; held != old.Labels[v1alpha1.LabelHeld] {
		w.note("the held label changes", next.Name, held)
	}
	w.ownerOf(old.Name).noteResize(old, next)
	newSpec := !equality.Semantic.DeepEqual(old.Spec, next.Spec)
	if newSpec {
		next.Generation++
	}
	if newSpec || old.Labels[editedLabel] != next.Labels[editedLabel] {
		w.note("the controller patches", next.Name, describe(&next.Spec), next.Labels[editedLabel],
			next.Annotations[v1alpha1.AnnotationInPlace])
		w.ownerOf(old.Name).checkPatch(old, next)
		p := w.processOf(next.Name)
		p.patched = true
		p.unreported = p.unreported || newSpec
	}
}

func (w *world) admitBudget(old, next *policyv1.PodDisruptionBudget) {
	if next == nil {
		w.note("the budget is withdrawn", old.Name)
		return
	}
	if old != nil && len(next.Status.DisruptedPods) < len(old.Status.DisruptedPods) {
		w.note("an inherited eviction is dropped", next.Name)
	}
	if old != nil && !equality.Semantic.DeepEqual(old.Spec, next.Spec) {
		next.Generation++
		w.ownerOf(next.Name).fittedAt = w.pods.cached.version
	}
	if rest, removes := strings.CutPrefix(next.Annotations[v1alpha1.AnnotationClosedFor], "removing "); removes {
		s := w.ownerOf(next.Name)
		member, _, _ := strings.Cut(rest, " ")
		s.begunInWindow[member] = s.begunInWindow[member] || s.windowOpen()
	}
	if w.tracing {
		w.note("budget", next.Spec.MinAvailable.String(), metav1.FormatLabelSelector(next.Spec.Selector),
			string(*next.Spec.UnhealthyPodEvictionPolicy), next.Annotations[v1alpha1.AnnotationClosedFor])
	}
}

func (w *world) serveEviction(_ context.Context, wanted *corev1.Pod) error {
	w.ownerOf(wanted.Name).checkEvictionAsked(wanted)
	return w.call(func() error {
		pod := w.pods.items[wanted.Name]
		switch {
		case w.refused == write{"create", "evictions"}:
			return w.refusal
		case pod == nil:
			return apierrors.NewNotFound(corev1.Resource("pods"), wanted.Name)
		case pod.UID != wanted.UID:
			return apierrors.NewConflict(corev1.Resource("pods"), wanted.Name, errModified)
		case w.mayEvict(pod) == refusal:
			return apierrors.NewTooManyRequests("the budget allows no disruption", 0)
		default:
			w.checkOwnRequest(pod, true)
			w.ownerOf(pod.Name).checkStop(pod, false)
			w.spend(pod)
			w.terminate(pod, "the controller evicts")
			return nil
		}
	})
}
