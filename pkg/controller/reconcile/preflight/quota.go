package preflight

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	resourcehelper "k8s.io/component-helpers/resource"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/rotation"
)

// exceeded is the only thing that tells a full quota from other refusals.
const exceeded = "exceeded quota: "

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), exceeded)
}

// netOfOldPod judges a refusal by a quota, which counted the old pod as well as
// the new. Quota is the last admission step, so the pod passed all the others.
func netOfOldPod(
	ctx context.Context, kube kubernetes.Interface, trial member.Trial, refusal error,
) (*member.Wait, error) {
	if !trial.Replaces {
		return member.ForTemplate.Stall(v1alpha1.ReasonQuotaExceeded, "%v; raise the quota, or ask for less", refusal), nil
	}
	return exchange{namespace: trial.Pod.Namespace, what: "pod", next: usage(trial.Pod), old: usage(trial.Old)}.judge(ctx,
		kube, refusal)
}

// netOfOldClaims is netOfOldPod for claims, which a replaced member gives up first.
func netOfOldClaims(
	ctx context.Context, kube kubernetes.Interface, trial member.Trial, refusal error,
) (*member.Wait, error) {
	e := exchange{namespace: trial.Pod.Namespace, what: "claims", next: corev1.ResourceList{}, old: corev1.ResourceList{}}
	for _, claim := range trial.NewClaims {
		old, err := kube.CoreV1().PersistentVolumeClaims(e.namespace).Get(ctx, claim.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			addUsage(e.next, claim)
			continue
		} else if err != nil {
			return nil, err
		}
		// A claim that names no class gets the default one, as the old claim did.
		next := claim.DeepCopy()
		next.Spec.StorageClassName = cmp.Or(next.Spec.StorageClassName, old.Spec.StorageClassName)
		addUsage(e.next, next)
		addUsage(e.old, old)
	}
	return e.judge(ctx, kube, refusal)
}

// exchange is what quotas gain and lose when one object takes another's place.
type exchange struct {
	namespace, what string
	next, old       corev1.ResourceList
}

func (e exchange) judge(ctx context.Context, kube kubernetes.Interface, refusal error) (*member.Wait, error) {
	quotas, err := kube.CoreV1().ResourceQuotas(e.namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, quota := range quotas.Items {
		scoped := len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil
		if scoped && !strings.Contains(refusal.Error(), exceeded+quota.Name+",") {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(e.next)) {
			needed := quota.Status.Used[name]
			needed.Add(e.next[name])
			needed.Sub(e.old[name])
			if hard, limited := quota.Status.Hard[name]; limited && needed.Cmp(hard) > 0 {
				return member.ForTemplate.Stall(v1alpha1.ReasonQuotaExceeded,
					"even with its old %s gone, ResourceQuota %s would need %s of %s and allows %s; raise the quota, or ask for less",
					e.what, quota.Name, &needed, name, &hard), nil
			}
		}
	}
	return nil, nil
}

// usage is what a pod counts for, under the names that quotas use. CPU and
// memory are always listed, since a LimitRange may give the pod some.
func usage(pod *corev1.Pod) corev1.ResourceList {
	pod = rotation.Normalised(pod)
	one := resource.MustParse("1")
	used := corev1.ResourceList{corev1.ResourcePods: one, "count/pods": one}
	requests := placement.Requests(pod)
	limits := resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range append(slices.Collect(maps.Keys(requests)), corev1.ResourceCPU, corev1.ResourceMemory) {
		used[name] = requests[name]
		used["requests."+name] = requests[name]
		used["limits."+name] = limits[name]
	}
	return used
}

// addUsage adds what a claim counts for.
func addUsage(used corev1.ResourceList, claim *corev1.PersistentVolumeClaim) {
	add := func(name corev1.ResourceName, amount resource.Quantity) {
		amount.Add(used[name])
		used[name] = amount
	}
	one := resource.MustParse("1")
	size := claim.Spec.Resources.Requests.Storage()
	add("count/persistentvolumeclaims", one)
	prefixes := []corev1.ResourceName{""}
	if class := claim.Spec.StorageClassName; class != nil {
		prefixes = append(prefixes, corev1.ResourceName(*class+".storageclass.storage.k8s.io/"))
	}
	for _, prefix := range prefixes {
		add(prefix+corev1.ResourcePersistentVolumeClaims, one)
		add(prefix+corev1.ResourceRequestsStorage, size.DeepCopy())
	}
}
