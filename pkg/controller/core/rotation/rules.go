package rotation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/placement"
)

// Rule makes a change to one field of the pod template cheaper than a restart.
type Rule struct {
	// Path has [*] for any index or key.
	Path string
	Mode v1alpha1.Action
	// when limits the rule to some changes. Nil means all.
	when func(change) bool
}

const silent, inPlace = v1alpha1.ActionSilent, v1alpha1.ActionInPlace

// Rules are asked in order. A change that none of them takes is a Restart.
var Rules = []Rule{
	{"metadata.labels[*]", inPlace, unreadLabel},
	{"metadata.annotations[*]", inPlace, liveAnnotation},
	{"metadata.annotations[*]", silent, stampWithdrawn},
	{"spec.tolerations", inPlace, tolerationAdded},
	{"spec.containers[*].image", inPlace, inPlaceImage},
	{"spec.containers[*].resources.requests[*]", inPlace, resizable},
	{"spec.containers[*].resources.limits[*]", inPlace, resizable},
	{"spec.tolerations", silent, nil},
	{"spec.schedulerName", silent, nil},
	{"spec.terminationGracePeriodSeconds", silent, nil},
	{"spec.containers[*].imagePullPolicy", silent, nil},
	{"spec.initContainers[*].imagePullPolicy", silent, nil},
	{"spec.imagePullSecrets", silent, nil},
	{"spec.affinity", silent, nil},
	{"spec.nodeSelector", silent, nil},
	{"spec.topologySpreadConstraints", silent, nil},
}

// injectorLabels are the prefixes of labels that are read when a pod is created.
var injectorLabels = []string{
	"sidecar.istio.io/", "istio.io/", "service.istio.io/", "linkerd.io/", "kuma.io/", "consul.hashicorp.com/",
	"vault.hashicorp.com/", "azure.workload.identity/", "admission.datadoghq.com/", "tags.datadoghq.com/",
	"sidecar.opentelemetry.io/", "spiffe.io/",
}

// liveAnnotations are the prefixes of annotations that are read from running pods.
var liveAnnotations = []string{
	"prometheus.io/", "k8s.grafana.com/", "ad.datadoghq.com/", "co.elastic.logs", "co.elastic.metrics", "fluentbit.io/",
	"cluster-autoscaler.kubernetes.io/", "karpenter.sh/do-not-", "descheduler.alpha.kubernetes.io/",
}

func unreadLabel(c change) bool { return !hasPrefix(c.key, injectorLabels) && !c.readByEnv("labels") }

func liveAnnotation(c change) bool {
	return (hasPrefix(c.key, liveAnnotations) || hasPrefix(c.key, c.spec.Rotation.LiveAnnotations)) &&
		!c.readByEnv("annotations")
}

// restartStamps are the annotations whose only purpose is to restart pods when they get a new value.
var restartStamps = []string{
	"kubectl.kubernetes.io/restartedAt", "cattle.io/timestamp", "reloader.stakater.com/last-reloaded-from",
	v1alpha1.AnnotationRestart,
}

// stampWithdrawn is true of a stamp that is removed, or set back to an earlier time. Neither asks for a restart.
func stampWithdrawn(c change) bool {
	if !slices.Contains(restartStamps, c.key) || c.readByEnv("annotations") {
		return false
	}
	stamp := c.To.Annotations[c.key]
	was, errWas := time.Parse(time.RFC3339, c.From.Annotations[c.key])
	is, errIs := time.Parse(time.RFC3339, stamp)
	return stamp == "" || (errWas == nil && errIs == nil && !is.After(was))
}

func tolerationAdded(c change) bool { return len(addedTolerations(c.From, c.To)) > 0 }

func inPlaceImage(c change) bool {
	return slices.Contains(c.spec.Rotation.InPlaceImages, c.To.Spec.Containers[c.index].Name)
}

func hasPrefix(key string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

func (c change) readByEnv(section string) bool {
	path := fmt.Sprintf("metadata.%s['%s']", section, c.key)
	for _, container := range slices.Concat(c.To.Spec.InitContainers, c.To.Spec.Containers) {
		for _, env := range container.Env {
			if env.ValueFrom != nil && env.ValueFrom.FieldRef != nil && env.ValueFrom.FieldRef.FieldPath == path {
				return true
			}
		}
	}
	return false
}

// addedTolerations includes those whose tolerationSeconds have changed.
func addedTolerations(from, to *corev1.PodTemplateSpec) []corev1.Toleration {
	return slices.DeleteFunc(slices.Clone(to.Spec.Tolerations), func(t corev1.Toleration) bool {
		return slices.ContainsFunc(from.Spec.Tolerations, func(old corev1.Toleration) bool { return same(old, t) })
	})
}

// Displaces reports whether the change leaves a pod on a node that no longer suits it.
func (d Diff) Displaces(node *corev1.Node) bool {
	from := placement.NeedsOf(&d.From.Spec)
	to := placement.NeedsOf(&d.To.Spec)
	return (d.Touches("spec.affinity", "spec.nodeSelector") && !to.Selects(node)) ||
		(from.Tolerates(node) && !to.Tolerates(node))
}
