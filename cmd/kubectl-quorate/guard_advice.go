package main

import (
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/view"
	guardv1alpha1 "quorate.dev/quorate/pkg/apis/guard/v1alpha1"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/pdb"
	"quorate.dev/quorate/pkg/controller/preview"
)

// chartValues are the values that a system's usual chart has for its budget and its update strategy.
var chartValues = map[string]struct{ chart, noBudget, onDelete string }{
	"vault": {"HashiCorp's", "server.ha.disruptionBudget.enabled=false", "server.updateStrategyType=OnDelete"},
	"nats":  {"NATS'", "podDisruptionBudget.enabled=false", "statefulSet.merge.spec.updateStrategy.type=OnDelete"},
}

// leftToChange lists what keeps a guard from giving all that it can.
func leftToChange(guard *guardv1alpha1.QuorumGuard, facts member.Facts) (steps []view.Advice) {
	values, known := chartValues[guard.Spec.Profile]
	inChart := func(object metav1.Object, how, value string) string {
		switch release := object.GetAnnotations()[pdb.AnnotationHelmRelease]; {
		case release == "":
			return ""
		case known:
			return fmt.Sprintf(" Helm release %s has it, so %s its values; in %s chart that is %s.", release, how, values.chart, value)
		default:
			return " Helm release " + release + " has it, so " + how + " its values."
		}
	}
	for _, budget := range facts.ForeignBudgets {
		step := view.Advice{Text: "Switch off PodDisruptionBudget " + budget.Name + ". A pod under two budgets cannot be evicted, so drains keep to that one until it goes."}
		if hint := inChart(budget, "do that in", values.noBudget); hint != "" {
			step.Text += hint
		} else {
			step.Command = fmt.Sprintf("kubectl delete poddisruptionbudget %s -n %s", budget.Name, guard.Namespace)
		}
		steps = append(steps, step)
	}
	for _, set := range facts.Guard.StatefulSets {
		if warning := preview.PreStopWarning(&set.Object.Spec.Template.Spec); warning != "" {
			steps = append(steps, view.Advice{Text: "In StatefulSet " + set.Name + ", " + warning + "."})
		}
		switch cause := set.Unguarded(); {
		case cause == nil:
		case cause.Reason == guardv1alpha1.ReasonRollingUpdate:
			steps = append(steps, view.Advice{
				Text:    "Set the update strategy of StatefulSet " + set.Name + " to OnDelete with the command below. Until then its rollouts ask no budget." + inChart(set.Object, "after the command, set it also in", values.onDelete),
				Command: fmt.Sprintf(`kubectl patch statefulset %s -n %s --type merge -p '{"spec":{"updateStrategy":{"type":"OnDelete","rollingUpdate":null}}}'`, set.Name, guard.Namespace),
			})
		default:
			steps = append(steps, view.Advice{Text: "Rollouts are not guarded: " + cause.Message + "."})
		}
	}
	return append(steps, suggestProfileOrDriver(guard, facts.Guard.StatefulSets[0].Object)...)
}

// suggestProfileOrDriver offers the profile or the driver that Quorate has for a system, and the guard lacks.
func suggestProfileOrDriver(guard *guardv1alpha1.QuorumGuard, first *appsv1.StatefulSet) []view.Advice {
	again := "kubectl quorate guard statefulset/" + strings.Join(guard.StatefulSetNames(), " statefulset/") + " -n " + guard.Namespace
	if system, known := systems.Recognise(first); guard.Spec.Profile == "" && known && system.Profile != "" {
		return []view.Advice{{Text: "This looks like " + system.Name + ". With no profile, the guard spares one member and counts no votes.", Command: again + " --profile " + system.Profile}}
	}
	if _, optional := optionalDrivers[guard.Spec.Profile]; optional && !guard.Spec.Membership.HasDriver() {
		return []view.Advice{{
			Text:    "Turn on the driver, so that the leader restarts last. If the members need TLS or a password, set spec.membership instead.",
			Command: again + " --driver",
		}}
	}
	return nil
}

// awaitingUpdate lists the members that an earlier edit has left on an old revision, and
// that the guard would update, at once or when the strategy becomes OnDelete.
func awaitingUpdate(facts member.Facts) []*member.Member {
	s := member.Take(facts)
	return s.Where(func(m *member.Member) bool {
		set := s.Guard.Of(m.Ordinal)
		return m.Live() && s.Outdated(m) && set.OffLimits() == nil && (set.OnDelete() || set.BelowPartition(m.Ordinal))
	})
}

// pauseForPendingUpdate pauses a new guard, so that making it restarts nothing. One that is only
// printed is not paused, since a GitOps tool would put the annotation back.
func pauseForPendingUpdate(guard *guardv1alpha1.QuorumGuard, behind []*member.Member, printed bool) view.Advice {
	text := "An earlier edit has yet to reach " + member.Names(behind) + ". "
	if printed {
		return view.Advice{Text: text + "This guard would roll it out; to keep it from that, give it the annotation " + v1alpha1.AnnotationPaused + "."}
	}
	metav1.SetMetaDataAnnotation(&guard.ObjectMeta, v1alpha1.AnnotationPaused, "true")
	return view.Advice{Text: text + "So that nothing restarts, the guard is paused. Let it roll that out when you are ready.", Command: "kubectl quorate resume qg/" + guard.Name + " -n " + guard.Namespace}
}
