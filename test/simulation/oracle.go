package simulation

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Rule is one of Quorate's guarantees.
type Rule string

// The oracle checks each of these.
const (
	OneBudget   Rule = "one budget"
	NotForced   Rule = "no pod is force-deleted"
	Needed      Rule = "no needless restart"
	CanComeBack Rule = "never take down what cannot come back"
	KeepsData   Rule = "data outlives mistakes"
	Resumes     Rule = "crash anywhere"
	Quiet       Rule = "quiet at rest"
	Explained   Rule = "never silently stuck"
	Settles     Rule = "settles once the faults stop"
)

// ledger is what the oracle remembers.
type ledger struct {
	// crashes holds the members that stopped by themselves, each with the version
	// at which the API first showed that, or 0.
	crashes map[string]int
	// served holds, in a set with no driver, the members that count as voters.
	served      map[string]bool
	replaced    map[string]bool
	departed    []string
	fewestAsked int
	// heededAt is the version of the pods that the controller has had its chance to fit the budget to.
	heededAt int
}

func (w *world) violate(rule Rule, format string, args ...any) {
	if w.Violation == "" {
		w.Violation = fmt.Sprintf("%s: %s", rule, fmt.Sprintf(format, args...))
	}
}

// serving is the truth about a member. One that is certain to be stopped does not count.
func (w *world) serving(member string) bool {
	pod, p, needed := w.pods.items[member], w.processOf(member), warm
	if w.driven() {
		needed = caughtUp
	}
	return p.stage >= needed && !w.granted[pod.UID] && p.image == pod.Spec.Containers[0].Image
}

func (w *world) voters() []string {
	if !w.driven() {
		return slices.Sorted(maps.Keys(w.served))
	}
	var names []string
	for _, seat := range w.seats {
		if seat.voter {
			names = append(names, seat.name)
		}
	}
	return names
}

func (w *world) left(member string) bool { return slices.Contains(w.departed, member) }

func (w *world) noteCrash(member string) {
	if w.serving(member) {
		w.crashes[member] = 0
	}
}

// account brings the ledger up to date after every move.
func (w *world) account() {
	for member, shownAt := range w.crashes {
		if shown := !ready(w.pods.items[member]); !shown && w.serving(member) && !w.processOf(member).unreported {
			delete(w.crashes, member)
		} else if shown && shownAt == 0 {
			w.crashes[member] = versionOf(w.pods.log[len(w.pods.log)-1].Object)
		}
	}
	for _, pod := range w.pods.all {
		if !w.driven() && ready(pod) {
			w.served[pod.Name] = true
		}
	}
	maps.DeleteFunc(w.served, func(member string, _ bool) bool { return w.pods.items[member] == nil && !w.onRoster(member) })
}

const rosterKey = "roster.json"

// onRoster reads the stored roster, which alone tells a member that was scaled
// away from one that is between two pods.
func (w *world) onRoster(member string) bool {
	type entry struct {
		Ordinal int
		Phase   string
	}
	var roster struct{ Members []entry }
	if stored := w.rosters.items[name+"-quorate"]; stored == nil || json.Unmarshal([]byte(stored.Data[rosterKey]), &roster) != nil {
		return true
	}
	return slices.ContainsFunc(roster.Members, func(e entry) bool { return fmt.Sprint(name, "-", e.Ordinal) == member && e.Phase != "Leaving" })
}

// out lists the voters that do not serve, apart from crashes that someone who has
// seen the pods up to a version cannot know of.
func (w *world) out(seen int) []string {
	return slices.DeleteFunc(w.voters(), func(member string) bool {
		shownAt, crashed := w.crashes[member]
		return w.serving(member) || (crashed && (shownAt == 0 || shownAt > seen))
	})
}

// checkBudget judges the loss of a serving member while others are out.
func (w *world) checkBudget(who, member string, out []string) {
	voters, allowed := w.voters(), false
	switch w.set().Spec.Disruption.Policy {
	case v1alpha1.PolicyQuorum:
		allowed = 2*(len(voters)-len(out)-1) > len(voters)
	case v1alpha1.PolicyDomain:
		allowed = len(out)+1 < len(voters) && !slices.ContainsFunc(out, func(other string) bool { return w.homeOf(other) != w.homeOf(member) })
	case v1alpha1.PolicyOneAtATime:
		allowed = len(out) == 0 && len(voters) > 1
	}
	// A set that can spare nobody still rolls out, one member at a time.
	if !allowed && (who == "a drain" || len(out) > 0) && slices.Contains(voters, member) {
		w.violate(OneBudget, "%s takes %s while %v of %v are out", who, member, out, voters)
	}
}

func (w *world) checkDrain(pod *corev1.Pod) {
	if !w.serving(pod.Name) || !ready(pod) {
		return
	}
	seen := w.countedAt
	if budget := w.budget(); budget != nil && !selects(budget, pod) {
		seen = w.heededAt // Nothing is counted for an open domain. Only the controller can close it.
	}
	// Readiness is all that Kubernetes has, so it cannot know that a crashed member is back but not yet voting.
	out := slices.DeleteFunc(w.out(seen), func(member string) bool {
		_, crashed := w.crashes[member]
		return crashed && w.driven() && slices.Contains(w.counted, member)
	})
	w.checkBudget("a drain", pod.Name, out)
}

// healthy reports whether a member serves, and the controller could know it.
func (w *world) healthy(member string) bool {
	if w.driven() {
		return w.serving(member) && w.processOf(member).observed && slices.Contains(w.voters(), member)
	}
	return w.serving(member) && ready(w.pods.items[member])
}

func (w *world) checkDeletion(pod *corev1.Pod, options metav1.DeleteOptions) {
	if grace := options.GracePeriodSeconds; grace != nil && *grace == 0 {
		w.violate(NotForced, "%s is deleted with no grace", pod.Name)
	}
	w.checkRestart(pod)
}

func (w *world) checkPatch(old, next *corev1.Pod) {
	if old.Spec.Containers[0].Image != next.Spec.Containers[0].Image {
		w.checkRestart(old)
	}
}

// checkRestart judges the controller's stopping a pod, by what its caches hold.
func (w *world) checkRestart(pod *corev1.Pod) {
	// A system that the driver has never seen to serve is the one exception to "unknown is not down".
	if roster := w.rosters.items[name+"-quorate"]; !w.healthy(pod.Name) || (w.driven() && roster != nil && strings.Contains(roster.Data[rosterKey], "founding")) {
		return
	}
	w.checkBudget("the controller", pod.Name, w.out(w.pods.cached.version))
	spec := &w.sets.cached.items[name].Spec
	wanted := &spec.Template.Spec
	if !w.driven() && !w.onRoster(pod.Name) {
		w.checkShrink(pod.Name)
		return
	}
	if variable(wanted, edited) == variable(&pod.Spec, edited) && wanted.Containers[0].Image == pod.Spec.Containers[0].Image {
		w.violate(Needed, "%s already runs %s", pod.Name, describe(wanted))
	}
	if broken(wanted) {
		w.violate(CanComeBack, "%s goes for %s", pod.Name, describe(wanted))
	}
	inPlace := len(spec.Rotation.InPlaceImages) > 0 && variable(wanted, edited) == variable(&pod.Spec, edited)
	hasNode := slices.ContainsFunc(slices.Collect(maps.Values(w.nodes.cached.items)), func(n *corev1.Node) bool { return usable(n) && zoneOf(n) == w.homeOf(pod.Name) })
	if !hasNode && !inPlace {
		w.violate(CanComeBack, "%s goes while no node in its zone takes pods", pod.Name)
	}
}

func (w *world) checkShrink(member string) {
	if members := max(len(w.seats), len(w.pods.all), len(w.claims.all)); members <= w.fewestAsked && !w.replaced[member] {
		w.violate(Needed, "%s is removed from %d members, though nobody asked for fewer than %d", member, members, w.fewestAsked)
	}
}

func (w *world) checkLeave(leaver *seat, seen int) {
	w.checkShrink(leaver.name)
	w.departed = append(w.departed, leaver.name)
	out := slices.DeleteFunc(w.out(seen), func(member string) bool { return member == leaver.name })
	if staying := len(w.voters()) - 1; leaver.voter && 2*(staying-len(out)) <= staying {
		w.violate(OneBudget, "%s leaves while %v of %v are out", leaver.name, out, w.voters())
	}
}

func (w *world) checkClaim(old, next *corev1.PersistentVolumeClaim) {
	if next != nil {
		if slices.ContainsFunc(next.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.Kind == "Pod" }) {
			w.violate(KeepsData, "a pod owns %s", next.Name)
		}
		return
	}
	member := old.Name[len("data-"):]
	w.note("the controller deletes a claim", old.Name)
	switch seat := w.seatOf(member); {
	case w.set().Spec.Retention().WhenScaled != appsv1.DeletePersistentVolumeClaimRetentionPolicyType && !w.replaced[member]:
		w.violate(KeepsData, "nobody asked for %s to be deleted", old.Name)
	case w.pods.items[member] != nil || w.onRoster(member) || (seat != nil && seat.started):
		w.violate(KeepsData, "%s is deleted before its member has left", old.Name)
	}
}
