package plan_test

import (
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/inventory"
	"quorate.dev/quorate/pkg/controller/member"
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
		config := member.Config{ConfigRef: member.ConfigRef{Kind: member.Secret, Name: "tls"}, Digest: member.Digest{Sum: "first"}}
		record := member.ConfigRecord{ConfigRef: config.ConfigRef}.With(config, f.Now)
		for ago := 10 * time.Minute; ago > 0; ago -= time.Second {
			if sum := changes[ago]; sum != "" {
				config.Digest.Sum, config.ChangedAt = sum, f.Now.Add(-ago)
				record = record.With(config, f.Now)
			}
		}
		f.StoredRoster.Config, f.Config = []member.ConfigRecord{record}, []member.Config{config}
		quiet(f)
	}
}

func restartedAgo(ago time.Duration, ordinals ...int) func(*member.Facts) {
	return func(f *member.Facts) {
		for _, i := range ordinals {
			f.Pods[i].Status.ContainerStatuses[0].State.Running.StartedAt = metav1.NewTime(f.Now.Add(-ago))
		}
	}
}

func TestRestartOn(t *testing.T) {
	type ago = map[time.Duration]string
	const second = time.Second
	restartOn, changed := given.Rotation(func(r *rotationSpec) { r.RestartOn.Secrets = []string{"tls"} }), secretWas(ago{30 * second: "second"})
	mounted := func(set *v1alpha1.QuorumSet) {
		spec := &set.Spec.Template.Spec
		spec.Volumes = []corev1.Volume{{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "tls"}}}}
		spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "tls", MountPath: "/tls"}}
	}
	run(t, with(restartOn, []scenario{
		{name: "a change restarts", members: "a b c", and: changed, want: "evict db-2; wait RollingOut"},
		{name: "once the edits have ended", members: "a b c", and: steps(changed, func(f *member.Facts) { f.StoredRoster.Edit = member.Edit{} }), want: "wait AwaitingEdits"},
		{name: "but not for a member that has failed", members: "a,down b c", and: steps(changed, func(f *member.Facts) { f.StoredRoster.Edit = member.Edit{} }), want: "delete db-0; wait RollingOut"},
		{name: "the first sight is no change", members: "a b c", and: steps(changed, func(f *member.Facts) { f.StoredRoster.Config = nil }), want: "settled"},
		{name: "nor is a new key", members: "a b c", and: steps(secretWas(nil), func(f *member.Facts) { f.Config[0].Digest = member.Digest{Key: "new", Sum: "other"} }), want: "settled"},
		{name: "which hides none", members: "a b c", and: steps(changed, func(f *member.Facts) { f.Config[0].Digest.Key = "new" }, quiet), want: "evict db-2; wait RollingOut"},
		{name: "pods that are newer have it", members: "a b c", and: secretWas(ago{5 * time.Minute: "second"}), want: "settled"},
		{name: "as has a container that restarted", members: "a b c", and: steps(changed, restartedAgo(20*second, 2)), want: "evict db-1; wait RollingOut"},
		{name: "unless in the same second", members: "a b c", and: steps(changed, restartedAgo(30*second, 2)), want: "evict db-2; wait RollingOut"},
		{name: "a revert restarts nobody", members: "a b c", and: secretWas(ago{30 * second: "second", 15 * second: "first"}), want: "settled"},
		{name: "but those that took the change", members: "a b c", want: "evict db-1; wait RollingOut",
			and: steps(secretWas(ago{30 * second: "second", 15 * second: "first"}), restartedAgo(20*second, 1))},
		{name: "a missing Secret holds a rollout", members: "a b c", after: env, and: steps(changed, func(f *member.Facts) { f.Config[0].Digest = member.Digest{} }), want: "stall ReferenceMissing"},
		{name: "as does one that cannot be read", members: "a b c", and: steps(changed, func(f *member.Facts) { f.Config[0].Unreadable = "forbidden" }), want: "stall CheckFailed"},
	}))
	run(t, []scenario{
		{name: "files reach a running pod late", members: "a b c", before: all(restartOn, mounted), and: steps(changed, restartedAgo(20*second, 2)), want: "evict db-2; wait RollingOut"},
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
		{name: "and again once it has closed", members: "a b c,new", after: env, and: later(3 * time.Hour), want: "wait OutsideWindow"},
		{name: "which is no stall", members: "a b c", after: env, and: waited(30 * time.Minute), want: "wait OutsideWindow"},
		{name: "a member in progress finishes", members: "a b c,new,gone", after: env, want: "create db-2 in c (new); wait MemberUnhealthy"},
		{name: "a drained one returns as it was", members: "a b c,gone", after: env, want: "create db-2 in c (old); wait MemberUnhealthy"},
		{name: "a failed one is updated", members: "a,down b c", after: env, want: "delete db-0; wait RollingOut"},
		{name: "with those that it needs for a quorum", members: "a,down b,gone c", after: env, want: "create db-1 in b (new); delete db-0; wait RollingOut"},
		{name: "a label does not wait", members: "a b c", after: given.Label("1"), want: "patch db-0; patch db-1; patch db-2; wait RollingOut"},
		{name: "nor does a shrink", members: "a b c a", after: given.Replicas(3), want: "evict db-3; wait Scaling"},
	}))
	if p := passing(given.Facts("a b c", closed, env)); !p.Wake.Equal(given.Now.Add(time.Hour)) || member.Names(p.Queue) != "db-2, db-1 and db-0" {
		t.Errorf("it wakes at %s for %s", p.Wake, member.Names(p.Queue))
	}
}

func TestAfter(t *testing.T) {
	unsettled := func(f *member.Facts) {
		f.Others = member.WaitFor(v1alpha1.ReasonAwaitingOthers, "kv has yet to settle")
	}
	run(t, with(given.Rotation(func(r *rotationSpec) { r.After = []string{"kv"} }), []scenario{
		{name: "the other may be about to be edited", members: "a b c", after: env, want: "wait AwaitingEdits"},
		{name: "it has not been", members: "a b c", after: env, and: quiet, want: "evict db-2; wait RollingOut"},
		{name: "it has", members: "a b c", after: env, and: steps(quiet, unsettled), want: "wait AwaitingOthers"},
		{name: "a repair does not wait", members: "a,down b c", after: env, and: steps(quiet, unsettled), want: "delete db-0; wait RollingOut"},
		{name: "nor does a set with nothing to do", members: "a b c", and: unsettled, want: "settled"},
	}))
}

func TestCanary(t *testing.T) {
	seen := func(f *member.Facts) { f.StoredRoster.Canary = member.Canary{Revision: f.Update.Name, Proven: "old"} }
	resumed := all(env, given.Annotate(v1alpha1.AnnotationResume, "1"))
	run(t, with(all(given.Static, given.Rotation(func(r *rotationSpec) { r.PauseAfter = 1 })), []scenario{
		{name: "a follower goes first", members: "a b c,leader", after: env, want: "evict db-1; wait RollingOut"},
		{name: "and the rest wait", members: "a b,new c,leader", after: env, and: seen, want: "wait CanaryPaused"},
		{name: "for a resume", members: "a b,new c,leader", after: resumed, and: seen, want: "evict db-0; wait RollingOut"},
		{name: "that is not from an earlier rollout", members: "a b,new c,leader", after: resumed, want: "wait CanaryPaused"},
		{name: "a drain spreads nothing", members: "a,gone b,new c,leader", after: env, and: seen, want: "create db-0 in a (old); wait MemberUnhealthy"},
	}))
}

func moveTo(ordinal int, domain string) func(*member.Facts) {
	return func(f *member.Facts) { f.Pods[ordinal].Annotations[v1alpha1.AnnotationMoveTo] = domain }
}

func TestMovesAndStorage(t *testing.T) {
	auto := func(set *v1alpha1.QuorumSet) { set.Spec.Placement.Rebalance = v1alpha1.RebalanceAuto }
	replace := all(given.Class("fast"), given.Rotation(func(r *rotationSpec) { r.Storage = v1alpha1.StorageReplace }))
	class := func(fast storagev1.StorageClass) func(*member.Facts) {
		return func(f *member.Facts) { fast.Name = "fast"; inventory.AddClasses(f, []*storagev1.StorageClass{&fast}) }
	}
	onlyInA := storagev1.StorageClass{AllowedTopologies: []corev1.TopologySelectorTerm{{
		MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: []string{"a"}}},
	}}}
	cordonB := func(f *member.Facts) {
		for _, name := range []string{"b1", "b2", "b3"} {
			f.Nodes[name].Spec.Unschedulable = true
		}
	}
	run(t, with(given.Managed, []scenario{
		{name: "a move begins with a leave", members: "a,leader b c", and: steps(moveTo(2, "b"), observed), want: "close budget; Leave db-2; wait ChangingMembership"},
		{name: "once its new domain takes pods", members: "a,leader b c", and: steps(moveTo(2, "b"), cordonB), want: "wait NoNode"},
		{name: "and the window is open", members: "a,leader b c", after: closed, and: moveTo(2, "b"), want: "wait OutsideWindow"},
		{name: "an uneven set stays so", members: "a,leader a a b c", want: "settled"},
		{name: "unless it asks", members: "a a a,leader b c", after: auto, and: observed, want: "close budget; Leave db-1; wait ChangingMembership"},
		{name: "and is whole", members: "a a a,leader b c,lagging", after: auto, want: "wait MemberUnhealthy"},
		{name: "an even one has nothing to do", members: "a a,leader b b c", after: auto, want: "settled"},
		{name: "a new class replaces a follower", members: "a b c,leader", after: replace, and: observed, want: "close budget; Leave db-1; wait ChangingMembership"},
		{name: "once the set is whole", members: "a,lagging b c,leader", after: replace, want: "wait MemberUnhealthy"},
		{name: "the class exists", members: "a b c,leader", after: replace, and: func(f *member.Facts) { inventory.AddClasses(f, nil) }, want: "stall ReferenceMissing"},
		{name: "and serves its zone", members: "a b c,leader", after: replace, and: class(onlyInA), want: "stall NoNode"},
	}))
}

func TestMoveThatCannotBeMadeIsDeclined(t *testing.T) {
	for to, edit := range map[string]given.Edit{"b": given.Static, "mars": given.Managed} {
		facts := given.Facts("a,leader b c", edit, nil)
		moveTo(2, to)(&facts)
		if p := passing(facts); transcript(p) != "settled" || p.Degraded == nil || p.Degraded.Reason != v1alpha1.ReasonCannotMove {
			t.Errorf("to %s: %s, and degraded by %v", to, transcript(p), p.Degraded)
		}
	}
}

func TestRecordOfManyChangesStaysSmallAndSafe(t *testing.T) {
	var record member.ConfigRecord
	for i, sum := range slices.Repeat([]string{"a", "b"}, 20) {
		at := given.Now.Add(time.Duration(i) * time.Minute)
		record = record.With(member.Config{Digest: member.Digest{Sum: sum}, ChangedAt: at}, at)
	}
	if len(record.Versions) != 10 || !record.Differed(given.Now, given.Now.Add(time.Second)) {
		t.Errorf("a pod that is older than all of %v counts as up to date", record.Versions)
	}
}
