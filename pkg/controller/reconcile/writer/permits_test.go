package writer_test

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"

	"quorate.dev/quorate/pkg/controller/core/gate"
	"quorate.dev/quorate/pkg/controller/core/operation"
	"quorate.dev/quorate/pkg/controller/core/state"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/test/given"
)

func TestNothingIsTakenAwayWithoutItsPermit(t *testing.T) {
	s := state.Of(setowner.Owner{}, given.Facts("a b c", nil, nil), state.Diffs{})
	kube := fake.NewSimpleClientset()
	pods := writer.New[*corev1.Pod]("pod", kube.CoreV1().Pods("ns"), nil, &writer.Expectations{})
	claims := writer.New[*corev1.PersistentVolumeClaim]("claim", kube.CoreV1().PersistentVolumeClaims("ns"), nil,
		&writer.Expectations{})
	m := s.Members[0]
	edited := s.Members[0].Pod.DeepCopy()
	edited.Spec.Containers[0].Image = "other"
	update := gate.Authorize(setowner.Owner{}, s, []operation.Proposal{{Member: m, Act: operation.Update}}).Permits[0]
	for _, permit := range []gate.Permit{{}, update} {
		for what, err := range map[string]error{
			"the pod":       writer.TakePod(t.Context(), pods, nil, permit),
			"its container": writer.RestartContainers(t.Context(), pods, m.Pod, edited, permit),
			"by a patch":    pods.Patch(t.Context(), m.Pod, edited),
			"its claim":     writer.DeleteClaim(t.Context(), claims, m.Claims[0], permit),
		} {
			if !errors.Is(err, writer.ErrNoPermit) || len(kube.Actions()) > 0 {
				t.Errorf("%s: calls %v, with error %v", what, kube.Actions(), err)
			}
		}
	}
}
