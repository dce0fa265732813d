//go:build e2e

package systems

import (
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
)

var (
	minioImage      = minioRelease("2025.01.20.14.49.07")
	olderMinIOImage = minioRelease("2024.12.18.13.15.44")
)

// With MINIO_CI_CD, a drive may be on the root file system, as the volumes of a local cluster are.
func minioRelease(version string) image.Recipe {
	return local("minio:"+version, []string{"MINIO_CI_CD=1", "HOME=/data"},
		program(fetch.Conda("minio-server="+version), "minio"))
}

func TestMinIOUpgradeNeedsAllTogether(t *testing.T) {
	if !slices.Contains(strings.Split(*only, ","), "minio") {
		t.Skip("it is for -only minio")
	}
	r := startFrom(t, "minio", olderMinIOImage)
	r.awaitSize(3)
	before := r.Pods(r.name)
	o := r.under("a new image that is held, forced on one member, and reverted", func() {
		r.Edit(r.name, given.Image(minioImage.Name))
		r.AwaitReason(r.name, v1alpha1.ConditionStalled, v1alpha1.ReasonRestartTogether)
		r.ExpectRestarted(r.name, before)

		// This shows what the hold is for.
		r.Kubectl("annotate", "pod", "minio-2", v1alpha1.AnnotationForce+"=true")
		r.AwaitReplaced(r.name, framework.Pods{"minio-2": before["minio-2"]})
		r.Eventually("the others reject minio-2, which is Ready", func() error {
			rejected := strings.Contains(r.Kubectl("logs", "minio-2"), "Expected MinIO binary checksum")
			return framework.Unless(rejected && member.PodReady(r.Pods(r.name)["minio-2"]), "they do not")
		})
		r.Await(r.name, "sees why minio-2 does not serve", func(s *v1alpha1.QuorumSetStatus) bool {
			return strings.Contains(s.Members[2].Message, "waits for peers")
		})
		if err := r.Evict("minio-0"); !apierrors.IsTooManyRequests(err) {
			t.Errorf("the eviction of minio-0 gave %v", err)
		}

		r.Edit(r.name, given.Image(olderMinIOImage.Name))
		r.rest()
		r.ExpectRestarted(r.name, before, "minio-2")
	})
	r.expectNoLoss(o)

	before = r.Pods(r.name)
	o = r.under("a new image for all together", func() {
		r.Edit(r.name, given.Image(minioImage.Name))
		r.AwaitReason(r.name, v1alpha1.ConditionStalled, v1alpha1.ReasonRestartTogether)
		r.Plugin("", "restart", "--together", r.name, "--yes")
		r.AwaitReplaced(r.name, before)
		r.rest()
	})
	r.Must(o.lost)
	for name, pod := range r.Pods(r.name) {
		if image := pod.Spec.Containers[0].Image; image != minioImage.Name {
			t.Errorf("%s runs %s", name, image)
		}
	}
}
