package preview_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/test/given"
)

func managedEtcd(set *v1alpha1.QuorumSet) {
	set.Spec.Membership = v1alpha1.MembershipSpec{Mode: v1alpha1.MembershipManaged, Etcd: &v1alpha1.EtcdDriver{}}
}

func dataIn(source corev1.VolumeSource) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.VolumeClaimTemplates = nil
		set.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: source}}
		set.Spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	}
}

var (
	inEmptyDir = dataIn(corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	inHostPath = dataIn(corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/srv"}})
)

// changed is a set of five, before and after a change.
func changed(base, change given.Edit) (old, set *v1alpha1.QuorumSet) {
	old = given.Set("db", 5)
	base(old)
	set = old.DeepCopy()
	change(set)
	return old, set
}

func previewOf(t *testing.T, old, set *v1alpha1.QuorumSet) preview.Preview {
	t.Helper()
	cluster, err := setowner.Preview(old, set, nil)
	if err != nil {
		t.Fatal(err)
	}
	return cluster.Run()
}

func TestShrinkSaysWhoStillVotesAndWhatIsDeleted(t *testing.T) {
	for name, c := range map[string]struct {
		base            given.Edit
		forget, deletes bool
	}{
		"a profile that votes":  {given.Profile("etcd"), true, false},
		"a driver with no list": {given.All(given.Profile("vault"), given.DeleteClaimsWhenScaled), true, true},
		"Managed":               {given.All(managedEtcd, given.DeleteClaimsWhenScaled), false, true},
		"Managed, retained":     {managedEtcd, false, false},
		"standbys":              {given.Profile("patroni"), false, false},
		"an unknown system":     {given.DeleteClaimsWhenScaled, false, true},
	} {
		old, set := changed(c.base, given.Replicas(3))
		warned := strings.Join(setowner.Warnings(old, set), "\n")
		if strings.Contains(warned, "quorate forget db-3") != c.forget ||
			strings.Contains(warned, "data-db-3 and data-db-4") != c.deletes {
			t.Errorf("%s: the warnings are %q", name, warned)
		}
		result := previewOf(t, old, set)
		deletes := fmt.Sprint(result.DeletedClaims) == "[data-db-3 data-db-4]"
		if result.Blocked != "" || (len(result.Waits) == 2) != c.forget || (len(result.Warnings) == 1) != c.forget ||
			deletes != c.deletes {
			t.Errorf("%s: the preview is %+v", name, result)
		}
	}
}

func TestNewStorageClassNamesEveryClaim(t *testing.T) {
	old, set := changed(managedEtcd, given.All(given.Class("fast"), func(set *v1alpha1.QuorumSet) {
		set.Spec.Rotation.Storage = v1alpha1.StorageReplace
	}))
	warned := strings.Join(setowner.Warnings(old, set), "\n")
	if !strings.Contains(warned, "data-db-0, data-db-1, data-db-2, data-db-3 and data-db-4") {
		t.Errorf("the warnings are %q", warned)
	}
	if result := previewOf(t, old, set); len(result.DeletedClaims) != 5 || result.Blocked != "" {
		t.Errorf("the preview is %+v", result)
	}
}

// The warning must agree with what the planner then does.
func TestWarnsOfDataOutsideClaims(t *testing.T) {
	accept := func(set *v1alpha1.QuorumSet) { set.Spec.Disruption.AcceptDataLoss = true }
	for name, c := range map[string]struct {
		base given.Edit
		says string
		held bool
	}{
		"not copied back": {given.All(inEmptyDir, given.Profile("etcd")), "none is restarted", true},
		"copied back":     {given.All(inEmptyDir, given.Profile("mongodb")), "can copy its data back", false},
		"with no driver":  {given.All(inEmptyDir, given.Profile("zookeeper")), "none is restarted", true},
		"no profile":      {inEmptyDir, "scratch space", false},
		"on the node":     {given.All(inHostPath, given.Profile("etcd")), "returns only to its node", false},
		"accepted":        {given.All(inEmptyDir, given.Profile("etcd"), accept), "", false},
		"no data":         {given.All(inEmptyDir, given.Profile("ceph-rgw")), "", false},
	} {
		old, set := changed(c.base, given.Env("1"))
		result := previewOf(t, old, set)
		for _, warned := range []string{fmt.Sprint(setowner.Warnings(nil, set)), fmt.Sprint(result.Warnings)} {
			if !strings.Contains(warned, c.says) || strings.Contains(warned, "acceptDataLoss") != (c.says != "") {
				t.Errorf("%s: the warnings are %s", name, warned)
			}
		}
		if (result.Blocked != "") != c.held {
			t.Errorf("%s: the preview is blocked by %q", name, result.Blocked)
		}
	}
}
