package main

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/recovery"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/quorumguard/guardowner"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
)

// system is the target as a recovery sees it.
func (t *target) system(clusterDomain string) *recovery.System {
	return &recovery.System{
		Namespace:     t.Namespace,
		Owner:         t.resource.recoveryOwner(t),
		Set:           t.set,
		Reference:     t.resource.reference(),
		ClusterDomain: clusterDomain,
	}
}

// anyOwner is what a recovery needs alike of both kinds.
type anyOwner struct{ *target }

func (o anyOwner) Facts(ctx context.Context) (member.Facts, error) {
	return o.resource.facts(ctx, o.Namespace)
}

func (o anyOwner) Annotate(ctx context.Context, key string, value *string) error {
	return o.resource.patch(ctx, o.Namespace, live.Metadata{"uid": o.set.UID, "annotations": annotations{key: value}})
}

type setOwner struct{ anyOwner }

func (quorumSet) recoveryOwner(t *target) recovery.Owner { return setOwner{anyOwner{t}} }

func (setOwner) IsGuard() bool { return false }

// Wake has nothing to do, since the controller watches claims.
func (setOwner) Wake(context.Context, string) error { return nil }

// NextPod is on the update revision, which a member that is forced takes.
func (setOwner) NextPod(facts member.Facts, name string) (*corev1.Pod, []*corev1.PersistentVolumeClaim, error) {
	s := state.Of(setowner.Owner{}, facts, state.Diffs{})
	if s.Member(name) == nil {
		return nil, nil, fmt.Errorf("%s is leaving", name)
	}
	empty := *s.Member(name)
	empty.Claims = nil
	pod, claims := setowner.Owner{}.NextPod(s, &empty, s.Update)
	return pod, claims, nil
}

type guardOwner struct{ anyOwner }

func (quorumGuard) recoveryOwner(t *target) recovery.Owner { return guardOwner{anyOwner{t}} }

func (guardOwner) IsGuard() bool { return true }

// Wake is needed since the StatefulSet controller does not watch claims,
// and waits ever longer after each failure to make a pod.
func (o guardOwner) Wake(ctx context.Context, name string) error {
	statefulSet, _, _ := v1alpha1.SplitOrdinal(name)
	for _, value := range []*string{token(), nil} {
		fields := live.Metadata{"annotations": annotations{v1alpha1.AnnotationWake: value}}
		if err := live.PatchMetadata(ctx, o.Kube.AppsV1().StatefulSets(o.Name), statefulSet, fields); err != nil {
			return err
		}
	}
	return nil
}

func (guardOwner) NextPod(
	facts member.Facts, name string,
) (pod *corev1.Pod, claims []*corev1.PersistentVolumeClaim, _ error) {
	m := member.Take(facts).Member(name)
	set := guardowner.Of(facts).SetOf(name)
	if set.Object == nil || !m.Next.HasTemplate() {
		return nil, nil, fmt.Errorf("StatefulSet %s, or its revision, is missing, so nothing would bring %s back",
			set.Name, name)
	}
	for i, template := range set.Object.Spec.VolumeClaimTemplates {
		template.Name = m.ClaimNames[i]
		claims = append(claims, &template)
	}
	return render.StatefulSetPod(set.Object, m.Next, m.Ordinal), claims, nil
}
