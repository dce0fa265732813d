package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Outcome is what an event would do to a system as it stands.
type Outcome string

const (
	// LosesQuorum leaves a replicated system fewer members than it needs.
	LosesQuorum Outcome = "LosesQuorum"
	// Blocks is a drain that cannot end until something else changes.
	Blocks Outcome = "Blocks"
	// Stops leaves no pod of a lone server, or of a system that is not known to replicate,
	// or takes a primary that nothing replaces.
	Stops Outcome = "Stops"
	// AlreadyDown is for a system that does not serve as it is, and loses no member that does.
	AlreadyDown Outcome = "AlreadyDown"
	// Unsure takes members whose loss the system may or may not survive.
	Unsure Outcome = "Unsure"
	// Waits is a drain that takes the members in turns.
	Waits Outcome = "Waits"
	// Fine leaves the system serving.
	Fine Outcome = "Fine"
	// Unaffected is for a system that has no member there.
	Unaffected Outcome = "Unaffected"
)

// outcomes has the worst first.
var outcomes = []Outcome{LosesQuorum, Blocks, Stops, AlreadyDown, Unsure, Waits, Fine, Unaffected}

// Forecast is an outcome with its reason.
type Forecast struct {
	Outcome Outcome `json:"outcome"`
	Message string  `json:"message"`
	// Pods are the system's members on the node, or in the zone.
	Pods []string `json:"pods"`
}

// Drain is [Run] with a forecast of a node's drain.
func Drain(in *Inventory, node string) (Report, error) {
	c := survey(in)
	exists := c.nodes[node] != nil || (in.Unseen.Nodes != "" && c.inUse.Has(node))
	reason := cmp.Or(in.Unseen.Pods, in.Unseen.Budgets, in.Unseen.ExportedBudgets)
	if in.FromFiles {
		reason = cmp.Or(reason, in.Unseen.Nodes)
	}
	switch {
	case reason != "":
		return nil, fmt.Errorf("a drain cannot be foreseen, because %s", reason)
	case !exists && in.Unseen.Nodes != "":
		return nil, fmt.Errorf("no pod is on a node %q, and it cannot be looked up, because %s", node, in.Unseen.Nodes)
	case !exists:
		return nil, fmt.Errorf("there is no node %q; the nodes are %s", node, listed(sets.List(sets.KeySet(c.nodes))))
	}
	return report(in, c, func(g *group) Forecast {
		return g.forecast(func(p *pod) bool { return p.node() == node }, g.drain)
	}), nil
}

// LoseZone is [Run] with a forecast of the sudden loss of a zone.
func LoseZone(in *Inventory, zone string) (Report, error) {
	c := survey(in)
	reason := cmp.Or(in.Unseen.Pods, in.Unseen.Nodes)
	switch {
	case reason != "":
		return nil, fmt.Errorf("the loss of a zone cannot be foreseen, because %s", reason)
	case c.zones.Len() == 0:
		return nil, fmt.Errorf("there is no zone %q; no node has the label %s", zone, corev1.LabelTopologyZone)
	case !c.zones.Has(zone):
		return nil, fmt.Errorf("there is no zone %q; the zones are %s", zone, strings.Join(sets.List(c.zones), ", "))
	}
	return report(in, c, func(g *group) Forecast {
		return g.forecast(func(p *pod) bool { return c.zoneOf(p.node()) == zone }, g.lose)
	}), nil
}

func (g *group) forecast(isThere func(*pod) bool, play func(isThere func(*pod) bool) (Outcome, string)) Forecast {
	there := where(g.members, isThere)
	f := Forecast{Outcome: Unaffected, Message: "No member runs there.", Pods: mapped(there, nameOfPod)}
	if len(there) > 0 {
		f.Outcome, f.Message = play(isThere)
	}
	return f
}

// lose is the outcome of the sudden loss of a place.
func (g *group) lose(isThere func(*pod) bool) (Outcome, string) {
	serving := where(where(g.members, isThere), (*pod).serves)
	return g.without(serving, len(serving), len(g.servingHolders(isThere)))
}

func (g *group) servingHolders(isThere func(*pod) bool) []*pod {
	return where(g.shardHolders(), func(p *pod) bool { return isThere(p) && p.serves() })
}

// without is the outcome of losing members that serve. Of those, atOnce are gone at the same time.
// holdersAtOnce is the same count over the members that hold shards, in all the system's roles.
func (g *group) without(lost []*pod, atOnce, holdersAtOnce int) (Outcome, string) {
	left := len(where(g.members, (*pod).serves)) - atOnce
	count := fmt.Sprintf("That leaves %d of %d serving.", left, len(g.members))
	primaries := where(g.fixedPrimaries(), func(p *pod) bool { return slices.Contains(lost, p) })
	holdersDown := len(where(g.shardHolders(), func(p *pod) bool { return !p.serves() }))
	switch {
	case atOnce == 0 && g.isDown():
		return AlreadyDown, "The system is down as it is. " + g.whoIsDown()
	case atOnce == 0:
		return Fine, "No member there serves, so nothing more is lost."
	case g.replicated() && left < g.needed():
		return LosesQuorum, count + " " + g.needs() + g.alreadyOut()
	case left == 0:
		return Stops, "No pod is left to serve until one has started elsewhere."
	case len(primaries) > 0:
		return Stops, fmt.Sprintf("Writes stop until %s is back: no %s is in sight to promote a replica.",
			podNames(primaries), g.system.Failover.By)
	case !g.understood():
		return Unsure, count + " " + g.stakes()
	case g.doubt() != "":
		return Unsure, count + " " + g.doubt()
	case holdersAtOnce > 0 && holdersAtOnce+holdersDown > 1:
		return Unsure, count + " " + fewCopies
	}
	if i := slices.IndexFunc(lost, func(p *pod) bool { return p.report.Role == v1alpha1.RoleLeader }); i >= 0 {
		count += " " + lost[i].name + " leads, so another takes over."
	}
	return Fine, count
}

// alreadyOut names the members that do not serve as it is, in sentences that follow another.
func (g *group) alreadyOut() string {
	if count, _ := g.unserving(); count == 0 {
		return ""
	}
	return " " + g.whoIsDown()
}

func (g *group) drain(isThere func(*pod) bool) (Outcome, string) {
	there := where(g.members, isThere)
	serving := where(there, (*pod).serves)
	atOnce := g.evictable(serving, (*budget).now)
	holdersAtOnce := g.evictable(g.servingHolders(isThere), (*budget).now)
	limit := "The budget"
	if spared, isLimit := g.guardsLimit(); isLimit {
		holdersAtOnce = min(holdersAtOnce, spared)
		if spared == 0 && len(serving) > 0 {
			return Blocks, fmt.Sprintf("%s cannot be evicted: QuorumGuard %s %s.",
				serving[0].name, g.guard.Name, whyUndrainable(g.guard))
		}
		if spared < atOnce {
			atOnce = spared
			limit = "QuorumGuard " + g.guard.Name
		}
	}
	outcome, message := g.without(serving, atOnce, holdersAtOnce)
	if outcome == LosesQuorum {
		return outcome, fmt.Sprintf("Nothing stops the eviction of %d. %s", atOnce, message)
	}
	for _, p := range there {
		if reason := refusal(p); reason != "" {
			return Blocks, fmt.Sprintf("%s cannot be evicted: %s.", p.name, reason)
		}
	}
	inTurns := atOnce < len(serving)
	allBudgeted := !slices.ContainsFunc(serving, func(p *pod) bool { return len(p.budgets) == 0 })
	switch {
	case inTurns && g.unseen.Nodes == "" && !slices.ContainsFunc(serving, g.canMove):
		return Blocks, fmt.Sprintf("%s lets %d of the %d go, and then waits for a return, but no other node can take them.",
			limit, atOnce, len(serving))
	case inTurns && (outcome == Fine || !g.understood()):
		return Waits, fmt.Sprintf("%s lets %d of the %d go at a time. The drain ends only if they can start on another node.",
			limit, atOnce, len(serving))
	case outcome == Unsure && !g.understood() && allBudgeted:
		return Fine, "Its budget allows the eviction."
	}
	return outcome, message
}

// guardsLimit is how many members the system's guard lets go now, if it is asked.
// Where a domain may go whole, its budget says more.
func (g *group) guardsLimit() (spared int, isLimit bool) {
	if !g.judged() {
		return 0, false
	}
	opensDomain := func(b *budget) bool {
		return b.guardName() == g.guard.Name && b.Annotations[v1alpha1.AnnotationOpenDomain] != ""
	}
	byDomain := profiles.Defaulted(g.guard.AsSet()).Spec.Disruption.Policy == v1alpha1.PolicyDomain
	if byDomain && g.underGuardsBudget() && (g.sparedNow() > 0 || slices.ContainsFunc(g.namespace.budgets, opensDomain)) {
		return 0, false
	}
	return g.sparedNow(), true
}

// refusal is why the eviction API would turn a pod down now, or "".
func refusal(p *pod) string {
	if len(p.budgets) == 0 || p.live.DeletionTimestamp != nil || p.live.Status.Phase == corev1.PodPending ||
		finished(p.live) {
		return ""
	}
	if len(p.budgets) > 1 {
		return "it is under both " + budgetNames(p.budgets[:2])
	}
	b := p.budgets[0]
	alwaysAllow := ptr.Deref(b.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow
	evictsUnready := alwaysAllow || (b.ready >= b.desired() && b.desired() > 0)
	switch {
	case b.now() > 0, !p.ready() && evictsUnready:
		return ""
	case b.failure() != "":
		return fmt.Sprintf("Kubernetes cannot work out %s: %s", budgetNames(p.budgets), b.failure())
	case b.ready < len(b.pods):
		unready := where(b.pods, func(p *pod) bool { return !p.ready() })
		return fmt.Sprintf("%s allows none while it waits for %s", budgetNames(p.budgets), podNames(unready))
	case b.guardName() != "":
		return "QuorumGuard " + b.guardName() + " " + whyUndrainable(p.set.guard)
	}
	return budgetNames(p.budgets) + " allows none, although every pod is Ready"
}
