package minio

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// mismatch follows what a server checks when it starts. It does not serve until enough peers have its
// own binary, its list of pools and its MINIO_ variables, and it reaches them with the root credentials.
func mismatch(a, b *corev1.PodTemplateSpec) string {
	one := serverOf(a)
	other := serverOf(b)
	if !sameImage(one.Image, other.Image) {
		return "the image"
	}
	if !slices.Equal(poolsOf(one), poolsOf(other)) {
		return "the list of servers"
	}
	ones := sharedOf(a)
	others := sharedOf(b)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(ones)), slices.Sorted(maps.Keys(others))) {
		if ones[name] != others[name] {
			return name
		}
	}
	return ""
}

func serverOf(template *corev1.PodTemplateSpec) *corev1.Container {
	return &template.Spec.Containers[v1alpha1.MainContainer(template)]
}

// sameImage allows for the move of an image to another registry.
func sameImage(a, b string) bool {
	repositoryA, tagA, digestA := v1alpha1.SplitImage(a)
	repositoryB, tagB, digestB := v1alpha1.SplitImage(b)
	if digestA != "" && digestB != "" {
		return digestA == digestB
	}
	namesRelease := tagA != "" && tagA != "latest"
	return a == b || (namesRelease && tagA == tagB && path.Base(repositoryA) == path.Base(repositoryB))
}

// pool matches the address of some servers' drives, as in http://minio-{0...3}.minio/data.
var pool = regexp.MustCompile(`https?://[^\s"';/]+/[^\s"';]+`)

func poolsOf(c *corev1.Container) []string {
	return pool.FindAllString(strings.Join(slices.Concat(c.Command, c.Args), " "), -1)
}

const variablePrefix = "MINIO_"

// ownVariables may differ between servers.
var ownVariables = []string{
	"MINIO_OPTS", "MINIO_CERT_PASSWD", "MINIO_SERVER_DEBUG", "MINIO_DSYNC_TRACE",
	"MINIO_OPERATOR_VERSION", "MINIO_VSPHERE_PLUGIN_VERSION", "MINIO_CI_CD",
}

// sharedOf has the settings that all servers must share, each under its name in a sentence. No value is "".
func sharedOf(template *corev1.PodTemplateSpec) map[string]string {
	shared := map[string]string{}
	server := serverOf(template)
	for _, v := range server.Env {
		if strings.HasPrefix(v.Name, variablePrefix) && !slices.Contains(ownVariables, v.Name) {
			shared["the variable "+v.Name] = sourceOf(v)
		}
	}
	for _, from := range server.EnvFrom {
		if !strings.HasPrefix(variablePrefix, from.Prefix) && !strings.HasPrefix(from.Prefix, variablePrefix) {
			continue
		}
		if from.SecretRef != nil {
			shared["the variables from Secret "+from.SecretRef.Name] += "prefix " + from.Prefix
		}
		if from.ConfigMapRef != nil {
			shared["the variables from ConfigMap "+from.ConfigMapRef.Name] += "prefix " + from.Prefix
		}
	}
	// Charts keep a checksum of the Secret that has the root credentials.
	for key, checksum := range template.Annotations {
		if system.HasWord(key, "checksum") && system.HasWord(key, "credentials", "secret", "secrets") {
			shared["the Secret behind the annotation "+key] = "checksum " + checksum
		}
	}
	return shared
}

// sourceOf leaves out the fields that Kubernetes gives defaults.
func sourceOf(v corev1.EnvVar) string {
	from := v.ValueFrom
	switch {
	case from == nil:
		return "value " + v.Value
	case from.SecretKeyRef != nil:
		return "Secret " + from.SecretKeyRef.Name + " " + from.SecretKeyRef.Key
	case from.ConfigMapKeyRef != nil:
		return "ConfigMap " + from.ConfigMapKeyRef.Name + " " + from.ConfigMapKeyRef.Key
	case from.FieldRef != nil:
		return "field " + from.FieldRef.FieldPath
	}
	return "another source"
}
