package audit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// needsQuorumToBeReady is false for a probe that is not known to, such as one that runs a script.
func (w *workload) needsQuorumToBeReady() bool {
	var signs system.ProbeSigns
	for _, family := range profiles.Catalogue {
		if slices.ContainsFunc(family.Products, func(p system.Product) bool { return p.Name == w.system.Name }) {
			signs = family.QuorumProbe
		}
	}
	return slices.ContainsFunc(w.Spec.Template.Spec.Containers, func(c corev1.Container) bool {
		return signs.Match(describeProbe(&c, c.ReadinessProbe)) || signs.Match(describeProbe(&c, c.StartupProbe))
	})
}

func describeProbe(container *corev1.Container, probe *corev1.Probe) string {
	switch {
	case probe == nil:
		return ""
	case probe.Exec != nil:
		return strings.Join(probe.Exec.Command, " ")
	case probe.HTTPGet != nil:
		return "get /" + strings.TrimPrefix(probe.HTTPGet.Path, "/")
	case probe.TCPSocket != nil:
		port := probe.TCPSocket.Port.IntVal
		for _, declared := range container.Ports {
			if declared.Name != "" && declared.Name == probe.TCPSocket.Port.StrVal {
				port = declared.ContainerPort
			}
		}
		return fmt.Sprint("tcp ", port)
	}
	return ""
}

// server is the container that runs the system, or else the first. It is empty if there is none.
func (w *workload) server() corev1.Container {
	containers := w.Spec.Template.Spec.Containers
	if len(containers) == 0 {
		return corev1.Container{}
	}
	i := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == w.system.Container })
	return containers[max(i, 0)]
}

// probe is the readiness probe that speaks for the server, or nil. An exporter's does not, but that of an agent
// which runs the server does, and so does that of a sidecar from the system's own makers.
func (w *workload) probe() *corev1.Probe {
	probe := w.server().ReadinessProbe
	for _, c := range w.Spec.Template.Spec.Containers {
		isMakers := system.HasWord(c.Name, "sidecar", "agent") &&
			system.HasWord(path.Base(c.Image), strings.ToLower(w.system.Name))
		if w.system.Container == "" || c.Name == w.system.Agent || isMakers {
			probe = cmp.Or(probe, c.ReadinessProbe)
		}
	}
	return probe
}
