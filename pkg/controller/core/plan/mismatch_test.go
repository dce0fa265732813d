package plan_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/test/given"
)

func TestChangeThatPeersReject(t *testing.T) {
	const held = "stall RestartTogether"
	minio := given.Profile("minio")
	image := given.Image("minio:next")
	byReadiness := all(minio, func(set *v1alpha1.QuorumSet) { set.Spec.Membership.Mode = v1alpha1.MembershipReadiness })
	shared := func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "MINIO_BROWSER", Value: "off"}}
	}
	onDelete := func(set *v1alpha1.QuorumSet) { set.Spec.UpdateStrategy.Type = "OnDelete" }
	lastHasIt := func(f *member.Facts) { f.Pods["db-2"].Labels[v1alpha1.LabelRevision] = given.Revision(f.Set).Name }
	run(t, []scenario{
		{name: "a new image", members: "a b c", before: minio, after: image, want: held},
		{name: "also in place", members: "a b c", before: all(minio, given.InPlaceImages), after: image, want: held},
		{name: "or with no driver", members: "a b c", before: byReadiness, after: image, want: held},
		{name: "or for a member that is down", members: "a b c,down", before: minio, after: image, want: held},
		{name: "a variable that all must share", members: "a b c", before: minio, after: shared, want: held},
		{name: "any other variable", members: "a b c", before: minio, after: env, want: "evict db-2; wait RollingOut"},
		{name: "another system", members: "a b c", after: image, want: "evict db-2; wait RollingOut"},
		{name: "the others have accepted a member that has it", members: "a b c", before: minio, after: image, and: lastHasIt,
			want: "evict db-1; wait RollingOut"},
		{name: "which its probe cannot show", members: "a b c", before: byReadiness, after: image, and: lastHasIt,
			want: held},
	})
	for members, stalls := range map[string]bool{"a": false, "a,down b,down c,down": false, "a b,down c,down": true} {
		p := passing(given.Facts(members, minio, image))
		if got := p.Wait.Reason == v1alpha1.ReasonRestartTogether; got != stalls {
			t.Errorf("given %s: %s", members, transcript(p))
		}
	}
	if p := passing(given.Facts("a b c", all(minio, onDelete), image)); p.Budget.ClosedFor == "" {
		t.Errorf("an evicted member would be rejected, and yet: %s", transcript(p))
	}
}
