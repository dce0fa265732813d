package plan_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/test/given"
)

type rotationSpec = v1alpha1.RotationSpec

// quiet has the edits be long past.
func quiet(f *member.Facts) {
	f.StoredRoster.Edit = passing(*f).Roster.Edit
	f.StoredRoster.Edit.At = f.Now.Add(-time.Hour)
}

// secretWas gives the Secret a history, in which the last data is the present one. All pods started a minute ago.
func secretWas(changes map[time.Duration]string) func(*member.Facts) {
	return func(f *member.Facts) {
		config := restarton.Config{
			ConfigRef: restarton.ConfigRef{Kind: restarton.Secret, Name: "tls"},
			Digest:    restarton.Digest{Sum: "first"},
			ChangedAt: f.Now.Add(-time.Hour),
		}
		record := restarton.ConfigRecord{ConfigRef: config.ConfigRef}.With(config, f.Now)
		for ago := 10 * time.Minute; ago > 0; ago -= time.Second {
			if sum := changes[ago]; sum != "" {
				config.Digest.Sum = sum
				config.ChangedAt = f.Now.Add(-ago)
				record = record.With(config, f.Now)
			}
		}
		f.StoredRoster.Config, f.Config = []restarton.ConfigRecord{record}, []restarton.Config{config}
		quiet(f)
	}
}

func restartedAgo(ago time.Duration, ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, i := range ordinals {
			f.Pods[given.Name(i)].Status.ContainerStatuses[0].State.Running.StartedAt = metav1.NewTime(f.Now.Add(-ago))
		}
	}
}

func createdAgo(ago time.Duration, ordinal int) func(*member.Facts) {
	return func(f *member.Facts) { f.Pods[given.Name(ordinal)].CreationTimestamp = metav1.NewTime(f.Now.Add(-ago)) }
}

var restartOn = given.Rotation(func(r *rotationSpec) { r.RestartOn.Secrets = []string{"tls"} })

func TestRestartOn(t *testing.T) {
	type ago = map[time.Duration]string
	const second = time.Second
	changed := secretWas(ago{30 * second: "second"})
	mounted := func(set *v1alpha1.QuorumSet) {
		spec := &set.Spec.Template.Spec
		spec.Volumes = []corev1.Volume{
			{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}},
		}
		spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}
	}
	run(t, with(restartOn, []scenario{
		{name: "a change restarts", members: "a b c", and: changed, want: "evict db-2; wait RollingOut"},
		{name: "once the edits have ended", members: "a b c", and: steps(changed, func(f *member.Facts) {
			f.StoredRoster.Edit = roster.Edit{}
		}),
			want: "wait AwaitingEdits"},
		{name: "but not for a member that has failed", members: "a,down b c",
			and:  steps(changed, func(f *member.Facts) { f.StoredRoster.Edit = roster.Edit{} }),
			want: "delete db-0; wait RollingOut"},
		{name: "a failed pod is not replaced within the second that it was made in", members: "a,down b c",
			want: "wait MemberUnhealthy",
			and: steps(secretWas(ago{second: "second"}), createdAgo(second+second/2, 0),
				func(f *member.Facts) { f.Now = f.Now.Add(-second + time.Millisecond) })},
		{name: "the first sight is no change", members: "a b c", and: steps(changed, func(f *member.Facts) {
			f.StoredRoster.Config = nil
		}),
			want: "settled"},
		{name: "nor is a new key", members: "a b c", and: steps(secretWas(nil),
			func(f *member.Facts) { f.Config[0].Digest = restarton.Digest{Key: "new", Sum: "other"} }), want: "settled"},
		{name: "which hides none", members: "a b c",
			and:  steps(changed, func(f *member.Facts) { f.Config[0].Digest.Key = "new" }, quiet),
			want: "evict db-2; wait RollingOut"},
		{name: "pods that are newer have it", members: "a b c", and: secretWas(ago{5 * time.Minute: "second"}),
			want: "settled"},
		{name: "as has a container that restarted", members: "a b c", and: steps(changed, restartedAgo(20*second, 2)),
			want: "evict db-1; wait RollingOut"},
		{name: "unless in the same second", members: "a b c", and: steps(changed, restartedAgo(30*second, 2)),
			want: "evict db-2; wait RollingOut"},
		{name: "a revert restarts nobody", members: "a b c",
			and: secretWas(ago{30 * second: "second", 15 * second: "first"}), want: "settled"},
		{name: "but those that took the change", members: "a b c", want: "evict db-1; wait RollingOut",
			and: steps(secretWas(ago{30 * second: "second", 15 * second: "first"}), restartedAgo(20*second, 1))},
		{name: "a key that was removed leaves an old time", members: "a b c", want: "evict db-2; wait RollingOut",
			and: steps(func(f *member.Facts) {
				secretWas(nil)(f)
				f.Config[0].Digest.Sum = "fewer"
			}, quiet)},
		{name: "a missing Secret holds a rollout", members: "a b c", after: env,
			and:  steps(changed, func(f *member.Facts) { f.Config[0].Digest = restarton.Digest{} }),
			want: "stall ReferenceMissing"},
		{name: "as does one that cannot be read", members: "a b c",
			and: steps(changed, func(f *member.Facts) { f.Config[0].Unreadable = "forbidden" }), want: "stall CheckFailed"},
	}))
	inInit := func(set *v1alpha1.QuorumSet) {
		set.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "x",
			VolumeMounts: []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}}}
	}
	run(t, []scenario{
		{name: "an init container does not run again", members: "a b c", before: all(restartOn, mounted, inInit),
			and: steps(changed, restartedAgo(20*second, 2)), want: "evict db-2; wait RollingOut"},
		{name: "and has not seen what was reverted", members: "a b c", before: all(restartOn, mounted, inInit),
			and: secretWas(ago{30 * second: "second", 15 * second: "first"}), want: "settled"},
		{name: "files reach a running pod late", members: "a b c", before: all(restartOn, mounted),
			and: steps(changed, restartedAgo(20*second, 2)), want: "evict db-2; wait RollingOut"},
	})
}

// closed opens an hour after the facts' time.
var closed = given.Rotation(func(r *rotationSpec) {
	r.Window = &v1alpha1.Window{Schedule: "0 14 * * *", Duration: "2h", TimeZone: "Europe/Berlin"}
})

func TestWindow(t *testing.T) {
	run(t, with(closed, []scenario{
		{name: "a healthy member waits", members: "a b c", after: env, want: "wait OutsideWindow"},
		{name: "until it opens", members: "a b c", after: env, and: later(time.Hour), want: "evict db-2; wait RollingOut"},
		{name: "and again once it has closed", members: "a b c,new", after: env, and: later(3 * time.Hour),
			want: "wait OutsideWindow"},
		{name: "which is no stall", members: "a b c", after: env, and: waited(30 * time.Minute), want: "wait OutsideWindow"},
		{name: "a member in progress finishes", members: "a b c,new,gone", after: env,
			want: "create db-2 in c (new); wait MemberUnhealthy"},
		{name: "a drained one returns as it was", members: "a b c,gone", after: env,
			want: "create db-2 in c (old); wait MemberUnhealthy"},
		{name: "however slowly it stopped", members: "a b c,terminating", after: env,
			want: "create db-2 in c (old); wait MemberUnhealthy",
			and:  steps(waited(2*time.Minute), func(f *member.Facts) { delete(f.Pods, "db-2") })},
		{name: "unless it gets no pod", members: "a b c,gone", after: env, and: waited(2 * time.Minute),
			want: "create db-2 in c (new); wait RollingOut"},
		{name: "it may have to wait for a node", members: "a b c,unschedulable", after: env, and: quiet,
			want: "wait MemberUnhealthy"},
		{name: "a failed one is updated", members: "a,down b c", after: env, want: "delete db-0; wait RollingOut"},
		{name: "with those that it needs for a quorum", members: "a,down b,down c", after: env,
			want: "delete db-1; delete db-0; wait RollingOut"},
		{name: "but not one that is only drained", members: "a,down b,gone c", after: env,
			want: "create db-1 in b (old); delete db-0; wait RollingOut"},
		{name: "a label does not wait", members: "a b c", after: given.Label("1"),
			want: "patch db-0; patch db-1; patch db-2; wait RollingOut"},
		{name: "nor does a shrink", members: "a b c a", after: given.Replicas(3), want: "evict db-3; wait Scaling"},
	}))
	if p := passing(given.Facts("a b c", closed, env)); !p.Wake.Equal(given.Now.Add(time.Hour)) ||
		member.Names(p.Queue) != "db-2, db-1 and db-0" {
		t.Errorf("it wakes at %s for %s", p.Wake, member.Names(p.Queue))
	}
}

func TestAfter(t *testing.T) {
	unsettled := func(f *member.Facts) {
		f.Others = member.ForOthers.Wait(v1alpha1.ReasonAwaitingOthers, "kv has yet to settle")
	}
	run(t, with(given.Rotation(func(r *rotationSpec) { r.After = []string{"kv"} }), []scenario{
		{name: "the other may be about to be edited", members: "a b c", after: env, want: "wait AwaitingEdits"},
		{name: "it has not been", members: "a b c", after: env, and: quiet, want: "evict db-2; wait RollingOut"},
		{name: "it has", members: "a b c", after: env, and: steps(quiet, unsettled), want: "wait AwaitingOthers"},
		{name: "a repair does not wait", members: "a,down b c", after: env, and: steps(quiet, unsettled),
			want: "delete db-0; wait RollingOut"},
		{name: "nor does a set with nothing to do", members: "a b c", and: unsettled, want: "settled"},
	}))
}

func TestCanary(t *testing.T) {
	seen := func(f *member.Facts) { f.StoredRoster.Canary = roster.Canary{Revision: f.Update.Name, Proven: "old"} }
	resumed := all(env, given.Annotate(v1alpha1.AnnotationResume, "1"))
	run(t, with(all(given.Static, given.Rotation(func(r *rotationSpec) { r.PauseAfter = 1 })), []scenario{
		{name: "a follower goes first", members: "a b c,leader", after: env, want: "evict db-1; wait RollingOut"},
		{name: "and the rest wait", members: "a b,new c,leader", after: env, and: seen, want: "wait CanaryPaused"},
		{name: "for a resume", members: "a b,new c,leader", after: resumed, and: seen, want: "evict db-0; wait RollingOut"},
		{name: "that is not from an earlier rollout", members: "a b,new c,leader", after: resumed, want: "wait CanaryPaused"},
		{name: "no canary is picked from those that need each other for a quorum", members: "a,gone b,gone c", after: env,
			and: seen, want: "create db-0 in a (old); create db-1 in b (old); wait MemberUnhealthy"},
		{name: "a drain spreads nothing", members: "a,gone b,new c,leader", after: env, and: seen,
			want: "create db-0 in a (old); wait MemberUnhealthy"},
	}))
}

func TestLabelDuringACanaryApprovesNothing(t *testing.T) {
	cluster := preview.New(given.Facts("a b c", given.Rotation(func(r *rotationSpec) { r.PauseAfter = 1 }), env))
	play(cluster, nil)
	before := maps.Clone(cluster.Pods)
	cluster.Revisions[cluster.Update.Name] = cluster.Update
	given.Label("1")(cluster.Set)
	cluster.Update = given.Revision(cluster.Set)
	if p, _ := play(cluster, nil); transcript(p) != "wait CanaryPaused" ||
		!maps.EqualFunc(before, cluster.Pods, func(a, b *corev1.Pod) bool { return a.UID == b.UID }) {
		t.Errorf("it ends with %s: %v", transcript(p), p.Wait)
	}
}

func TestRecordOfManyChangesStaysSmallAndSafe(t *testing.T) {
	var record restarton.ConfigRecord
	for i, sum := range slices.Repeat([]string{"a", "b"}, 20) {
		at := given.Now.Add(time.Duration(i) * time.Minute)
		record = record.With(restarton.Config{Digest: restarton.Digest{Sum: sum}, ChangedAt: at}, at)
	}
	if len(record.Versions) != 10 || !record.Differed(given.Now, given.Now.Add(time.Second)) {
		t.Errorf("a pod that is older than all of %v counts as up to date", record.Versions)
	}
}
