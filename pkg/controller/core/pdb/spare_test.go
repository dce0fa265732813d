package pdb_test

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/test/given"
)

var domain = given.Policy(v1alpha1.PolicyDomain)

func allow(set *v1alpha1.QuorumSet) { set.Spec.Disruption.WhenNoneSpare = v1alpha1.NoneSpareAllow }

func maxUnavailable(limit string) given.Edit {
	return func(set *v1alpha1.QuorumSet) {
		set.Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{
			MaxUnavailable: new(intstr.Parse(limit)),
		}
	}
}

func TestSpareForSizesZeroToNine(t *testing.T) {
	oneAtATime := given.Policy(v1alpha1.PolicyOneAtATime)
	for _, test := range []struct {
		name string
		edit given.Edit
		want []int
	}{
		{"Quorum", given.All(), []int{0, 0, 0, 1, 1, 2, 2, 3, 3, 4}},
		{"Quorum, Allow", allow, []int{0, 1, 1, 1, 1, 2, 2, 3, 3, 4}},
		{"OneAtATime", oneAtATime, []int{0, 0, 1, 1, 1, 1, 1, 1, 1, 1}},
		{"OneAtATime, Allow", given.All(oneAtATime, allow), []int{0, 1, 1, 1, 1, 1, 1, 1, 1, 1}},
		{"Domain at rest", domain, []int{0, 0, 1, 1, 1, 1, 1, 1, 1, 1}},
		{"maxUnavailable tightens", maxUnavailable("2"), []int{0, 0, 0, 1, 1, 2, 2, 2, 2, 2}},
		{"as a percentage", maxUnavailable("25%"), []int{0, 0, 0, 1, 1, 1, 1, 1, 2, 2}},
		{"and never loosens", maxUnavailable("100%"), []int{0, 0, 0, 1, 1, 2, 2, 3, 3, 4}},
		{"a profile's policy", given.Profile("ceph-rgw"), []int{0, 1, 1, 1, 1, 1, 1, 1, 1, 1}},
		{"which a field overrides", given.All(given.Profile("scylla"), given.Policy(v1alpha1.PolicyQuorum)),
			[]int{0, 0, 0, 1, 1, 2, 2, 3, 3, 4}},
	} {
		set := given.Set("db", 3)
		test.edit(set)
		var got []int
		for size := range 10 {
			got = append(got, pdb.Spare(&profiles.Defaulted(set).Spec, size))
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: %v, want %v", test.name, got, test.want)
		}
	}
}
