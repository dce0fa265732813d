package proposal

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/shell"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/core/pdb"
	"quorate.dev/quorate/pkg/controller/core/preview"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Command is the one that makes the guard.
func (p *Proposal) Command(flags ...string) string {
	words := []string{"guard"}
	for _, name := range p.StatefulSets() {
		words = append(words, "statefulset/"+name)
	}
	return shell.Namespace(p.Namespace()).Quorate(append(words, flags...)...)
}

// Driven reports whether a guard has a driver, its own or its profile's.
func Driven(guard *v1alpha1.QuorumGuard) bool {
	return profiles.Defaulted(guard.AsSet()).Spec.Membership.HasDriver()
}

// Lacking is a sentence on what the templates do not give the driver, or "".
func (p *Proposal) Lacking() string {
	if len(p.Connection.Lacks) == 0 {
		return ""
	}
	return "The driver lacks " + strings.Join(p.Connection.Lacks, "; and ") + "."
}

// Uses is a sentence on the Secrets that a guard's driver reads, or "".
func Uses(guard *v1alpha1.QuorumGuard) string {
	var uses []string
	access := guard.Spec.Membership.Access()
	add := func(what string, source *v1alpha1.CredentialSource) {
		if source != nil && source.SecretKeyRef != nil {
			uses = append(uses,
				fmt.Sprintf("the %s in key %s of Secret %s", what, source.SecretKeyRef.Key, source.SecretKeyRef.Name))
		}
	}
	if c := access.Credentials; c != nil {
		add("password", c.Password)
		add("Sentinels' password", c.SentinelPassword)
		add("token", c.Token)
	}
	if access.TLS != nil {
		uses = append(uses, "the CA in Secret "+access.TLS.SecretName)
	}
	if len(uses) == 0 {
		return ""
	}
	return "The driver uses " + member.List(uses) + "."
}

// Tradeoff is a few sentences on why a guard lets a member go that the system cannot spare, or "".
func (p *Proposal) Tradeoff(guard *v1alpha1.QuorumGuard) string {
	_, cost := p.disruption(guard.Spec.Profile, Driven(guard))
	if cost == "" || guard.Spec.Disruption.WhenNoneSpare != v1alpha1.NoneSpareAllow {
		return ""
	}
	return "This layout can spare no member, which would block every drain. So the guard has whenNoneSpare: Allow, " +
		"and lets one member go at a time while the others are healthy. The cost is that " + cost +
		". An odd number of voters avoids that, if there are three or more and all keep data."
}

// Advice lists what would make a guard over these StatefulSets better.
func (p *Proposal) Advice(guard *v1alpha1.QuorumGuard) (advice []shell.Advice) {
	add := func(text string) {
		if text != "" {
			advice = append(advice, shell.Advice{Text: text})
		}
	}
	for _, w := range p.Workloads {
		for _, warning := range preview.PodWarnings(&w.Set.Spec.Template.Spec) {
			add("In StatefulSet " + w.Set.Name + ", " + warning + ".")
		}
		withoutData := slices.Contains(guard.Spec.WithoutData, w.Set.Name)
		if warning := preview.StatefulSetWarning(&guard.AsSet().Spec, w.Set, withoutData); warning != "" {
			add(strings.ToUpper(warning[:1]) + warning[1:] + ".")
		}
	}
	add(p.Tradeoff(guard))
	if names := guard.Spec.WithoutData; len(names) > 0 {
		add("The members of StatefulSet " + member.List(names) + " keep no data, so the guard names them under withoutData, " +
			"and takes their volumes for scratch space. Take that out if they ever keep data outside a claim.")
	}
	if !guard.Spec.Membership.Access().HasCredentials() {
		add(p.Connection.LoginAdvice)
	}
	add(p.Connection.Advice)
	return slices.Concat(advice, p.suggestPolicy(guard), p.suggestRestartOn(guard))
}

// Patch is the command that merges some fields into a guard's spec.
func Patch(guard *v1alpha1.QuorumGuard, spec v1alpha1.QuorumGuardSpec) string {
	fields, _ := json.Marshal(spec) // API types always encode.
	return shell.Namespace(guard.Namespace).Patch("quorumguard", guard.Name, "merge", `{"spec":`+string(fields)+`}`)
}

// suggestPolicy points out where the default for a system that is not known,
// which takes the members for voters, may not fit.
func (p *Proposal) suggestPolicy(guard *v1alpha1.QuorumGuard) []shell.Advice {
	size := p.Size()
	spare := pdb.Spare(&profiles.Defaulted(guard.AsSet()).Spec, size)
	chosen := guard.Spec.Profile != "" || guard.Spec.Disruption.Policy != ""
	if chosen || size == 0 || spare == 1 || p.System().Replication != system.Unknown {
		return nil
	}
	text := fmt.Sprintf("With no profile, the guard takes the members for voters, and spares %d of %d. "+
		"If they do not vote, have it spare one at a time.", spare, size)
	disruption := v1alpha1.DisruptionSpec{Policy: v1alpha1.PolicyOneAtATime}
	if size == 1 {
		text = "The guard cannot spare its only member, so a drain of that node waits. To accept the outage instead, allow it."
		disruption = v1alpha1.DisruptionSpec{WhenNoneSpare: v1alpha1.NoneSpareAllow}
	}
	return []shell.Advice{{Text: text, Command: Patch(guard, v1alpha1.QuorumGuardSpec{Disruption: disruption})}}
}

func (p *Proposal) suggestRestartOn(guard *v1alpha1.QuorumGuard) []shell.Advice {
	watched := sets.New(guard.Spec.Rotation.RestartOn.ConfigMaps...)
	missed := sets.New[string]()
	for _, w := range p.Workloads {
		if !followsConfiguration(w) {
			missed.Insert(configMapsOf(w)...)
		}
	}
	missed = missed.Difference(watched)
	if missed.Len() == 0 {
		return nil
	}
	restartOn := v1alpha1.RestartOn{ConfigMaps: sets.List(missed.Union(watched))}
	return []shell.Advice{{
		Text: "The pod template has no checksum of ConfigMap " + member.List(sets.List(missed)) +
			", so a changed configuration reaches each member only when it happens to restart. " +
			"With restartOn, such a change is a rollout.",
		Command: Patch(guard, v1alpha1.QuorumGuardSpec{Rotation: v1alpha1.RotationSpec{RestartOn: restartOn}}),
	}}
}

// followsConfiguration reports whether something acts on a change already:
// a checksum in the template, a reloader or an operator.
func followsConfiguration(w systems.Workload) bool {
	for key := range w.Set.Spec.Template.Annotations {
		digest := strings.Contains(key, "checksum") || system.HasWord(key, "hash", "sha", "sha256")
		if digest && !system.HasWord(key, "secret", "secrets", "tls", "token") {
			return true
		}
	}
	for key := range w.Set.Annotations {
		if system.HasWord(key, "reloader") {
			return true
		}
	}
	reloads := func(c corev1.Container) bool { return system.HasWord(c.Name+" "+c.Image, "reloader") }
	return metav1.GetControllerOfNoCopy(w.Set) != nil || slices.ContainsFunc(w.Set.Spec.Template.Spec.Containers, reloads)
}

// generatedName ends in Kustomize's hash of the content, so a change gives the template another name.
var generatedName = regexp.MustCompile(`-[245-9bcdfghkmt]{10}$`)

// configMapsOf lists those that bring the server variables, or files other than scripts and certificates.
func configMapsOf(w systems.Workload) (names []string) {
	for _, from := range w.Container.EnvFrom {
		if from.ConfigMapRef != nil {
			names = append(names, from.ConfigMapRef.Name)
		}
	}
	for _, file := range w.Files() {
		if file.Kind == system.ConfigMap && file.Configures() {
			names = append(names, file.Source)
		}
	}
	return slices.DeleteFunc(names, generatedName.MatchString)
}
