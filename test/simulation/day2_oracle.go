package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// checkTurn judges the time at which a healthy member restarts, or begins to be replaced.
func (s *workload) checkTurn(member string, wanted *corev1.PodSpec) {
	if s.shownGone {
		s.violate(CanComeBack, "%s goes while its Secret is missing", member)
	}
	if s.period > 0 {
		if s.now().Sub(s.began)%s.period >= openFor {
			s.violate(InTurn, "%s goes outside the window", member)
		}
		s.note("a restart in the window", member)
	}
	// One upgrade may still be on its way to the Secret, or to the other set.
	if at, novel := s.novelties[variable(wanted, edited)]; novel && (s.after != nil || len(s.secrets) > 0) && s.now().Sub(at) < 10*time.Second {
		s.violate(InTurn, "%s goes %s after an edit", member, s.now().Sub(at))
	}
	if s.after == nil {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.pods.cached.items)) {
		if s.ownerOf(name) != s.after || !s.after.onRoster(name) || !s.after.controls(s.pods.cached.items[name]) {
			continue
		}
		if spec, updates := s.after.cachedSpecFor(name); updates && variable(&spec.Template.Spec, edited) != variable(&s.pods.cached.items[name].Spec, edited) {
			s.violate(InTurn, "%s goes before %s has been updated", member, name)
		}
	}
	s.note("a restart after another set", member)
}

// checkCanary judges a healthy member's restart onto a revision that has had no approval.
func (s *workload) checkCanary(member string, wanted *corev1.PodSpec) {
	value, most := variable(wanted, edited), int(s.set().Spec.Rotation.PauseAfter)
	_, novel := s.novelties[value]
	if most == 0 || !novel || s.resumed || value != variable(&s.set().Spec.Template.Spec, edited) ||
		slices.ContainsFunc(s.history, func(spec v1alpha1.QuorumSetSpec) bool { return variable(&spec.Template.Spec, edited) == value }) {
		return
	}
	if s.canaries = slices.DeleteFunc(s.canaries, func(other string) bool { return other == member || !s.onRoster(other) }); len(s.canaries) >= most {
		s.violate(InTurn, "%s goes though the canaries %v have not been approved", member, s.canaries)
	}
	s.note("a canary", member)
	s.canaries = append(s.canaries, member)
}

// mayLackSecret reports whether, for all that the controller can know, a pod has other data than its Secret.
func (s *workload) mayLackSecret(pod *corev1.Pod) bool {
	cached := s.pods.cached.items[pod.Name]
	if s.shown == 0 || !running(cached) {
		return s.shown > 0
	}
	started := cached.Status.ContainerStatuses[0].State.Running.StartedAt.Time
	for i, version := range s.secrets[:s.shown+1] {
		during := version.since.Before(started.Add(time.Second)) && (i == s.shown || !s.secrets[i+1].since.Before(started))
		if during && (version.data != s.secrets[s.shown].data || !version.recorded) {
			s.note("a restart for the Secret", pod.Name)
			return true
		}
	}
	return false
}

type intents struct {
	Members []struct {
		rosterEntry
		Domain, MoveTo string
	}
	Config []struct{ Versions []struct{} }
	Canary *struct{ Passed bool }
}

func intentsIn(roster *corev1.ConfigMap) (read intents) {
	if roster != nil {
		_ = json.Unmarshal([]byte(roster.Data[rosterKey]), &read) // One that does not parse has none.
	}
	return read
}

// unapproved reports whether new members still start on the revision from before the canaries.
func (s *workload) unapproved() bool {
	canary := intentsIn(s.rosters.items[s.name+"-quorate"]).Canary
	return canary != nil && !canary.Passed
}

func (r intents) versions() int {
	if len(r.Config) == 0 {
		return 0
	}
	return len(r.Config[0].Versions)
}

// checkIntents judges a roster as it is written. A replacement that it announces is never taken back.
func (s *workload) checkIntents(old, next *corev1.ConfigMap) {
	if !s.playsDay2() {
		return
	}
	was, is := intentsIn(old), intentsIn(next)
	if is.versions() > was.versions() {
		s.secrets[s.shown].recorded = true
	}
	for _, entry := range is.Members {
		for _, before := range was.Members {
			s.misplaced = s.misplaced || (before.Ordinal == entry.Ordinal && before.Domain != "" && before.Domain != entry.Domain)
		}
		if member := fmt.Sprint(s.name, "-", entry.Ordinal); entry.Replace && !s.replacing(member) {
			s.checkReplacement(member, entry.MoveTo)
		}
	}
}

func (s *workload) checkReplacement(member, to string) {
	spec, members := &s.cachedSet().Spec, s.perZone()
	switch from := s.homeOf(member); {
	case s.replaced[member] && to != "" && to != from:
		s.note("a move begins", member, to)
	case spec.Rotation.Storage == v1alpha1.StorageReplace && differs(s.claims.cached.items["data-"+member], spec):
		s.note("a member is replaced for its claim", member)
		s.replaced[member] = true
	case spec.Placement.Rebalance == v1alpha1.RebalanceAuto && to != "" && members[from] > members[to]+1:
		s.note("a member is rebalanced", member, to)
		s.replaced[member] = true
	}
	if classOf(&spec.VolumeClaimTemplates[0]) == absentClass {
		s.violate(CanComeBack, "%s is replaced by one whose claim has no class", member)
	}
	if !s.misled && s.healthy(member) && ready(s.pods.cached.items[member]) {
		s.checkTurn(member, &spec.Template.Spec)
	}
}

func differs(claim *corev1.PersistentVolumeClaim, spec *v1alpha1.QuorumSetSpec) bool {
	template := &spec.VolumeClaimTemplates[0]
	return claim != nil && ((classOf(template) != "" && classOf(template) != classOf(claim)) ||
		claim.Spec.Resources.Requests.Storage().Cmp(*template.Spec.Resources.Requests.Storage()) > 0)
}

func (s *workload) perZone() map[string]int {
	members := map[string]int{}
	for _, zone := range zones {
		members[zone] = 0
	}
	for member := range s.roster() {
		if s.onRoster(member) {
			members[s.homeOf(member)]++
		}
	}
	return members
}

// forgetRoster is for what only the roster knew.
func (s *workload) forgetRoster() {
	for i := range s.secrets {
		s.secrets[i].recorded = false
	}
	s.resumed = true
}

// checkFollowed judges a set that has settled.
func (s *workload) checkFollowed() {
	if !s.playsDay2() {
		return
	}
	spec := &s.set().Spec
	// Only a change of size, or a pod that cannot go, has a member give up its name.
	renamed := s.misled || s.damaged || s.guarded() || s.Counts["power is lost"]+s.Counts["the set is deleted and applied again"] > 0 ||
		slices.ContainsFunc(s.history, func(old v1alpha1.QuorumSetSpec) bool { return old.Size() != spec.Size() })
	for _, pod := range own(s, s.pods) {
		switch read, to := s.processOf(pod.Name).secret, pod.Annotations[v1alpha1.AnnotationMoveTo]; {
		case len(s.secrets) > 0 && s.secrets[read].recorded && s.secrets[read].data != s.secrets[len(s.secrets)-1].data:
			s.violate(Follows, "%s still has version %d of its Secret", pod.Name, read)
		case !renamed && v1alpha1.Ordinal(pod.Name) >= spec.Size():
			s.violate(Follows, "%s has taken the place of a member with another name", pod.Name)
		case spec.Size() == 1 || !spec.Managed():
		case to != "" && to != s.homeOf(pod.Name):
			s.violate(Follows, "%s has not moved to %s", pod.Name, to)
		case s.rebuilds && differs(s.claimOf(pod.Name), spec):
			s.violate(Follows, "%s still has its old claim", pod.Name)
		}
	}
	degraded := meta.FindStatusCondition(s.set().Status.Conditions, v1alpha1.ConditionDegraded)
	gaveUp := s.misplaced && degraded != nil && degraded.Reason == string(v1alpha1.ReasonCannotMove)
	if members := slices.Collect(maps.Values(s.perZone())); s.rebalances && spec.Managed() && !gaveUp && slices.Max(members) > slices.Min(members)+1 {
		s.violate(Follows, "%s has settled as %v", s.name, s.perZone())
	}
}
