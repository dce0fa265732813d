package quorumset

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/reconcile"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

// mayInherit reports whether a new set may find pods that a StatefulSet has left.
// No cache holds them, and a StatefulSet makes a pod's claims before the pod.
func (s *setSync) mayInherit() bool {
	return s.Roster == nil && (len(s.Set.Spec.VolumeClaimTemplates) == 0 || len(s.namedClaims()) > 0)
}

// inherit gives the set's label to the pods that a StatefulSet of its name has left, after
// which they are adopted like any orphan. It returns writer.ErrStale if there were any.
func (s *setSync) inherit(ctx context.Context) error {
	selector := fmt.Sprintf("%s,%s,!%s",
		metav1.FormatLabelSelector(s.Set.Spec.Selector), appsv1.ControllerRevisionHashLabelKey, v1alpha1.LabelSet)
	list, err := s.Kube.CoreV1().Pods(s.Set.Namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return fmt.Errorf("looking for a StatefulSet's pods: %w", err)
	}
	pods := slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		prefix, _, ok := v1alpha1.SplitOrdinal(pod.Name)
		return !ok || prefix != s.Set.Name
	})
	revisions := map[string]string{}
	for i := range pods {
		pod, hash := &pods[i], pods[i].Labels[appsv1.ControllerRevisionHashLabelKey]
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			// The set must not start without it, and may yet get it.
			return reconcile.Retrying(member.WaitFor(v1alpha1.ReasonNameTaken,
				"pod %s still belongs to %s %s", pod.Name, owner.Kind, owner.Name))
		}
		if revisions[hash] == "" {
			if revisions[hash], err = s.inheritRevision(ctx, hash); err != nil {
				return err
			}
		}
		err := s.PodWriter.Update(ctx, pod, func(pod *corev1.Pod) {
			pod.Labels[v1alpha1.LabelSet] = s.Set.Name
			pod.Labels[v1alpha1.LabelRevision] = revisions[hash]
		})
		if err != nil {
			return err
		}
	}
	if len(pods) > 0 {
		return writer.ErrStale
	}
	return nil
}

// inheritRevision stores what a StatefulSet's revision amounts to,
// so that its pods get only the changes that the set's own template has.
func (s *setSync) inheritRevision(ctx context.Context, name string) (string, error) {
	old, err := s.Kube.AppsV1().ControllerRevisions(s.Set.Namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		old = &appsv1.ControllerRevision{}
	} else if err != nil {
		return "", fmt.Errorf("reading ControllerRevision %s: %w", name, err)
	}
	template := &s.Set.Spec.Template
	if read := revision.OfStatefulSet(old); read != nil {
		template = &read.Template
	} else {
		s.Event(ctx, corev1.EventTypeWarning, v1alpha1.ReasonAdopted,
			"ControllerRevision "+name+" is lost, so its pods are taken to run the set's template; restart them if they do not")
	}
	rev, _, err := revision.For(s.Set.Name, revision.InputsOf(revision.Inherited(s.Set, template)), s.storedRevisions())
	if err != nil {
		return "", err
	}
	object, err := rev.Object(s.Set, 1)
	if err != nil {
		return "", err
	}
	return rev.Name, writer.IgnoreAlreadyExists(s.revisionWriter.Create(ctx, object))
}
