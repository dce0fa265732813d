package render

import (
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// VariablePrefix starts the names of the variables that a pod is introduced by.
const VariablePrefix = "QUORATE_"

// Introduce gives each of a pod's containers the QUORATE_* variables. They come
// first, so that the template's own can refer to them or replace them.
func Introduce(pod *corev1.Pod, spec *v1alpha1.QuorumSetSpec, in system.Introduction) {
	for _, containers := range [][]corev1.Container{pod.Spec.InitContainers, pod.Spec.Containers} {
		for i := range containers {
			containers[i].Env = append(Variables(in, &spec.Membership), containers[i].Env...)
		}
	}
}

// Variables is the introduction as a container gets it.
func Variables(in system.Introduction, spec *v1alpha1.MembershipSpec) []corev1.EnvVar {
	bootstrap := "join"
	if in.Founding {
		bootstrap = "found"
	}
	hosts := in.EachPeer(func(p driver.Peer) string { return p.Host })
	env := []corev1.EnvVar{
		{Name: "NAME", Value: in.Self.Name},
		{Name: "INDEX", Value: strconv.Itoa(in.Self.Ordinal)},
		{Name: "HOST", Value: in.Self.Host},
		{Name: "DOMAIN", Value: in.Domain},
		{Name: "PEERS", Value: strings.Join(hosts, ",")},
		{Name: "BOOTSTRAP", Value: bootstrap},
	}
	for _, family := range profiles.Catalogue {
		if family.Variables != nil {
			env = append(env, family.Variables(spec, in)...)
		}
	}
	for i := range env {
		env[i].Name = VariablePrefix + env[i].Name
	}
	return env
}

// HostVariable is the one variable that is read back from a live pod.
const HostVariable = VariablePrefix + "HOST"
