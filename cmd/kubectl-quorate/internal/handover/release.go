package handover

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Release lists the steps that give a QuorumSet's pods to a StatefulSet. It needs no running controller.
func Release(ctx context.Context, n *live.Namespace, name string) (*Procedure, error) {
	h, err := begin(ctx, n, name)
	begun := err == nil && h.statefulSet != nil && h.statefulSet.Annotations[v1alpha1.AnnotationReleasing] != ""
	switch {
	case err != nil:
		return nil, err
	case !begun && h.set == nil:
		return nil, fmt.Errorf("there is no QuorumSet %s in namespace %s", name, n.Name)
	case !begun && h.statefulSet != nil:
		return nil, fmt.Errorf("StatefulSet %s exists already; "+
			"if it has the pods, delete the QuorumSet, and if not, the StatefulSet, each with --cascade=orphan", name)
	case h.set != nil && h.set.DeletionTimestamp == nil:
		if err := h.prepareRelease(ctx); err != nil {
			return nil, err
		}
	case !begun:
		return nil, fmt.Errorf("QuorumSet %s is being deleted", name)
	}
	if err := h.followInHelm(ctx, convert.StatefulSetKind.Kind, h.convertedBack); err != nil {
		return nil, err
	}
	h.add(h.relabelPods, "Mark the pods as being on the StatefulSet's template, once it has them")
	h.add(h.deleteRecords, "Delete the set's roster and revisions")
	h.add(h.restoreStrategy, "Give the StatefulSet its update strategy")
	h.statefulSet.SetGroupVersionKind(convert.StatefulSetKind)
	h.Result = h.statefulSet
	return &h.Procedure, nil
}

func (h *handover) prepareRelease(ctx context.Context) (err error) {
	if h.statefulSet == nil {
		if h.statefulSet, err = h.newStatefulSet(ctx); err != nil {
			return err
		}
		inheritApplied(&h.statefulSet.ObjectMeta, h.set, h.convertedBack)
		h.add(h.createStatefulSet, "Create StatefulSet %s under OnDelete, after which Quorate leaves the pods alone", h.name)
	}
	if err := h.handOverService(ctx); err != nil {
		return err
	}
	h.add(h.leaveBudget, "Leave PodDisruptionBudget %s, if there is one, as a plain budget with maxUnavailable %d",
		h.set.BudgetName(), h.spare())
	keepFromHelm(h, h.statefulSets(), convert.StatefulSetKind.Kind)
	if release, _ := h.helmRelease(); release != "" {
		h.note("From now on, upgrade Helm release %s without converting %s", release, h.name)
	}
	h.add(h.orphanMembers, "Delete QuorumSet %s, and keep its pods and claims", h.name)
	h.note("If your own manifests bring a budget, delete %s once that is in force: a pod under two cannot be evicted",
		h.set.BudgetName())
	if v1alpha1.Asked(&h.set.ObjectMeta, v1alpha1.AnnotationSuspended) {
		h.note("The set is suspended, so it has no budget to leave to the StatefulSet")
	}
	h.note("Members stay with their volumes, but a StatefulSet places new ones by its template alone")
	if profiles.Defaulted(h.set).Spec.Driven() {
		h.note("Nothing keeps the system's member list or the label %s any more", v1alpha1.LabelRole)
	}
	if len(h.set.Spec.Tasks) > 0 {
		h.note("The tasks stay as plain CronJobs; one that is suspended now stays so")
	}
	return nil
}

func (h *handover) convertedBack(manifests string) (string, error) {
	return convert.StoredBack(manifests, h.name)
}

// newStatefulSet is the StatefulSet for the members, unless the set is still changing them.
func (h *handover) newStatefulSet(ctx context.Context) (*appsv1.StatefulSet, error) {
	if errs := validation.Validate(h.set); len(errs) > 0 {
		return nil, fmt.Errorf("mend the spec first: %w", errs.ToAggregate())
	}
	facts, err := h.SetFacts(ctx, h.set)
	if err != nil {
		return nil, err
	}
	const wayOut = "let that finish, or revert it"
	members := member.Take(facts).Members
	if len(members) != h.set.Spec.Size() {
		return nil, fmt.Errorf("%s is scaling from %d to %d members; %s", h.name, len(members), h.set.Spec.Size(), wayOut)
	}
	for _, m := range members {
		if m.Phase != phase.Full || m.Revision != facts.Update.Name || m.InPlace.Pending() {
			return nil, fmt.Errorf("%s is in the middle of a change that %s has yet to finish; %s", h.name, m.Name, wayOut)
		}
	}
	made, err := convert.StatefulSet(facts)
	if err != nil {
		return nil, err
	}
	if stated := h.set.Spec.PodManagementPolicy; stated != "" && stated != made.Spec.PodManagementPolicy {
		// The field cannot be changed, so a chart that states the other value could never be upgraded.
		if release, _ := h.helmRelease(); release != "" {
			made.Spec.PodManagementPolicy = stated
		} else {
			h.note("The StatefulSet gets podManagementPolicy %s, so that its members can start together. "+
				"That cannot be changed, so state the same in your manifests", made.Spec.PodManagementPolicy)
		}
	}
	return made, nil
}

// createStatefulSet uses OnDelete because the pods do not have its revision's hash yet.
func (h *handover) createStatefulSet(ctx context.Context) error {
	wanted := h.statefulSet.DeepCopy()
	strategy, err := json.Marshal(wanted.Spec.UpdateStrategy)
	if err != nil {
		return err
	}
	wanted.Annotations[v1alpha1.AnnotationReleasing] = string(strategy)
	wanted.Spec.UpdateStrategy = appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType}
	if now, err := h.GetSet(ctx, h.name); err != nil || now == nil || now.Generation != h.set.Generation {
		return errors.Join(errors.New("the set has been changed meanwhile"), err)
	}
	_, err = h.statefulSets().Create(ctx, wanted, metav1.CreateOptions{})
	return err
}

// handOverService makes a Service that Quorate created select the StatefulSet's pods.
func (h *handover) handOverService(ctx context.Context) error {
	name := h.set.Spec.ServiceName
	client := h.Kube.CoreV1().Services(h.Name)
	if name == "" {
		return nil
	}
	service, err := live.Optional(client.Get(ctx, name, metav1.GetOptions{}))
	if err != nil || service == nil || service.Spec.Selector[v1alpha1.LabelService] == "" {
		return err
	}
	ofOtherSets := fmt.Sprintf("%s=%s,%s!=%s", v1alpha1.LabelService, name, v1alpha1.LabelSet, h.name)
	others, err := h.Pods(ctx, metav1.ListOptions{LabelSelector: ofOtherSets})
	if err != nil {
		return err
	} else if len(others) > 0 {
		return fmt.Errorf("%s shares Service %s, which selects by a label of Quorate's; give that a selector of your own first",
			others[0].Labels[v1alpha1.LabelSet], name)
	}
	selector := h.set.Spec.Selector.MatchLabels
	if len(selector) == 0 {
		selector = h.set.Spec.Template.Labels
	}
	h.add(func(ctx context.Context) error {
		return live.Amend(ctx, client, name, func(service *corev1.Service) {
			disown(service)
			service.Spec.Selector = selector
		})
	}, "Have Service %s select the pods by their own labels", name)
	return nil
}

func (h *handover) orphanMembers(ctx context.Context) error {
	if err := inheritManagers(ctx, h.statefulSets(), appsv1.SchemeGroupVersion.String(), h.set); err != nil {
		return err
	}
	return writer.IgnoreNotFound(h.Sets().Delete(ctx, h.name, orphaning(h.set)))
}

func (h *handover) relabelPods(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) (string, error) {
		if set, err := h.GetSet(ctx, h.name); err != nil || set != nil {
			return "the garbage collector to finish with the QuorumSet", err
		}
		owner, err := h.statefulSets().Get(ctx, h.name, metav1.GetOptions{})
		if err != nil || owner.Status.ObservedGeneration != owner.Generation {
			return "the StatefulSet to report its revision", err
		}
		pods, err := h.Pods(ctx, live.Of(h.name))
		for _, pod := range pods {
			if !h.isMember(pod) {
				continue
			}
			if !metav1.IsControlledBy(pod, owner) {
				return "the StatefulSet to take pod " + pod.Name, nil
			}
			failure := live.Amend(ctx, h.Kube.CoreV1().Pods(h.Name), pod.Name, func(pod *corev1.Pod) {
				for _, keys := range []map[string]string{pod.Labels, pod.Annotations} {
					maps.DeleteFunc(keys, func(key, _ string) bool { return convert.IsOwnKey(key) })
				}
				pod.Labels[appsv1.ControllerRevisionHashLabelKey] = owner.Status.UpdateRevision
			})
			err = errors.Join(err, writer.IgnoreNotFound(failure))
		}
		return "", err
	})
}

func (h *handover) deleteRecords(ctx context.Context) error {
	return errors.Join(
		h.Kube.CoreV1().ConfigMaps(h.Name).DeleteCollection(ctx, metav1.DeleteOptions{}, live.Of(h.name)),
		h.Kube.AppsV1().ControllerRevisions(h.Name).DeleteCollection(ctx, metav1.DeleteOptions{}, live.Of(h.name)))
}

// restoreStrategy first waits for the StatefulSet's own count.
// Its cache may still show a pod's old hash, and it would roll that pod.
func (h *handover) restoreStrategy(ctx context.Context) error {
	client := h.statefulSets()
	var strategy appsv1.StatefulSetUpdateStrategy
	err := await(ctx, func(ctx context.Context) (string, error) {
		owner, err := client.Get(ctx, h.name, metav1.GetOptions{})
		if err != nil || owner.Status.Replicas < *owner.Spec.Replicas ||
			owner.Status.UpdatedReplicas < owner.Status.Replicas {
			return "the StatefulSet to count every pod as updated", err
		}
		return "", json.Unmarshal([]byte(owner.Annotations[v1alpha1.AnnotationReleasing]), &strategy)
	})
	if err != nil {
		return err
	}
	err = live.Amend(ctx, client, h.name, func(owner *appsv1.StatefulSet) {
		owner.Spec.UpdateStrategy = strategy
		delete(owner.Annotations, v1alpha1.AnnotationReleasing)
	})
	if err != nil {
		return err
	}
	// That has made this program the strategy's manager.
	return inheritManagers(ctx, client, appsv1.SchemeGroupVersion.String(), h.statefulSet)
}
