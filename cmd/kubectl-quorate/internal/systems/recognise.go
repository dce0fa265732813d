// Package systems tells from a StatefulSet which system of the catalogue it runs, and where it keeps its data.
package systems

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// helperWords, in the name of a container, an image or a component, mark what runs beside a server.
var helperWords = []string{
	"backup", "benchmark", "box", "cli", "commander", "connect", "console", "csi", "dashboards", "dataplane", "defrag",
	"envoy", "exporter", "fluent", "fluentd", "injector", "logger", "metrics", "operator", "proxy", "reloader", "restore",
	"sidecar", "snapshot", "toolbox", "tools", "ui",
}

// decoration is what mirrors and vendors put around an image's own name.
var decoration = regexp.MustCompile(
	`^(mirrored-[a-z0-9]+|bitnami|library|hardened)-|(-(enterprise|oss|fips|ubi\d*|amd64|arm64|unprivileged|\d+))+$`)

// recognise reports which system a pod's servers run. An image counts for more
// than a label, and a known image beside some other application counts for nothing.
func recognise(servers []*system.Evidence) (system.Identity, bool) {
	for i, e := range servers {
		if p := productOf(e); p != nil && (i == 0 || isNamedAfter(e, p)) {
			if id, isServer := p.refined(e); isServer {
				return id, true
			}
		}
	}
	if len(servers) > 0 && productOf(servers[0]) == nil {
		if p := labelled(servers[0]); p != nil {
			return p.refined(servers[0])
		}
	}
	return system.Identity{}, false
}

// OfProfile is the system that a profile is for.
func OfProfile(profile string) (id system.Identity, known bool) {
	for _, family := range profiles.Catalogue {
		if profile != "" && family.Profile == profile {
			return product{family.Products[0], family}.identity(), true
		}
		for _, part := range family.Parts {
			if part.Profile == profile {
				id.Name = family.Products[0].Name
				id.Profile = profile
				id.Become(part.Role, part.Replication)
				return id, true
			}
		}
	}
	return id, false
}

func evidenceOf(set *appsv1.StatefulSet, c *corev1.Container, sources system.Sources) *system.Evidence {
	e := &system.Evidence{Set: set, Container: c, Image: imageName(c.Image), Command: commandOf(c), Sources: sources}
	e.HasData = DataVolume(set, system.Identity{}).Place != WithPod || slices.ContainsFunc(c.VolumeMounts, IsData)
	return e
}

// mainContainer is empty if the pod has none.
func mainContainer(set *appsv1.StatefulSet) *corev1.Container {
	template := &set.Spec.Template
	if len(template.Spec.Containers) == 0 {
		return &corev1.Container{}
	}
	return &template.Spec.Containers[v1alpha1.MainContainer(template)]
}

func serversOf(set *appsv1.StatefulSet, sources system.Sources) (servers []*system.Evidence) {
	for _, c := range set.Spec.Template.Spec.Containers {
		e := evidenceOf(set, &c, sources)
		runsClient := func(family system.Family) bool {
			return len(e.Command) > 0 && slices.Contains(family.Clients, e.Command[0])
		}
		if !e.NamedWith(helperWords...) && !slices.ContainsFunc(profiles.Catalogue, runsClient) {
			servers = append(servers, e)
		}
	}
	for _, e := range servers {
		e.Servers = servers
	}
	return servers
}

// imageName drops the registry, the path, the tag and the digest.
func imageName(image string) string {
	image, _, _ = strings.Cut(strings.ToLower(image), "@")
	name, _, _ := strings.Cut(path.Base(image), ":")
	return decoration.ReplaceAllString(name, "")
}

func commandOf(c *corev1.Container) (words []string) {
	line := strings.ToLower(strings.Join(slices.Concat(c.Command, c.Args), " "))
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`="';`, r) }
	for word := range strings.FieldsFuncSeq(line, separates) {
		words = append(words, path.Base(word))
	}
	return words
}

type product struct {
	system.Product
	family system.Family
}

func (p product) identity() system.Identity {
	return system.Identity{
		Name:        p.Name,
		Profile:     p.family.Profile,
		Replication: p.family.Replication,
		Port:        p.Port,
		DataPath:    p.DataPath,
	}
}

func (p product) refined(e *system.Evidence) (system.Identity, bool) {
	id := p.identity()
	id.Container = e.Container.Name
	if strings.Contains(e.Container.Image, "bitnami") {
		id.DataPath = "/bitnami/" + strings.ReplaceAll(strings.ToLower(p.Name), " ", "-")
	}
	if p.family.Refine != nil && !p.family.Refine(&id, e) {
		return system.Identity{}, false
	}
	return id, true
}

func probedOverHTTPS(c *corev1.Container) bool {
	probes := []*corev1.Probe{c.ReadinessProbe, c.LivenessProbe, c.StartupProbe}
	return slices.ContainsFunc(probes, func(p *corev1.Probe) bool {
		return p != nil && p.HTTPGet != nil && p.HTTPGet.Scheme == corev1.URISchemeHTTPS
	})
}

func named(name string) *product {
	for _, family := range profiles.Catalogue {
		for _, p := range family.Products {
			if slices.Contains(p.Images, name) {
				return &product{p, family}
			}
		}
	}
	return nil
}

// productOf goes by the container alone.
func productOf(e *system.Evidence) *product {
	for _, family := range profiles.Catalogue {
		if family.Disguised != nil && family.Disguised(e) {
			return &product{family.Products[0], family}
		}
	}
	if p := named(e.Image); p != nil {
		return p
	}
	return inAnotherImage(e)
}

// inAnotherImage goes by the program that a container starts,
// or else by its name together with both of a product's ports.
func inAnotherImage(e *system.Evidence) *product {
	for _, family := range profiles.Catalogue {
		for _, p := range family.Products {
			listens := p.PeerPort != 0 && e.ListensOn(p.PeerPort) && e.ListensOn(p.Port)
			if e.Starts(p.Programs...) || (listens && hasNameOf(e, p)) {
				return &product{p, family}
			}
		}
	}
	return nil
}

func hasNameOf(e *system.Evidence, p system.Product) bool {
	return system.HasWord(e.Name(), p.Images...) || e.Called(p.Images...) || e.NamedWith(p.Images...)
}

// isNamedAfter reports whether the workload calls itself by a product's name.
func isNamedAfter(e *system.Evidence, p *product) bool {
	isDefault := e.Container.Name == e.Set.Spec.Template.Annotations["kubectl.kubernetes.io/default-container"]
	names := strings.Join([]string{e.Name(), e.Label(system.LabelName), e.Label("app")}, " ")
	return e.Container.Name == e.Set.Name || isDefault || system.HasWord(names, p.Images...)
}

// labelled goes by labels, for an image of someone's own. Anything may be called
// app: vault, so the older labels count only with a container or a port to match.
func labelled(e *system.Evidence) *product {
	if system.HasWord(e.Label(system.LabelComponent)+" "+e.Label("component"), helperWords...) {
		return nil
	}
	if p := named(e.Label(system.LabelName)); p != nil {
		return p
	}
	for _, key := range []string{"app", "application"} {
		if p := named(e.Label(key)); p != nil && (e.NamedWith(p.Images...) || e.ListensOn(p.Port)) {
			return p
		}
	}
	return nil
}

// GuardName is the default name of a guard over StatefulSets:
// the words that all their names begin with, or else the first name.
func GuardName(names []string) string {
	for prefix := names[0]; prefix != ""; prefix = prefix[:max(0, strings.LastIndexByte(prefix, '-'))] {
		if !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name+"-", prefix+"-") }) {
			return prefix
		}
	}
	return names[0]
}
