package preflight

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system/podconfig"
)

const claim podconfig.Kind = "claim"

var errTerminating = errors.New("it is being deleted")

// object is something that a pod cannot start without, and a dry run does not look for.
type object = podconfig.Ref

// needs holds the objects that a pod needs, in order, and the keys of each.
type needs struct {
	objects []object
	keys    map[object]sets.Set[string]
}

func references(ctx context.Context, kube kubernetes.Interface, trial member.Trial) (*member.Wait, error) {
	next := needsOf(&trial.Pod.Spec)
	old := needsOf(&trial.Old.Spec)
	for _, needed := range next.objects {
		if needed.Kind == claim && slices.Contains(trial.OwnClaims, needed.Name) {
			continue
		}
		keys, err := keysOf(ctx, kube, trial.Pod.Namespace, needed)
		oldKeys, inUse := old.keys[needed]
		missing := next.keys[needed].Difference(keys)
		switch {
		case apierrors.IsNotFound(err):
			return member.ForTemplate.Stall(v1alpha1.ReasonReferenceMissing,
				"%s %s does not exist; create it, or correct the template", needed.Kind, needed.Name), nil
		case errors.Is(err, errTerminating):
			return member.ForTemplate.Stall(v1alpha1.ReasonClaimTerminating,
				"claim %s is being deleted, and goes with the last pod that mounts it; save its data first", needed.Name), nil
		case apierrors.IsForbidden(err) && (trial.Proven || (inUse && oldKeys.IsSuperset(next.keys[needed]))):
			continue // That a member started with it is the best evidence left.
		case apierrors.IsForbidden(err):
			return member.StallOn(v1alpha1.ReasonCheckFailed,
				"Quorate may not read %s %s to see that it exists; grant that, or force one member to show that the template works",
				needed.Kind, needed.Name), err
		case err != nil:
			return nil, err
		case missing.Len() > 0:
			return member.ForTemplate.Stall(v1alpha1.ReasonReferenceMissing,
				"%s %s has no key %s; add it, or correct the template",
				needed.Kind, needed.Name, member.List(sets.List(missing))), nil
		}
	}
	return nil, nil
}

func keysOf(ctx context.Context, kube kubernetes.Interface, namespace string, o object) (sets.Set[string], error) {
	core := kube.CoreV1()
	switch o.Kind {
	case podconfig.ConfigMap:
		found, err := core.ConfigMaps(namespace).Get(ctx, o.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return sets.KeySet(found.Data).Union(sets.KeySet(found.BinaryData)), nil
	case podconfig.Secret:
		found, err := core.Secrets(namespace).Get(ctx, o.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		return sets.KeySet(found.Data), nil
	default:
		found, err := core.PersistentVolumeClaims(namespace).Get(ctx, o.Name, metav1.GetOptions{})
		if err == nil && found.DeletionTimestamp != nil {
			err = errTerminating
		}
		return nil, err
	}
}

func needsOf(spec *corev1.PodSpec) needs {
	n := needs{keys: map[object]sets.Set[string]{}}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		n.add(podconfig.InEnv(&container)...)
	}
	for _, volume := range spec.Volumes {
		n.add(podconfig.InVolume(&volume.VolumeSource)...)
		if volume.CSI != nil && volume.CSI.NodePublishSecretRef != nil {
			n.add(podconfig.Use{Ref: object{Kind: podconfig.Secret, Name: volume.CSI.NodePublishSecretRef.Name}})
		}
		if volume.PersistentVolumeClaim != nil {
			n.add(podconfig.Use{Ref: object{Kind: claim, Name: volume.PersistentVolumeClaim.ClaimName}})
		}
	}
	return n
}

func (n *needs) add(uses ...podconfig.Use) {
	for _, use := range uses {
		if use.Name == "" || use.Optional {
			continue
		}
		if n.keys[use.Ref] == nil {
			n.objects = append(n.objects, use.Ref)
			n.keys[use.Ref] = sets.New[string]()
		}
		for _, item := range use.Items {
			n.keys[use.Ref].Insert(item.Key)
		}
	}
}
