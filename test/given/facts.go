package given

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/placement"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/render"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/quorumset/setowner"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Now is the time in every set of facts.
var Now = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// Nodes makes perZone ready nodes in each zone, named a1, a2, b1 and so on.
func Nodes(perZone int, zones ...string) member.Nodes {
	nodes := member.Nodes{}
	for _, zone := range zones {
		for i := range perZone {
			name := zone + strconv.Itoa(i+1)
			nodes[name] = &corev1.Node{
				ObjectMeta: metav1.ObjectMeta{
					Name:   name,
					Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone},
				},
				Status: corev1.NodeStatus{
					Allocatable: corev1.ResourceList{
						corev1.ResourceCPU:    resource.MustParse("8"),
						corev1.ResourceMemory: resource.MustParse("32Gi"),
					},
					Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
				},
			}
		}
	}
	return nodes
}

// Volume is a volume that only nodes with the given label can reach.
func Volume(name, key, value string) *corev1.PersistentVolume {
	term := corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn,
			Values: []string{value}}},
	}
	return &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			NodeAffinity: &corev1.VolumeNodeAffinity{
				Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
			},
		},
	}
}

// Facts describes a set named db, made by applying before to [Set], whose user
// has just applied after. Members are listed by ordinal, each as its zone and
// any of the states in [states] or [sightings]: "a,down b c,new". A lone "-" is a gap. The
// cluster has three nodes in each of the zones a, b and c, and the set's budget
// is written and observed.
func Facts(members string, before, after Edit) member.Facts {
	fields := strings.Fields(members)
	set := Set("db", int32(len(fields)-strings.Count(members, "-")))
	set.Namespace = "ns"
	set.UID = "set-uid"
	set.Generation = 1
	if before != nil {
		before(set)
	}
	old := Revision(set)
	claims := set.Spec.VolumeClaimTemplates
	set = set.DeepCopy()
	if after != nil {
		after(set)
	}
	facts := member.Facts{
		Set:          set,
		Owner:        setowner.Owner{},
		Now:          Now,
		Update:       Revision(set),
		Revisions:    map[string]*revision.Revision{old.Name: old},
		StoredRoster: roster.Begun(0),
		Nodes:        Nodes(3, "a", "b", "c"),
		Pods:         map[string]*corev1.Pod{},
		Claims:       map[string][]*corev1.PersistentVolumeClaim{},
		Volumes:      map[string]*corev1.PersistentVolume{},
	}
	inZone := map[string]int{}
	described := map[int][]string{}
	for ordinal, field := range fields {
		if field != "-" {
			words := strings.Split(field, ",")
			node := words[0] + strconv.Itoa(inZone[words[0]]%3+1)
			inZone[words[0]]++
			described[ordinal] = words
			for i := range claims {
				Bind(&facts, ordinal, words[0], render.Claim(set, &claims[i], ordinal))
			}
			addMember(&facts, old, ordinal, node, words)
		}
	}
	if profiles.Defaulted(set).Spec.Driven() {
		observe(&facts, described)
		for _, m := range member.Take(facts).Where(func(m *member.Member) bool { return m.Role != "" }) {
			m.Pod.Labels[v1alpha1.LabelRole] = strings.ToLower(string(m.Role))
		}
	}
	Observe(&facts, pdb.Open(member.Take(facts)))
	return facts
}

// Name is that of the member of db with an ordinal.
func Name(ordinal int) string { return "db-" + strconv.Itoa(ordinal) }

// Revision is the revision that a set's spec describes.
func Revision(set *v1alpha1.QuorumSet) *revision.Revision {
	rev, _, err := revision.For(set.Name, revision.InputsOf(set), nil)
	if err != nil {
		panic(err)
	}
	return rev
}

// Observe makes a budget the live one, with the status that Kubernetes gives it.
func Observe(facts *member.Facts, budget pdb.Budget) {
	facts.Budget = preview.Observed(*facts, budget)
}

func addMember(facts *member.Facts, rev *revision.Revision, ordinal int, node string, words []string) {
	zone := words[0]
	if slices.Contains(words, "new") {
		facts.StoredRoster.Rollout = roster.Rollout{From: rev.Name, To: facts.Update.Name}
		rev = facts.Update
	}
	facts.StoredRoster.Enlist(Name(ordinal), roster.Entry{
		Domain:    zone,
		Revision:  rev.Name,
		Restarted: slices.Contains(words, "new"),
	})
	pod := render.Pod(facts.Set, rev, placement.Survey(&rev.Inputs, facts.Nodes), ordinal, zone)
	pod.UID = types.UID(pod.Name + "-uid")
	pod.Spec.NodeName = node
	pod.Annotations = labels.Merge(pod.Annotations, nil)
	if pdb.Spare(&profiles.Defaulted(facts.Set).Spec, facts.Set.Spec.Size()) > 0 {
		pod.Annotations[placement.AnnotationSafeToEvict] = "true"
	}
	preview.Run(pod, Now.Add(-time.Minute))
	facts.Pods[Name(ordinal)] = pod
	for _, word := range words[1:] {
		if apply := states[word]; apply != nil {
			apply(facts, ordinal)
		} else if sightings[word] == nil {
			panic(fmt.Sprintf("no member state %q", word))
		}
	}
}

// Bind gives a member claims with volumes in a zone.
func Bind(facts *member.Facts, ordinal int, zone string, claims ...*corev1.PersistentVolumeClaim) {
	for _, claim := range claims {
		claim.Spec.VolumeName = "pv-" + claim.Name
		claim.Status.Phase = corev1.ClaimBound
		claim.Status.Capacity = claim.Spec.Resources.Requests.DeepCopy()
		facts.Claims[Name(ordinal)] = append(facts.Claims[Name(ordinal)], claim)
		facts.Volumes[claim.Spec.VolumeName] = Volume(claim.Spec.VolumeName, corev1.LabelTopologyZone, zone)
	}
}
