package plan_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/test/given"
)

func TestPodsThatOutliveTheirSetAreRenewed(t *testing.T) {
	renamed := func(f *member.Facts) { f.Set.Spec.ServiceName = "peers" }
	labelled := func(f *member.Facts) {
		for _, pod := range f.Pods {
			pod.Labels[v1alpha1.LabelService] = "peers"
		}
	}
	madeIn := func(namespace string) func(*member.Facts) {
		return func(f *member.Facts) {
			for _, pod := range f.Pods {
				pod.Spec.Containers[0].Env = []corev1.EnvVar{
					{Name: "QUORATE_HOST", Value: pod.Name + ".db." + namespace + ".svc.other.example"},
				}
			}
		}
	}
	added := func(f *member.Facts) {
		wal := f.Set.Spec.VolumeClaimTemplates[0].DeepCopy()
		wal.Name = "wal"
		f.Set.Spec.VolumeClaimTemplates = append(f.Set.Spec.VolumeClaimTemplates, *wal)
	}
	etcd := given.Profile("etcd")
	run(t, []scenario{
		{name: "under another Service", members: "a b c", and: steps(renamed, labelled), want: "evict db-2; wait RollingOut"},
		{name: "which OnDelete leaves to the user", members: "a b c", before: onDelete, and: steps(renamed, labelled),
			want: "stall RestartNeeded"},
		{name: "with another claim template", members: "a b c", and: added, want: "evict db-2; wait RollingOut"},
		{name: "in another namespace", members: "a b c", before: etcd, and: steps(madeIn("original"), observed),
			want: "delete db-2; delete db-1; delete db-0; wait RollingOut"},
		{name: "whose Ready pods serve nobody here", members: "a b c,unready", before: etcd,
			want: "delete db-1; delete db-0; wait RollingOut",
			and:  steps(madeIn("original"), func(f *member.Facts) { f.Pods["db-2"].Spec.Containers[0].Env = nil }, observed)},
		{name: "but not for another cluster domain", members: "a b c", before: etcd, and: madeIn("ns"), want: "settled"},
		{name: "no call goes through a copy", members: "a,leader b c a,joining,learner", before: given.Managed,
			after: given.Annotate(v1alpha1.AnnotationPaused, "true"),
			and:   steps(madeIn("original"), observed), want: "wait Paused"},
	})
}

func TestChangesInPlaceFinish(t *testing.T) {
	rounded := func(f *member.Facts) {
		for _, pod := range f.Pods {
			preview.Run(pod, f.Now.Add(-time.Minute))
			whole := corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("1288490189")}
			pod.Status.ContainerStatuses[0].Resources = &corev1.ResourceRequirements{Requests: whole, Limits: whole}
		}
	}
	reverted := func(f *member.Facts) {
		f.Revisions[f.Update.Name] = f.Update
		given.Memory("1Gi")(f.Set)
		f.Update = given.Revision(f.Set)
	}
	sameContent := func(f *member.Facts) {
		pod := f.Pods["db-2"]
		preview.Run(pod, f.Now.Add(-6*time.Second))
		pod.Generation = 2
		pod.Status.ObservedGeneration = 2
		pod.Status.ContainerStatuses[0].Image = "quorate.local/busybox:1"
	}
	run(t, []scenario{
		{name: "a size that is no whole number of bytes", members: "a b c", before: given.Memory("1Gi"),
			after: given.Memory("1.2Gi"), and: steps(written, written, rounded, written, written), want: "settled"},
		{name: "a resize that is taken back before it is made", members: "a b c", before: given.Memory("1Gi"),
			after: given.Memory("2Gi"), and: steps(written, reverted), want: allPatched},
		{name: "another name for the same image", members: "a b c",
			after: all(given.InPlaceImages, given.Image("sha256:25d1")), and: steps(written, written, sameContent),
			want: "close budget; patch db-2; patch db-1; wait RollingOut"},
	})
}

func TestBackupsWaitOnlyForRestarts(t *testing.T) {
	competing := func(f *member.Facts) {
		f.ForeignBudgets = []*policyv1.PodDisruptionBudget{
			{Spec: policyv1.PodDisruptionBudgetSpec{Selector: f.Set.Spec.Selector}},
		}
	}
	for _, test := range []struct {
		scenario
		suspended bool
	}{
		{scenario{name: "a rollout", members: "a b c,new,terminating", after: env}, true},
		{scenario{name: "someone else's budget", members: "a b c", and: competing}, false},
		{scenario{name: "a rollout that it blocks", members: "a b c", after: env, and: competing}, false},
		{scenario{name: "a member that stays down", members: "a,down b c", want: "db-1.db.ns.svc.cluster.local"}, false},
		{scenario{name: "a restart that never ends", members: "a b c,new,terminating", after: env, and: later(time.Hour)},
			false},
	} {
		facts := given.Facts(test.members, given.Task("backup", v1alpha1.TaskBackup, ""), test.after)
		if test.and != nil {
			test.and(&facts)
		}
		job := passing(facts).Tasks[0].Spec
		if *job.Suspend != test.suspended {
			t.Errorf("%s: suspended is %t", test.name, *job.Suspend)
		}
		for _, variable := range job.JobTemplate.Spec.Template.Spec.Containers[0].Env {
			if variable.Name == "QUORATE_HOST" && test.want != "" && variable.Value != test.want {
				t.Errorf("%s: the backup talks to %s", test.name, variable.Value)
			}
		}
	}
}

func TestClaimsFollowTheirTemplate(t *testing.T) {
	facts := given.Facts("a", nil, nil)
	claim, template := facts.Claims["db-0"][0], &facts.Set.Spec.VolumeClaimTemplates[0]
	claim.Labels["theirs"] = "kept"
	for _, labels := range []map[string]string{{"backup": "daily", "app": "other"}, {"backup": "hourly"}, nil} {
		template.Labels = labels
		template.Annotations = labels
		for _, edit := range plan.For(facts).ClaimEdits {
			*claim = *edit.New
		}
		if want := labels["backup"]; claim.Labels["backup"] != want || claim.Annotations["backup"] != want ||
			claim.Labels["theirs"] != "kept" || claim.Labels["app"] != "db" {
			t.Errorf("from a template with %v the claim has %v and %v", labels, claim.Labels, claim.Annotations)
		}
		if got := transcript(plan.For(facts)); got != "settled" {
			t.Errorf("after that: %s", got)
		}
	}
}

func TestStatusNamesTheClaimAtFault(t *testing.T) {
	misspelt := func(f *member.Facts) {
		f.Claims["db-2"][0].Spec.StorageClassName = new("zonl")
		f.Set.Spec.VolumeClaimTemplates[0].Spec.StorageClassName = new("zonal")
	}
	newerSet := func(f *member.Facts) { f.Set.CreationTimestamp = metav1.NewTime(given.Now) }
	emptied := func(f *member.Facts) {
		pod, claims := f.Pods["db-2"], f.Claims["db-2"]
		delete(f.Pods, "db-2")
		delete(f.Claims, "db-2")
		written(f)
		f.Pods["db-2"] = pod
		f.Claims["db-2"] = claims
	}
	for _, s := range []scenario{
		{name: "another class", members: "a b c,unschedulable,unbound", and: misspelt,
			want: `data-db-2 is not bound, and has StorageClass "zonl"`},
		{name: "not bound", members: "a b c,unschedulable,unbound", want: "data-db-2 is not bound"},
		{name: "out of reach", members: "a b c,unschedulable", and: bindTo(2, corev1.LabelHostname, "gone"),
			want: "data-db-2 has a volume that no node can reach"},
		{name: "left from an earlier try", members: "a,down b,down c,down", before: given.Managed, and: newerSet,
			want: "data-db-0 is older than the set"},
		{name: "empty", members: "a,leader b c,down", before: given.Managed, and: emptied,
			want: "data-db-2 is new and empty"},
	} {
		facts := given.Facts(s.members, s.before, nil)
		if s.and != nil {
			s.and(&facts)
		}
		if got := passing(facts).Wait.Message; !strings.Contains(got, s.want) {
			t.Errorf("%s: status says %q", s.name, got)
		}
	}
}

func TestMemberThatExitsOnLeavingIsNoFault(t *testing.T) {
	for members, degraded := range map[string]bool{"a,leader b c a,leaving,unlisted,down": false,
		"a,leader b c a,removing,unlisted,down": false, "a,leader b c a,removing,down": true} {
		if p := passing(given.Facts(members, given.Managed, given.Replicas(3))); (p.Degraded != nil) != degraded {
			t.Errorf("%s is degraded by %v", members, p.Degraded)
		}
	}
}
