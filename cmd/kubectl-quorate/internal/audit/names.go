package audit

import (
	"fmt"
	"strings"

	"quorate.dev/quorate/pkg/controller/core/member"
)

func mapped[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

func namesOf(sets []*workload) []string {
	return mapped(sets, func(w *workload) string { return w.Name })
}

func nameOfPod(p *pod) string { return p.name }

func podNames(pods []*pod) string { return listed(mapped(pods, nameOfPod)) }

func budgetNames(budgets []*budget) string {
	if len(budgets) == 1 {
		return "PodDisruptionBudget " + budgets[0].String()
	}
	return "PodDisruptionBudgets " + listed(mapped(budgets, (*budget).String))
}

// listed joins names for a sentence, and cuts a long list short.
func listed(names []string) string {
	const most = 6
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most-1], ", "), len(names)-most+1)
	}
	return member.List(names)
}
