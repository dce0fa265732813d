package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/core/spec/window"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

// State is where a set stands.
type State string

// A set is Unseen until its status describes its latest spec.
const (
	Unseen  State = "Unseen"
	Working State = "Working"
	Stalled State = "Stalled"
	Settled State = "Settled"
)

// StateOf reads a set's state from its conditions.
func StateOf(set *v1alpha1.QuorumSet) State {
	conditions := set.Status.Conditions
	switch {
	case set.Status.ObservedGeneration != set.Generation:
		return Unseen
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled):
		return Stalled
	case meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionReady):
		return Settled
	}
	return Working
}

// Degraded reports whether a set is less safe than it should be, whatever its state.
func Degraded(set *v1alpha1.QuorumSet) bool {
	return meta.IsStatusConditionTrue(set.Status.Conditions, v1alpha1.ConditionDegraded)
}

// Waits says what a set waits for. For one that waits for nothing, it is the headline.
func Waits(set *v1alpha1.QuorumSet) (reason v1alpha1.Reason, message string) {
	progressing := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionProgressing)
	if state := StateOf(set); progressing == nil || state == Unseen || state == Settled {
		return Headline(set)
	}
	return v1alpha1.Reason(progressing.Reason), progressing.Message
}

// Headline is the worst fact about a set, or else what it waits for, or that it has settled.
func Headline(set *v1alpha1.QuorumSet) (reason v1alpha1.Reason, message string) {
	ready := meta.FindStatusCondition(set.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || StateOf(set) == Unseen {
		return v1alpha1.Reason(Unseen), "Quorate has yet to report on this spec; if this lasts, check that its controller is running"
	}
	return v1alpha1.Reason(ready.Reason), ready.Message
}

// Progress is one line on a set.
func Progress(set *v1alpha1.QuorumSet) string {
	reason, message := Headline(set)
	if StateOf(set) == Unseen {
		return set.Name + ": waiting for Quorate to see the change"
	}
	return View{}.paint(cell{text: fmt.Sprintf("%s: %d of %d updated, %d healthy; %s: %s",
		set.Name, set.Status.UpdatedReplicas, set.Spec.Size(), set.Status.AvailableReplicas, reason, message)})
}

var (
	healthCells = map[v1alpha1.Health]cell{
		v1alpha1.Healthy: {"● Healthy", green}, v1alpha1.Unknown: {"◐ Unknown", yellow}, v1alpha1.Down: {"○ Down", red},
	}
	// concerns are the conditions that are shown when they have the given status.
	concerns = map[string]struct {
		status metav1.ConditionStatus
		title  string
	}{
		v1alpha1.ConditionAvailable:           {metav1.ConditionFalse, "Not available"},
		v1alpha1.ConditionDegraded:            {metav1.ConditionTrue, "Degraded"},
		v1alpha1.ConditionDrainable:           {metav1.ConditionFalse, "Drains wait"},
		v1alpha1.ConditionDomainFaultTolerant: {metav1.ConditionFalse, "Losing a domain"},
		v1alpha1.ConditionClaimsSized:         {metav1.ConditionFalse, "Claims"},
	}
)

// Status draws a set's members by domain, and says what it waits for and what is guarded.
func (v View) Status(set *v1alpha1.QuorumSet, guarded []string) {
	status := &set.Status
	reason, message := Headline(set)
	v.line(cell{set.Namespace + "/" + set.Name, bold}, cell{text: "  "}, titleOf(set, reason), cell{text: ": " + message})
	v.printf("  %d of %d healthy, %d needed, %d can be spared",
		status.AvailableReplicas, len(status.Members), status.Quorum, status.DisruptionsAllowed)
	notes := append(absentVoters(set), schedule(set, time.Now())...)
	for _, c := range status.Conditions {
		if concern := concerns[c.Type]; c.Status == concern.status && c.Message != message {
			notes = append(notes, []cell{
				{concern.title + ":", yellow}, {text: unlessSaid(c.Message, message, "for the cause above")},
			})
		}
	}
	if v1alpha1.Asked(&set.ObjectMeta, v1alpha1.AnnotationPaused) {
		notes = append(notes, []cell{{"Paused:", yellow}, {text: "changes wait for kubectl quorate resume " + set.Name}})
	}
	v.sections(memberRows(set, message), append(notes, protection(set, guarded)...))
}

func titleOf(set *v1alpha1.QuorumSet, reason v1alpha1.Reason) cell {
	state := StateOf(set)
	switch {
	case reason == v1alpha1.ReasonQuorumLost || reason == v1alpha1.ReasonOnlyCopy:
		return cell{string(reason), red}
	case state == Stalled:
		return cell{"Stalled, " + string(reason), red}
	case state == Settled && Degraded(set):
		return cell{"Degraded, " + string(reason), yellow}
	case reason == v1alpha1.ReasonSettled:
		return cell{string(reason), green}
	}
	return cell{string(reason), yellow}
}

// absentVoters has a line for each, since each counts as a voter that is down.
func absentVoters(set *v1alpha1.QuorumSet) (notes [][]cell) {
	for _, name := range set.Status.AbsentVoters {
		text := oneLine(name) + " still counts; remove it from the system's own list of members"
		if _, _, wasMember := v1alpha1.SplitOrdinal(name); wasMember {
			text += ", and unless a driver shows that, run " + shell.Namespace(set.Namespace).Quorate("forget", name)
		}
		notes = append(notes, []cell{{"Absent voter:", red}, {text: text}})
	}
	return notes
}

// schedule says who is next, and when a healthy member may go.
func schedule(set *v1alpha1.QuorumSet, now time.Time) (notes [][]cell) {
	if queue := set.Status.Queue; len(queue) > 0 {
		notes = append(notes, []cell{{"Queue:", bold}, {text: strings.Join(queue, ", then ")}})
	}
	if spec := set.Spec.Rotation.Window; spec != nil {
		if w, errs := window.Parse(spec, nil); len(errs) == 0 {
			notes = append(notes, []cell{{"Window:", bold}, {text: w.State(now)}})
		}
	}
	return notes
}

// unlessSaid keeps a long cause, such as the scheduler's, from being printed again below the headline.
func unlessSaid(text, headline, instead string) string {
	if text != "" && strings.Contains(headline, text) {
		return instead
	}
	return text
}

func memberRows(set *v1alpha1.QuorumSet, headline string) [][]cell {
	members := slices.Clone(set.Status.Members)
	slices.SortStableFunc(members, func(a, b v1alpha1.MemberStatus) int { return cmp.Compare(a.Domain, b.Domain) })
	var rows [][]cell
	for i, m := range members {
		domain := cell{colour: bold}
		revision := cell{text: m.Revision[strings.LastIndexByte(m.Revision, '-')+1:]}
		if i == 0 || members[i-1].Domain != m.Domain {
			domain.text = cmp.Or(m.Domain, "(no domain)")
		}
		if !slices.Contains(strings.Split(set.Status.UpdateRevision, ","), m.Revision) && m.Revision != "" {
			revision = cell{revision.text + " (old)", yellow}
		}
		cause := m.Message
		if strings.Contains(headline, m.Name+" "+cause) {
			cause = ""
		}
		var next cell
		if m.PendingAction != "" {
			next = actionCell(m.PendingAction, "next: ")
		}
		role := roleCell(m.Role, m.Shard)
		rows = append(rows, []cell{
			domain, {text: m.Name}, healthCells[m.Health], role, {text: m.Node}, revision, next, {text: cause},
		})
	}
	return rows
}

func roleCell(role v1alpha1.Role, shard string) cell {
	if role == "" || shard == "" {
		return cell{text: string(role)}
	}
	return cell{text: string(role) + " of " + oneLine(shard)}
}

// Probe draws what a driver has seen.
func (v View) Probe(result probe.Result) {
	var rows, notes [][]cell
	for _, m := range result.Members {
		rows = append(rows, []cell{
			{text: m.Name}, healthCells[m.Health], roleCell(m.Role, m.Shard), {text: string(m.Vote)}, {text: m.Message},
		})
		if m.Critical != "" {
			notes = append(notes, []cell{{m.Name + " may not stop:", yellow}, {text: m.Critical}})
		}
	}
	notes = append(notes, []cell{{"Hold:", bold}, {text: cmp.Or(result.Hold, "none")}})
	if result.Alarm != "" {
		notes = append(notes, []cell{{"Alarm:", red}, {text: result.Alarm}})
	}
	if result.Refusal != "" {
		notes = append(notes, []cell{{"Refused:", red}, {text: result.Refusal}})
	}
	if result.Spare != nil {
		notes = append(notes, []cell{
			{"Budget:", bold}, {text: fmt.Sprintf("the system can spare %d at most", max(*result.Spare, 0))},
		})
	}
	v.table(rows)
	v.sections(notes)
	if result.Action != nil {
		v.action(result.Action)
	}
}

var actionColours = map[v1alpha1.Action]colour{
	v1alpha1.ActionSilent: green, v1alpha1.ActionInPlace: green, v1alpha1.ActionCreate: green,
	v1alpha1.ActionRestart: yellow, v1alpha1.ActionMove: yellow, v1alpha1.ActionRemove: red, v1alpha1.ActionReplace: red,
}

func actionCell(action v1alpha1.Action, prefix string) cell {
	return cell{prefix + string(action), actionColours[action]}
}

// Plan lists a preview's changes, its members in order, and what Kubernetes will refuse.
func (v View) Plan(name string, p preview.Preview, refused ...string) {
	var changes, members, waits, notes [][]cell
	for _, change := range p.Changes {
		changes = append(changes, []cell{actionCell(change.Mode, ""), {text: change.Path}})
	}
	acted := 0
	for _, m := range p.Members {
		var place cell
		if m.Action != v1alpha1.ActionNone {
			acted++
			place.text = strconv.Itoa(acted) + "."
		}
		if m.From != "" {
			m.Domain = m.From + " → " + m.Domain
		}
		members = append(members, []cell{place, {text: m.Name}, {text: m.Domain}, actionCell(m.Action, "")})
	}
	for _, wait := range p.Waits {
		waits = append(waits, []cell{{"Before " + wait.Before + ":", yellow}, {text: wait.Message}})
	}
	for _, reason := range refused {
		notes = append(notes, []cell{{"Refused:", red}, {text: reason}})
	}
	for _, claim := range p.DeletedClaims {
		notes = append(notes, []cell{{"Deletes:", red}, {text: "claim " + claim + ", with its data"}})
	}
	for _, warning := range p.Warnings {
		notes = append(notes, []cell{{"Warning:", yellow}, {text: warning}})
	}
	const summary = "  fields changed: %d; members affected: %d; can be spared afterwards: %d"
	v.line(cell{name, bold}, cell{text: fmt.Sprintf(summary, len(changes), acted, p.DisruptionsAllowed)})
	v.sections(changes, members, waits, notes)
	if p.Blocked != "" {
		v.line()
		v.line(cell{"  It would not settle: ", red}, cell{text: p.Blocked})
	}
}
