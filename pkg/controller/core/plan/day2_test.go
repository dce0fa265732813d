package plan_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/test/given"
)

type rotationSpec = v1alpha1.RotationSpec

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

func TestPodsThatTheCacheLacksApproveNoRevision(t *testing.T) {
	guard := given.Guard("db")
	guard.Spec.Rotation.PauseAfter = 1
	facts := guardedFacts(t, guard, env, given.StatefulSet("db", 3))
	facts.StoredRoster = passing(facts).Roster
	clear(facts.Pods)
	if passing(facts).Roster.Canary.Passed {
		t.Error("the revision has passed, and no member has been seen to run it")
	}
}
