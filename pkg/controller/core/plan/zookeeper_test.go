package plan_test

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/test/given"
)

func managedZooKeeper(set *v1alpha1.QuorumSet) {
	set.Spec.Membership = v1alpha1.MembershipSpec{Mode: v1alpha1.MembershipManaged, ZooKeeper: &v1alpha1.ZooKeeperDriver{}}
}

// leftoversUpTo leaves a claim at each ordinal that follows the members'.
func leftoversUpTo(last int) func(*member.Facts) {
	return func(f *member.Facts) {
		for ordinal := len(f.Pods); ordinal <= last; ordinal++ {
			claim := render.Claim(f.Set, &f.Set.Spec.VolumeClaimTemplates[0], ordinal)
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, v1alpha1.AnnotationLeft, "true")
			given.Bind(f, ordinal, "a", claim)
		}
	}
}

func TestZooKeeperIDsDoNotCreepPast255(t *testing.T) {
	const three = "a,leader b c"
	four := given.Replicas(4)
	vacated := func(f *member.Facts) {
		f.StoredRoster.Vacancies = []roster.Vacancy{{Name: "db-300", Domain: "a"}}
	}
	run(t, []scenario{
		{name: "the last id is given", members: three, before: managedZooKeeper, after: four,
			and: steps(leftoversUpTo(253), written), want: "Join db-254; wait ChangingMembership"},
		{name: "and no later one", members: three, before: managedZooKeeper, after: four,
			and: steps(leftoversUpTo(254), written), want: "stall NoOrdinal"},
		{name: "unless the spec asks for it", members: three, before: managedZooKeeper, after: given.Replicas(256),
			and: steps(leftoversUpTo(254), written), want: "Join db-255; wait ChangingMembership"},
		{name: "or a replaced member had it", members: three, before: managedZooKeeper, after: four,
			and: steps(vacated, written), want: "Join db-300; wait ChangingMembership"},
		{name: "other systems have no limit", members: three, before: given.Managed, after: four,
			and: steps(leftoversUpTo(254), written), want: "Join db-255; wait ChangingMembership"},
	})
}
