package view

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
)

// Suspended reports whether a set is suspended, or its status still says so.
// While the controller is down, the two can differ.
func Suspended(set *v1alpha1.QuorumSet) bool {
	reason, _ := Waits(set)
	return reason == v1alpha1.ReasonSuspended || v1alpha1.Asked(&set.ObjectMeta, v1alpha1.AnnotationSuspended)
}

// Unguarded reports whether a set's status names something that is not guarded.
func Unguarded(set *v1alpha1.QuorumSet) bool { return len(protection(set, nil)) > 0 }

// Protection says what is guarded, and exactly what is not.
func (v View) Protection(set *v1alpha1.QuorumSet, guarded []string) {
	v.table(protection(set, guarded))
}

func protection(set *v1alpha1.QuorumSet, guarded []string) (notes [][]cell) {
	if v1alpha1.Asked(&set.ObjectMeta, v1alpha1.AnnotationSuspended) {
		return [][]cell{
			{{"Suspended:", red}, {text: "nothing is guarded until kubectl quorate suspend " + set.Name + " --undo"}},
		}
	}
	if len(guarded) > 0 {
		notes = append(notes, []cell{{"Guarded:", green}, {text: member.List(guarded)}})
	}
	for _, kind := range []struct{ condition, title string }{
		{v1alpha1.ConditionRolloutsGuarded, "Rollouts not guarded:"},
		{v1alpha1.ConditionDisruptionsGuarded, "Disruptions not guarded:"},
	} {
		c := meta.FindStatusCondition(set.Status.Conditions, kind.condition)
		if c != nil && c.Status != metav1.ConditionTrue {
			notes = append(notes, []cell{{kind.title, yellow}, {text: c.Message}})
		}
	}
	return notes
}

// Suspension says what a suspension has left unguarded, and how to end it.
func (v View) Suspension(name string, unguarded []string, undo string) {
	v.line(cell{name + " is suspended, and nothing guards its quorum.", red})
	for _, sentence := range unguarded {
		v.line(cell{text: "  " + sentence})
	}
	v.line(cell{text: "To guard it again: " + undo})
}
