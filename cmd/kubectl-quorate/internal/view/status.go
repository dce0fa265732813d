package view

import (
	"cmp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/spec/window"
)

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
