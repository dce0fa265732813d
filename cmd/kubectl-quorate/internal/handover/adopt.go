package handover

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/convert"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
)

// Adopt lists the steps that give a StatefulSet's pods to a QuorumSet. If one of that name exists it is used as it is.
func Adopt(ctx context.Context, n *live.Namespace, name, profile string) (*Procedure, error) {
	h, err := begin(ctx, n, name)
	switch {
	case err != nil:
		return nil, err
	case h.statefulSet == nil && h.set == nil:
		return nil, fmt.Errorf("there is no StatefulSet %s in namespace %s", name, n.Name)
	case h.statefulSet != nil && h.statefulSet.Annotations[v1alpha1.AnnotationReleasing] != "":
		return nil, fmt.Errorf("a release of %s is under way; finish it first, with kubectl quorate release %[1]s", name)
	case h.set != nil && h.set.DeletionTimestamp != nil:
		return nil, fmt.Errorf("QuorumSet %s is being deleted; wait until it is gone", name)
	case h.set != nil && profile != "" && cmp.Or(h.set.Spec.Profile, convert.NoProfile) != profile:
		return nil, fmt.Errorf("QuorumSet %s exists with the profile %q; leave out --profile, or edit the set",
			name, h.set.Spec.Profile)
	case h.statefulSet != nil && h.statefulSet.DeletionTimestamp == nil:
		if err := h.prepareAdoption(ctx, profile); err != nil {
			return nil, err
		}
	case h.set == nil:
		return nil, fmt.Errorf("StatefulSet %s is being deleted", name)
	default:
		keepFromHelm(h, h.Sets(), v1alpha1.QuorumSetKind.Kind)
	}
	othersErr := h.keepOthersFromHelm(ctx)
	followErr := h.followInHelm(ctx, v1alpha1.QuorumSetKind.Kind, h.converted)
	if err := errors.Join(othersErr, followErr); err != nil {
		return nil, err
	}
	h.add(h.awaitAdoption, "Wait for Quorate to take the pods")
	h.set.SetGroupVersionKind(v1alpha1.QuorumSetKind)
	h.Result = h.set
	return &h.Procedure, nil
}

func (h *handover) prepareAdoption(ctx context.Context, profile string) error {
	pods, err := h.settledPods(ctx)
	if err != nil {
		return err
	}
	if h.set == nil {
		if h.set, err = convert.QuorumSet(h.statefulSet, profile); err != nil {
			return err
		}
		h.set.Finalizers = nil
		if profile == "" && h.set.Spec.Profile != "" {
			h.note("The set gets the profile %s. For another, give --profile, or --profile %s",
				h.set.Spec.Profile, convert.NoProfile)
		}
		inheritApplied(&h.set.ObjectMeta, h.statefulSet, h.converted)
		// The set has the StatefulSet's tracking labels and is not in Git yet, so Argo CD would prune it.
		if render.Prunable(&h.set.ObjectMeta) {
			metav1.SetMetaDataAnnotation(&h.set.ObjectMeta, render.ArgoSyncOptions, "Prune=false")
		}
		h.add(h.createSet, "Create QuorumSet %s, which Quorate leaves alone while the StatefulSet exists", h.name)
	}
	if err := h.checkNoRestart(); err != nil {
		return err
	}
	h.add(h.awaitController, "Check that Quorate is running")
	if err := errors.Join(h.swapBudgets(ctx, pods), h.keepFromArgoCD(ctx, pods)); err != nil {
		return err
	}
	keepFromHelm(h, h.Sets(), v1alpha1.QuorumSetKind.Kind)
	h.add(h.orphanPods, "Delete StatefulSet %s, and keep its %d pods and their claims", h.name, len(pods))
	if release := h.statefulSet.Annotations[helmReleaseName]; release != "" {
		h.note("From now on, upgrade Helm release %s only through kubectl quorate convert. "+
			"That converts every StatefulSet, so adopt the chart's others first, or give it --only=%s", release, h.name)
	} else {
		h.note("Helm, Argo CD or Flux must stop applying the StatefulSet, or it comes back and Quorate leaves the pods alone")
	}
	return nil
}

// converted is what stored manifests would have been, had they gone through convert.
func (h *handover) converted(manifests string) (string, error) {
	return convert.Stored(manifests, h.name, h.set.Spec.Profile)
}

// settledPods lists the StatefulSet's pods, unless it is still changing them.
func (h *handover) settledPods(ctx context.Context) ([]*corev1.Pod, error) {
	from := h.statefulSet
	if owner := metav1.GetControllerOf(from); owner != nil {
		return nil, fmt.Errorf("StatefulSet %s belongs to %s %s, which would create it again; delete that with --cascade=orphan first",
			h.name, owner.Kind, owner.Name)
	}
	pods, err := h.podsOf(ctx, from.Spec.Selector)
	if err != nil {
		return nil, err
	}
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !h.isMember(pod) })
	for _, pod := range pods {
		if owner := metav1.GetControllerOf(pod); owner != nil && owner.UID != from.UID {
			return nil, fmt.Errorf("pod %s belongs to %s %s already; delete the StatefulSet with --cascade=orphan, and run this again",
				pod.Name, owner.Kind, owner.Name)
		}
	}
	updated := slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || pod.Labels[appsv1.ControllerRevisionHashLabelKey] != from.Status.UpdateRevision
	})
	size := int(*from.Spec.Replicas)
	if from.Status.ObservedGeneration != from.Generation || len(updated) != size || len(pods) != size {
		return nil, fmt.Errorf("StatefulSet %s is in the middle of a rollout or of scaling, with %d of %d pods on its latest template; "+
			"let it finish, or revert it", h.name, len(updated), size)
	}
	return pods, nil
}

// checkNoRestart previews what the controller does once it has the pods.
func (h *handover) checkNoRestart() error {
	if errs := validation.Validate(h.set); len(errs) > 0 {
		return fmt.Errorf("it would not be a valid QuorumSet: %w", errs.ToAggregate())
	}
	was := convert.Before(h.set, h.statefulSet)
	if errs := validation.ValidateIdentity(&was.Spec, &h.set.Spec); len(errs) > 0 {
		return fmt.Errorf("QuorumSet %s does not match the StatefulSet: %w", h.name, errs.ToAggregate())
	}
	cluster, err := setowner.Preview(was, h.set, nil)
	if err != nil {
		return err
	}
	p := cluster.Plan()
	for _, m := range p.Members {
		if p.Restarts(m) || p.Pending[m.Name] == v1alpha1.ActionRemove {
			return fmt.Errorf("QuorumSet %s differs from the StatefulSet, and would take %s down; "+
				"adopt it as it is, and change it afterwards", h.name, m.Name)
		}
	}
	h.Notes = append(h.Notes, setowner.Warnings(nil, h.set)...)
	return nil
}

func (h *handover) createSet(ctx context.Context) error {
	created, err := h.Sets().Create(ctx, h.set, metav1.CreateOptions{})
	if apierrors.IsNotFound(err) {
		return errors.New("the cluster has no QuorumSet resource; install Quorate first")
	} else if err == nil {
		h.set = created
	}
	return err
}

// awaitController keeps the pods from being left with nothing to recreate them.
func (h *handover) awaitController(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) (string, error) {
		set, err := h.Sets().Get(ctx, h.name, metav1.GetOptions{})
		if err != nil || awaitsStatefulSet(set) {
			return "", err
		}
		return "Quorate's controller to report on the set", nil
	})
}

func awaitsStatefulSet(set *v1alpha1.QuorumSet) bool {
	stalled := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionStalled)
	return stalled != nil && stalled.Reason == string(v1alpha1.ReasonStatefulSetExists)
}

func (h *handover) orphanPods(ctx context.Context) error {
	now, err := h.GetStatefulSet(ctx, h.name)
	if err != nil || now == nil {
		return err
	}
	if now.Generation != h.statefulSet.Generation {
		return errors.New("the StatefulSet has been changed meanwhile")
	}
	if err := inheritManagers(ctx, h.Sets(), v1alpha1.SchemeGroupVersion.String(), now); err != nil {
		return err
	}
	return h.statefulSets().Delete(ctx, h.name, orphaning(h.statefulSet))
}

func (h *handover) awaitAdoption(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) (string, error) {
		set, err := h.Sets().Get(ctx, h.name, metav1.GetOptions{})
		if err != nil || awaitsStatefulSet(set) || set.Status.UpdateRevision == "" {
			return "the StatefulSet to go, and Quorate to notice", err
		}
		pods, err := h.podsOf(ctx, set.Spec.Selector)
		for _, pod := range pods {
			if h.isMember(pod) && !metav1.IsControlledBy(pod, set) {
				return "Quorate to take pod " + pod.Name, nil
			}
		}
		return "", err
	})
}
