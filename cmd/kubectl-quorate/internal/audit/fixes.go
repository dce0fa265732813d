package audit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/proposal"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// managed warns that something would undo a change to an object, or is "".
func managed(object metav1.Object) string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return comment(fmt.Sprintf("An operator manages %s and may undo this. The change belongs in its resource, %s %s.",
			object.GetName(), owner.Kind, owner.Name))
	}
	labels := object.GetLabels()
	labelled := labels["app.kubernetes.io/managed-by"] == "Helm" || labels["heritage"] == "Helm" ||
		labels["helm.sh/chart"] != ""
	if labelled || object.GetAnnotations()["meta.helm.sh/release-name"] != "" {
		return comment(fmt.Sprintf("Helm manages %s and may undo this. The change belongs in the chart's values.",
			object.GetName()))
	}
	return ""
}

func (g *group) forEach(sets []*workload, fix func(*workload) string) string {
	return script(mapped(sets, func(w *workload) string { return script(managed(w), fix(w)) })...)
}

// guardName is that of the system's guard, or "". A budget gives it away while guards are unseen.
func (g *group) guardName() string {
	if g.guard != nil {
		return g.guard.Name
	}
	return cmp.Or(mapped(g.budgets, (*budget).guardName)...)
}

// guardCommand puts the whole system under one guard. It is "" if that is so already.
func (g *group) guardCommand() string {
	if g.guardName() != "" {
		return g.widenGuard()
	}
	p := g.proposal()
	guard := p.Guard("", p.Foreseen())
	command := p.Command()
	if p.Profile != "" {
		command = p.Command("--profile", p.Profile)
	}
	var lines []string
	if lacking := p.Lacking(); lacking != "" {
		lines = append(lines, comment(lacking+" Unless it sees the members all the same, the guard goes by readiness."))
	}
	for _, note := range []string{proposal.Uses(guard), p.Tradeoff(guard)} {
		if note != "" {
			lines = append(lines, comment(note))
		}
	}
	lines = append(lines, command)
	// The guard would count votes among members that are not known to have any,
	// and so spare neither of two, or several at once.
	size := p.Size()
	if !g.understood() && guard.Spec.Profile == "" && (size == 2 || size > 4) {
		oneAtATime := v1alpha1.DisruptionSpec{Policy: v1alpha1.PolicyOneAtATime}
		lines = append(lines, proposal.Patch(guard, v1alpha1.QuorumGuardSpec{Disruption: oneAtATime}))
	}
	return script(lines...)
}

func (g *group) widenGuard() string {
	outside := g.outsideGuard()
	if len(outside) == 0 {
		return ""
	}
	names := slices.Concat(g.guard.StatefulSetNames(), namesOf(outside))
	others := mapped(where(outside, func(w *workload) bool { return w.guard != nil }), func(w *workload) string {
		return g.Kubectl("delete", "quorumguard", w.guard.Name)
	})
	slices.Sort(others)
	return script(g.Patch("quorumguard", g.guard.Name, "merge", `{"spec":{"statefulSets":`+inJSON(names)+`}}`),
		script(slices.Compact(others)...))
}

func byName(operator metav1.LabelSelectorOperator, pods []*pod) metav1.LabelSelectorRequirement {
	return metav1.LabelSelectorRequirement{
		Key:      appsv1.StatefulSetPodNameLabel,
		Operator: operator,
		Values:   mapped(pods, nameOfPod),
	}
}

// selector selects the members. Several StatefulSets need have no label in common.
func (g *group) selector() *metav1.LabelSelector {
	if own := g.sets[0].Spec.Selector; len(g.sets) == 1 && own != nil && len(own.MatchLabels) > 0 {
		return own
	}
	return &metav1.LabelSelector{
		MatchExpressions: []metav1.LabelSelectorRequirement{byName(metav1.LabelSelectorOpIn, g.members)},
	}
}

// mendBudgets leaves one budget over all members, which lets one go at a time.
func (g *group) mendBudgets() string {
	b := g.budgets[0]
	if len(g.budgets) > 1 || g.selected[b] < len(g.members) || b.guardName() != "" {
		return g.replaceBudgets()
	}
	return script(managed(b),
		g.Patch("poddisruptionbudget", b.Name, "merge", `{"spec":{"maxUnavailable":1,"minAvailable":null}}`))
}

// replaceBudgets makes the guard first, so that it takes over as the budgets go.
func (g *group) replaceBudgets() string {
	return script(g.guardCommand(), g.withdraw(g.budgets))
}

// withdraw takes budgets off the system's pods, and leaves them on any others.
// It passes over a guard's, which would only be put back.
func (g *group) withdraw(budgets []*budget) string {
	budgets = where(budgets, func(b *budget) bool { return b.guardName() == "" })
	own := g.members
	if g.guard != nil {
		inOtherSets := func(p *pod) bool { return !slices.Contains(g.sets, p.set) }
		own = append(where(g.namespace.membersOf(g.guard), inOtherSets), own...)
	}
	return script(mapped(budgets, func(b *budget) string {
		shared := slices.ContainsFunc(b.pods, func(p *pod) bool { return !slices.Contains(own, p) })
		if !selectsAll(b.PodDisruptionBudget) && b.failure() == "" && !shared {
			return script(managed(b), g.Kubectl("delete", "poddisruptionbudget", b.Name))
		}
		narrowed := append(slices.Clone(b.Spec.Selector.MatchExpressions), byName(metav1.LabelSelectorOpNotIn, own))
		patch := `{"spec":{"selector":{"matchExpressions":` + inJSON(narrowed) + `}}}`
		return script(managed(b), g.Patch("poddisruptionbudget", b.Name, "merge", patch))
	})...)
}

// guardRollouts hands the rollouts that Kubernetes makes to the system's guard.
func (g *group) guardRollouts() string {
	if g.guard != nil && g.guard.Spec.Rollouts == v1alpha1.RolloutsNever {
		return script(g.guardCommand(), g.Patch("quorumguard", g.guard.Name, "merge", `{"spec":{"rollouts":"Auto"}}`))
	}
	return g.guardFully()
}

// takeRollouts hands the system's guard the rollouts that another controller makes.
func (g *group) takeRollouts(other string) string {
	guard := cmp.Or(g.guardName(), systems.GuardName(g.proposal().StatefulSets()))
	always := g.Patch("quorumguard", guard, "merge", `{"spec":{"rollouts":"Always"}}`)
	// If the other controller restarts pods too, both would roll them. So the patch is a comment, which pasting does not run.
	return script(g.guardFully(), comment("Only if "+other+" restarts no pods itself: "+always))
}

func (g *group) patchPods(w *workload, podSpec string) string {
	return g.Patch("statefulset", w.Name, "strategic", `{"spec":{"template":{"spec":`+podSpec+`}}}`)
}

func (g *group) spread(topologyKey string) string {
	constraint := inJSON(corev1.TopologySpreadConstraint{
		MaxSkew: 1, TopologyKey: topologyKey, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: g.selector(),
	})
	return script(
		comment("This acts as pods restart. "+
			"A member that a volume or a node selector ties to its place stays Pending until you replace that too."),
		g.forEach(g.sets, func(w *workload) string {
			return g.patchPods(w, `{"topologySpreadConstraints":[`+constraint+`]}`)
		}))
}

func (g *group) addProbe(w *workload) string {
	server := w.server()
	port := w.system.Port
	declared := slices.ContainsFunc(server.Ports, func(p corev1.ContainerPort) bool { return p.ContainerPort == port })
	if len(server.Ports) > 0 && !declared {
		port = server.Ports[0].ContainerPort
	}
	if port == 0 {
		return script(comment("The container names no port to try, so write a readinessProbe for it:"),
			g.Kubectl("edit", "statefulset", w.Name))
	}
	return script(comment("An open port is the least to ask for. The system's own health check is better."),
		g.patchPods(w,
			fmt.Sprintf(`{"containers":[{"name":%s,"readinessProbe":{"tcpSocket":{"port":%d}}}]}`, inJSON(server.Name), port)))
}

// recreate changes fields of the spec that are immutable. The file is what is left to go by if the last command fails.
func (g *group) recreate(w *workload, spec string) string {
	file := shell.Quote("./" + path.Base(w.Name) + ".statefulset.json")
	return script(
		g.Patch("statefulset", w.Name, "strategic", `{"spec":`+spec+`}`)+" --dry-run=client -o json > "+file+" &&",
		g.Kubectl("delete", "statefulset", w.Name, "--cascade=orphan")+" &&",
		shell.Command("kubectl", "create", "-n", g.namespace.name, "-f")+" "+file)
}

// addClaim puts a claim where the data is. A claim template takes the place of a volume that has its name.
func (g *group) addClaim(w *workload) string {
	server := w.server()
	mount := corev1.VolumeMount{Name: "data", MountPath: cmp.Or(w.system.DataPath, "/data")}
	holdsData := func(m corev1.VolumeMount) bool { return systems.IsData(m) || m.MountPath == mount.MountPath }
	if i := slices.IndexFunc(server.VolumeMounts, holdsData); i >= 0 {
		mount = server.VolumeMounts[i]
	}
	claim := `{"metadata":{"name":` + inJSON(mount.Name) +
		`},"spec":{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"10Gi"}}}}`
	container := `{"name":` + inJSON(server.Name) + `,"volumeMounts":[` + inJSON(mount) + `]}`
	return script(
		comment("Back the data up, and check the path and the size. Claims cannot be added, so this makes the StatefulSet again."),
		g.recreate(w, `{"volumeClaimTemplates":[`+claim+`],"template":{"spec":{"containers":[`+container+`]}}}`),
		comment("Then delete the pods, lowest ordinal first, each once the one before has rejoined and caught up."))
}

// comment stays on one line, whatever a name in it holds.
func comment(text string) string {
	return "# " + strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")
}

// script joins lines, and leaves out the empty ones.
func script(lines ...string) string {
	return strings.Join(where(lines, func(line string) bool { return line != "" }), "\n")
}

// inJSON is for strings and API types, which always encode.
func inJSON[T any](value T) string {
	data, _ := json.Marshal(value)
	return string(data)
}
