package plan_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/test/given"
)

func hold(f *member.Facts) { f.Observation.Hold = "restoring" }

func lists(change func(i int, listed *driver.ListEntry)) func(*member.Facts) {
	return func(f *member.Facts) {
		for i := range f.Observation.List {
			change(i, &f.Observation.List[i])
		}
	}
}

func TestWrongDriverCausesNoOutage(t *testing.T) {
	byHost := lists(func(_ int, listed *driver.ListEntry) { listed.Name += ".db" })
	allButOneByHost := lists(func(i int, listed *driver.ListEntry) {
		if i > 0 {
			listed.Name += ".db"
		}
	})
	allButOneDown := func(f *member.Facts) {
		lists(func(i int, listed *driver.ListEntry) { listed.Down = i > 0 })(f)
		unwell := driver.Report{Role: v1alpha1.RoleFollower}
		f.Observation.Reports["db-1"] = unwell
		f.Observation.Reports["db-2"] = unwell
	}
	neverServed := func(f *member.Facts) { f.StoredRoster.Founding = true }
	run(t, with(given.Static, []scenario{
		{name: "a list that names no member is reported", members: "a,leader b c", and: steps(byHost, observed),
			want: "stall Stranger"},
		{name: "and not acted on", members: "a,leader b c", after: env, and: steps(byHost, observed), want: "stall Stranger"},
		{name: "Ready pods that are not listed go one at a time", members: "a,leader b c", after: env,
			and: steps(allButOneByHost, observed), want: "delete db-2; wait RollingOut"},
		{name: "as do those said to be down", members: "a,leader b c", after: env, and: steps(allButOneDown, observed),
			want: "delete db-2; wait RollingOut"},
		{name: "or never to have served", members: "a,lagging b,lagging c,lagging", after: env,
			and: steps(neverServed, observed), want: "delete db-2; wait RollingOut"},
		{name: "the next goes when the last is Ready", members: "a,lagging b,lagging c,new,lagging", after: env,
			and: steps(neverServed, observed), want: "delete db-1; wait RollingOut"},
		{name: "and not before", members: "a,lagging b,lagging c,new,lagging,unready", after: env,
			and: steps(neverServed, observed), want: "wait MemberUnhealthy"},
		{name: "nor after an eviction that the pods do not show yet", members: "a,leader b,cutoff c", after: env,
			want: "wait BudgetSpent", and: func(f *member.Facts) { f.Budget.Status.CurrentHealthy-- }},
	}))
}

func TestMemberWithNoVoteIsNotHealthy(t *testing.T) {
	demoted := lists(func(i int, listed *driver.ListEntry) { listed.Voter = i != 2 })
	run(t, []scenario{
		{name: "under Static", members: "a,leader b c,new", before: given.Static, after: env, and: steps(demoted, observed),
			want: "wait MemberUnhealthy"},
		{name: "with more to spare", members: "a,leader b c,new a b", before: given.Static, after: env,
			and: steps(demoted, observed), want: "wait MemberUnhealthy"},
		{name: "under Managed it is promoted", members: "a,leader b c,new", before: given.Managed, after: env,
			and: steps(demoted, observed), want: "Join db-2; wait ChangingMembership"},
		{name: "a scale-down keeps it, since it may get its vote back", members: "a,leader b c", before: given.Static,
			after: given.Replicas(2), and: steps(written, demoted, observed), want: "stall StillAVoter"},
		{name: "a learner that never voted is the user's to keep", members: "a,leader b c a,learner", before: given.Static,
			want: "settled"},
	})
	facts := given.Facts("a,leader b c a b c", given.Static, nil)
	steps(written, demoted)(&facts)
	if p := plan.For(facts); p.Budget.Allowed(p.Snapshot) != 1 {
		t.Errorf("with one of six voters demoted, %d evictions are allowed, want 1", p.Budget.Allowed(p.Snapshot))
	}
}

func TestReplacementPassesEveryCheck(t *testing.T) {
	refused := func(f *member.Facts) {
		f.Verdicts = map[member.Attempt]member.Verdict{{Member: "db-1", Revision: f.Update.Name}: {
			Objection: member.ForTemplate.Stall(v1alpha1.ReasonReferenceMissing, "no"), Until: f.Now.Add(time.Second),
		}}
	}
	dead := steps(written, later(time.Hour), func(f *member.Facts) { f.Observation.Ended = f.Now }, hold, observed)
	replaced := func(f *member.Facts) { f.StoredRoster.Members["db-2"].Replace = true }
	vacant := func(f *member.Facts) { f.StoredRoster.Vacancies = []roster.Vacancy{{}} }
	stranger := func(f *member.Facts) {
		f.Observation.List = append(f.Observation.List, driver.ListEntry{Name: "other"})
	}
	haltOnFailure := func(set *v1alpha1.QuorumSet) { set.Spec.Rotation.OnFailure = v1alpha1.OnFailurePause }
	halted := func(f *member.Facts) { f.StoredRoster.Rollout.Halt = &roster.Halt{Member: "db-2"} }
	paused := given.Annotate(v1alpha1.AnnotationPaused, "true")
	run(t, with(given.Managed, []scenario{
		{name: "its successor must be able to start", members: "a,leader b,replace c", and: steps(refused, observed),
			want: "stall ReferenceMissing"},
		{name: "even if it is down", members: "a,leader b,down,replace c", and: steps(refused, observed),
			want: "stall ReferenceMissing"},
		{name: "replaceAfter heeds a hold", members: "a,leader b c,down", after: given.ReplaceAfter("2m"), and: dead,
			want: "close budget; wait ClusterUnhealthy"},
		{name: "so does the deletion of its claim", members: "a,leader b c,leaving,unlisted,gone", and: steps(replaced, hold),
			want: "close budget; wait ClusterUnhealthy"},
		{name: "which also heeds a pause", members: "a,leader b c,leaving,unlisted,gone", after: paused, and: replaced,
			want: "wait Paused"},
		{name: "and waits until the system is whole", members: "a,leader b,down c,leaving,unlisted,gone a b", and: replaced,
			want: "wait MemberUnhealthy"},
		{name: "the successor joins before a rollout goes on", members: "a,leader b -", after: all(env, given.Replicas(3)),
			and: written, want: "Join db-2; wait ChangingMembership"},
		{name: "and before the next replacement", members: "a,leader b,replace c a -", after: given.Replicas(5),
			and: steps(vacant, observed), want: "wait Scaling"},
		{name: "but mere growth follows a rollout, which it may need", members: "a,leader b c",
			after: all(env, given.Replicas(5)), want: "evict db-2; wait RollingOut"},
		{name: "a stranger would keep the successor out", members: "a,leader b,replace c a b", and: steps(stranger, observed),
			want: "stall Stranger"},
		{name: "and so would a halted rollout", members: "a,leader b,replace c,new", after: all(env, haltOnFailure),
			and: steps(halted, observed), want: "stall RolloutHalted"},
		{name: "a member whose vote it needs is mended first", members: "a,lagging b,down,replace", after: env,
			want: "delete db-1; wait RollingOut"},
	}))
}

func TestNoRestartCostsAMemberItsData(t *testing.T) {
	deleted := func(f *member.Facts) { f.Claims["db-2"][0].DeletionTimestamp = new(metav1.NewTime(given.Now)) }
	renamed := func(set *v1alpha1.QuorumSet) { set.Spec.VolumeClaimTemplates[0].Name = "store" }
	const deleting, unusable = "close budget; stall ClaimTerminating", "close budget; stall ClaimUnusable"
	run(t, []scenario{
		{name: "a claim that is being deleted is reported", members: "a b c", and: deleted, want: deleting},
		{name: "and stops a rollout", members: "a b c", after: env, and: deleted, want: deleting},
		{name: "also of a member that is down", members: "a b c,down", after: env, and: deleted, want: deleting},
		{name: "or has ended", members: "a b c,failed", and: deleted, want: deleting},
		{name: "and a stop", members: "a b c", after: given.Replicas(0), and: deleted, want: deleting},
		{name: "but not force", members: "a b c,force", and: deleted, want: "close budget; force db-2; wait RollingOut"},
		{name: "a claim that is gone", members: "a b c", after: env, and: func(f *member.Facts) { delete(f.Claims, "db-2") },
			want: unusable},
		{name: "a claim that is lost", members: "a b c", after: env,
			and: func(f *member.Facts) { f.Claims["db-2"][0].Status.Phase = corev1.ClaimLost }, want: unusable},
		{name: "a volume that is being deleted", members: "a b c", after: env, want: unusable,
			and: func(f *member.Facts) { f.Volumes["pv-data-db-2"].DeletionTimestamp = new(metav1.NewTime(given.Now)) }},
		{name: "a claim template that was renamed", members: "a b c", after: env, want: unusable,
			and: func(f *member.Facts) { renamed(f.Set); clear(f.Claims) }},
		{name: "a claim that its pod owns", members: "a b c", after: env, want: "patch data-db-2; wait ClaimUnusable",
			and: func(f *member.Facts) {
				f.Claims["db-2"][0].OwnerReferences = []metav1.OwnerReference{{Kind: "Pod", Name: "db-2"}}
			}},
		{name: "a shrink deletes no claim while a member is down", members: "a,down b c a,leaving,gone",
			after: all(given.Replicas(3), given.DeleteClaimsWhenScaled), want: "wait MemberUnhealthy"},
	})
	facts := given.Facts("a b c,down", nil, nil)
	deleted(&facts)
	if !plan.For(facts).Budget.GuardUnready {
		t.Error("a drain could take the data of a member that is down")
	}
}

func TestSuccessorJoinsBeforeTheRolloutGoesOn(t *testing.T) {
	facts := given.Facts("a,leader b c a b,leaving,unlisted,gone", given.Managed, env)
	facts.StoredRoster.Members["db-4"].Replace = true
	delete(facts.Claims, "db-4")
	paused := facts.Set.DeepCopy()
	given.Annotate(v1alpha1.AnnotationPaused, "true")(paused)
	paused, facts.Set = facts.Set, paused
	written(&facts)
	facts.Set = paused
	if p := passing(facts); len(takenPods(p)) > 0 || len(p.Members) != 5 || len(p.Roster.Vacancies) != 0 {
		t.Errorf("%s, with %d members and %d successors to come", transcript(p), len(p.Members), len(p.Roster.Vacancies))
	}
}
