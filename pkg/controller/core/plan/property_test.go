package plan_test

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/plan"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/system/profiles"
	"quorate.dev/quorate/test/given"
)

var zones = []string{"a", "b", "c", "d", "e"}

// settle carries out plans on a cluster in which everything happens at once.
func settle(t *rapid.T, facts *member.Facts) *plan.Plan {
	for range 500 {
		p := plan.For(*facts)
		if again := plan.For(*facts); transcript(again) != transcript(p) {
			t.Fatalf("the same facts gave %s and %s", transcript(p), transcript(again))
		}
		facts.StoredRoster = p.Roster
		if p.Wait == nil {
			return p
		}
		for _, c := range p.Creations {
			zone := c.Pod.Labels[v1alpha1.LabelDomain]
			c.Pod.Spec.NodeName = zone + "1"
			facts.Pods[c.Member] = c.Pod
			preview.Run(c.Pod, facts.Now)
			given.Bind(facts, v1alpha1.Ordinal(c.Member), zone, c.Claims...)
		}
		for _, d := range takenPods(p) {
			delete(facts.Pods, d.Pod().Name)
		}
		for _, claim := range deletedClaims(p) {
			_, ordinal, _ := v1alpha1.SplitOrdinal(claim.Name)
			delete(facts.Claims, given.Name(ordinal))
		}
		given.Observe(facts, p.Budget)
	}
	t.Fatalf("the set did not settle: %s", transcript(plan.For(*facts)))
	return nil
}

func TestAnyRunOfScalingKeepsDomainsWithinOne(t *testing.T) {
	given.Property(t, func(t *rapid.T) {
		used := zones[:rapid.IntRange(3, 5).Draw(t, "zones")]
		facts := given.Facts("", func(set *v1alpha1.QuorumSet) {
			set.Namespace = rapid.StringMatching(`[a-z]{3}`).Draw(t, "name")
			set.Spec.Disruption.Policy = rapid.SampledFrom([]v1alpha1.Policy{"Quorum", "Domain", "OneAtATime"}).Draw(t, "policy")
			set.Spec.Placement.ScaleIn = rapid.SampledFrom([]v1alpha1.ScaleIn{"HighestOrdinal", "FullestDomain"}).Draw(t,
				"scaleIn")
			if rapid.Bool().Draw(t, "delete claims") {
				given.DeleteClaimsWhenScaled(set)
			}
		}, nil)
		facts.Nodes = given.Nodes(1, used...)
		for _, size := range rapid.SliceOfN(rapid.Int32Range(0, 12), 1, 5).Draw(t, "sizes") {
			facts.Set.Spec.Replicas = &size
			members := settle(t, &facts).Members
			var counts []int
			for _, zone := range used {
				counts = append(counts, member.CountByDomain(members)[zone])
			}
			if len(members) != int(size) || slices.Max(counts)-slices.Min(counts) > 1 {
				t.Fatalf("at size %d the zones hold %v", size, counts)
			}
		}
	})
}

func TestNoDefaultExcludesTheZoneOfAVolume(t *testing.T) {
	given.Property(t, func(t *rapid.T) {
		some := rapid.SliceOfDistinct(rapid.SampledFrom(zones), rapid.ID)
		facts := given.Facts(rapid.SampledFrom(zones).Draw(t, "assigned")+",gone", all(
			given.Profile(rapid.SampledFrom(profiles.Names()).Draw(t, "profile")),
			given.Domains(some.Draw(t, "listed")...),
		), nil)
		facts.Nodes = given.Nodes(1, some.Draw(t, "zones with nodes")...)
		zone := rapid.SampledFrom(zones).Draw(t, "volume")
		bindTo(0, corev1.LabelTopologyZone, zone)(&facts)

		spec := &plan.For(facts).Creations[0].Pod.Spec
		hard := slices.ContainsFunc(spec.TopologySpreadConstraints, func(c corev1.TopologySpreadConstraint) bool {
			return c.WhenUnsatisfiable == corev1.DoNotSchedule
		})
		if hard || !placement.NeedsOf(spec).Suits(given.Nodes(1, zone)[zone+"1"]) {
			t.Fatalf("the pod cannot run in %s: %v %v", zone, spec.Affinity, spec.TopologySpreadConstraints)
		}
	})
}
