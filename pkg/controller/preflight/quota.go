package preflight

import (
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
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/placement"
	"quorate.dev/quorate/pkg/controller/rotation"
)

// exceeded is the only thing that tells a full quota from other refusals.
const exceeded = "exceeded quota: "

func overQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), exceeded)
}

// netOfOldPod judges a refusal by a quota, which counted the old pod as well as
// the new. Quota is the last admission step, so the pod passed all the others.
func netOfOldPod(ctx context.Context, kube kubernetes.Interface, trial member.Trial, refusal error) (*member.Wait, error) {
	if !trial.Replaces {
		return member.StallOn(v1alpha1.ReasonQuotaExceeded, "%v; raise the quota, or ask for less", refusal), nil
	}
	quotas, err := kube.CoreV1().ResourceQuotas(trial.Pod.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	next, old := usage(trial.Pod), usage(trial.Old)
	for _, quota := range quotas.Items {
		scoped := len(quota.Spec.Scopes) > 0 || quota.Spec.ScopeSelector != nil
		if scoped && !strings.Contains(refusal.Error(), exceeded+quota.Name+",") {
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(next)) {
			needed := quota.Status.Used[name]
			needed.Add(next[name])
			needed.Sub(old[name])
			if hard, limited := quota.Status.Hard[name]; limited && needed.Cmp(hard) > 0 {
				return member.StallOn(v1alpha1.ReasonQuotaExceeded,
					"even with its old pod gone, ResourceQuota %s would need %s of %s and allows %s; raise the quota, or ask for less", quota.Name, &needed, name, &hard), nil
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
	requests, limits := placement.Requests(pod), resourcehelper.PodLimits(pod, resourcehelper.PodResourcesOptions{})
	for _, name := range append(slices.Collect(maps.Keys(requests)), corev1.ResourceCPU, corev1.ResourceMemory) {
		used[name], used["requests."+name], used["limits."+name] = requests[name], requests[name], limits[name]
	}
	return used
}
