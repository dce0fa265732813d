package integration

import (
	"fmt"
	"maps"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/given"
)

// pool adds one node for each zone given, or with no zone for "", that only
// this test's sets can use. The edit dedicates a set to them.
func (e *env) pool(zones ...string) (nodes []string, dedicate given.Edit) {
	e.T.Helper()
	for i, zone := range zones {
		name := fmt.Sprint(e.Namespace, "-", i)
		labels := map[string]string{"pool": e.Namespace}
		if zone != "" {
			labels[corev1.LabelTopologyZone] = zone
		}
		taint := corev1.Taint{Key: e.Namespace, Effect: corev1.TaintEffectNoSchedule}
		e.Must(local.AddNode(e.T.Context(), name, labels, taint))
		nodes = append(nodes, name)
	}
	return nodes, func(set *v1alpha1.QuorumSet) {
		set.Spec.Placement.DedicatedNodes = v1alpha1.DedicatedNodes{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
				{Key: "pool", Operator: corev1.NodeSelectorOpIn, Values: []string{e.Namespace}},
			}}},
			Tolerations: []corev1.Toleration{{Key: e.Namespace, Operator: corev1.TolerationOpExists}},
		}
	}
}

func (e *env) expectZones(want map[string]int) {
	e.T.Helper()
	if got := e.Zones("db"); !maps.Equal(got, want) {
		e.T.Errorf("members by zone: %v, want %v", got, want)
	}
}

func (e *env) expectIntolerant(reason v1alpha1.Reason, words ...string) {
	e.T.Helper()
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDomainFaultTolerant, reason), words...)
}

func TestNineToSixEndsEvenFromAScrambledLayout(t *testing.T) {
	e := start(t)
	// Listing one zone at a time puts the three highest ordinals in the same one.
	e.running(3, given.Domains("zone-b"))
	e.Edit("db", given.Domains("zone-b", "zone-a"), given.Replicas(6))
	e.Settled("db")
	e.expectIntolerant(v1alpha1.ReasonTooFewDomains, "only zone-a and zone-b")
	e.Edit("db", given.Domains("zone-b", "zone-a", "zone-c"), given.Replicas(9))
	e.Settled("db")
	for _, name := range []string{"db-6", "db-7", "db-8"} {
		if zone := e.Zone(e.Pods("db")[name]); zone != "zone-c" {
			t.Fatalf("%s is in %s", name, zone)
		}
	}
	even := map[string]int{"zone-a": 2, "zone-b": 2, "zone-c": 2}
	e.Edit("db", given.Domains(), given.FullestDomain, given.Replicas(6))
	e.Settled("db")
	e.expectZones(even)
	e.Edit("db", given.Env("1"))
	e.Settled("db")
	e.expectZones(even)
}

func TestClusterWithFewDomainsRunsTheSetAndSaysSo(t *testing.T) {
	for name, test := range map[string]struct {
		zones  []string
		reason v1alpha1.Reason
		says   string
		nodes  int
	}{
		"no zone labels": {[]string{"", "", ""}, v1alpha1.ReasonNoDomains, "has the label topology.kubernetes.io/zone", 3},
		"one node":       {[]string{"x"}, v1alpha1.ReasonTooFewDomains, "db-0, db-1 and db-2 share node", 1},
		"two zones":      {[]string{"x", "x", "y", "y"}, v1alpha1.ReasonTooFewDomains, "only x and y", 3},
	} {
		t.Run(name, func(t *testing.T) {
			e := start(t)
			_, dedicate := e.pool(test.zones...)
			used := map[string]bool{}
			for _, pod := range e.running(3, dedicate) {
				used[pod.Spec.NodeName] = true
			}
			if len(used) != test.nodes {
				t.Errorf("the members are on %v", used)
			}
			e.expectIntolerant(test.reason, test.says)
		})
	}
}

func TestZoneThatIsDown(t *testing.T) {
	e := start(t)
	nodes, dedicate := e.pool("x", "y", "z")
	before := e.running(3, dedicate)
	e.Must(local.SetNodeReady(t.Context(), nodes[2], false))
	e.expectText(e.AwaitReason("db", v1alpha1.ConditionDegraded, v1alpha1.ReasonDomainDown), "no node is ready in z")
	e.expectIntolerant(v1alpha1.ReasonDomainDown, "would leave 1 of 3")

	// A new set's third member has no volume yet, so it does not wait for the zone.
	e.Create(given.Set("late", 3), dedicate)
	e.Settled("late")
	if zones := e.Zones("late"); zones["z"] != 0 {
		t.Errorf("the new set is in %v", zones)
	}

	e.Must(local.SetNodeReady(t.Context(), nodes[2], true))
	e.Settled("db")
	e.ExpectRestarted("db", before)
	e.expectText(e.AwaitReason("late", v1alpha1.ConditionDomainFaultTolerant, v1alpha1.ReasonSkewed),
		"move a member out of it")
}

func TestAssignmentsSurviveTheLossOfPodsAndStatus(t *testing.T) {
	e := start(t)
	noClaims := func(set *v1alpha1.QuorumSet) { set.Spec.VolumeClaimTemplates = nil }
	e.running(2, noClaims, given.Domains("zone-c"))
	e.Edit("db", given.Domains("zone-a", "zone-b", "zone-c"))
	e.Settled("db")
	before := e.Pods("db")
	e.Stop()
	e.DeletePods(e.Pods("db").Names()...)
	e.Kubectl("patch", "qs/db", "--subresource=status", "--type=merge", "-p", `{"status":null}`)
	e.startController()
	e.AwaitReplaced("db", before)
	e.expectZones(map[string]int{"zone-c": 2})
}

func TestChosenMemberLeaves(t *testing.T) {
	e := start(t)
	before := e.running(4)
	e.Kubectl("annotate", "pod/db-1", v1alpha1.AnnotationRemove+"=true")
	e.AwaitMarked("db")
	e.Kubectl("scale", "qs/db", "--replicas=3")
	e.Settled("db")
	e.ExpectRestarted("db", before, "db-1")
}
