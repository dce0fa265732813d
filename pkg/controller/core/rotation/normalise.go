package rotation

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Normalise applies the defaults that the API server gives a pod, so that spelling one out is no change.
func Normalise(template *corev1.PodTemplateSpec) {
	template.ObjectMeta = metav1.ObjectMeta{
		Labels:      template.Labels,
		Annotations: template.Annotations,
		Finalizers:  template.Finalizers,
	}
	spec := &template.Spec
	spec.Hostname = ""
	spec.Subdomain = "" // The member's identity replaces both.
	spec.ServiceAccountName = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")
	spec.DeprecatedServiceAccount = ""
	orValue(&spec.DNSPolicy, corev1.DNSClusterFirst)
	orValue(&spec.RestartPolicy, corev1.RestartPolicyAlways)
	orValue(&spec.SchedulerName, corev1.DefaultSchedulerName)
	orPointer(&spec.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
	orPointer(&spec.EnableServiceLinks, corev1.DefaultEnableServiceLinks)
	dropEmpty(&spec.SecurityContext)
	dropEmpty(&spec.DNSConfig)
	dropEmpty(&spec.Resources)
	if spec.Affinity != nil {
		dropEmpty(&spec.Affinity.NodeAffinity)
		dropEmpty(&spec.Affinity.PodAffinity)
		dropEmpty(&spec.Affinity.PodAntiAffinity)
		dropEmpty(&spec.Affinity)
	}
	for i := range spec.Tolerations {
		orValue(&spec.Tolerations[i].Operator, corev1.TolerationOpEqual)
	}
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			normaliseContainer(&containers[i], spec.HostNetwork)
		}
	}
	for i := range spec.Volumes {
		normaliseVolume(&spec.Volumes[i].VolumeSource)
	}
	for _, file := range downwardFiles(spec) {
		normaliseRefs(file.FieldRef, file.ResourceFieldRef)
	}
	slices.SortStableFunc(spec.Volumes, func(a, b corev1.Volume) int { return cmp.Compare(a.Name, b.Name) })
}

// Normalised is a copy of a pod with those defaults applied.
func Normalised(pod *corev1.Pod) *corev1.Pod {
	template := corev1.PodTemplateSpec{Spec: *pod.Spec.DeepCopy()}
	Normalise(&template)
	return &corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: template.Spec}
}

func normaliseContainer(c *corev1.Container, hostNetwork bool) {
	orValue(&c.ImagePullPolicy, pullPolicy(c.Image))
	orValue(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orValue(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	dropEmpty(&c.SecurityContext)
	dropEmpty(&c.Lifecycle)
	c.ResizePolicy = slices.DeleteFunc(c.ResizePolicy, func(p corev1.ContainerResizePolicy) bool {
		return p.RestartPolicy == corev1.NotRequired
	})
	c.Resources = v1alpha1.WithRequests(c.Resources)
	for i := range c.Ports {
		orValue(&c.Ports[i].Protocol, corev1.ProtocolTCP)
		if hostNetwork {
			orValue(&c.Ports[i].HostPort, c.Ports[i].ContainerPort)
		}
	}
	for _, env := range c.Env {
		if env.ValueFrom != nil {
			normaliseRefs(env.ValueFrom.FieldRef, env.ValueFrom.ResourceFieldRef)
		}
	}
	for _, probe := range []*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
		normaliseProbe(probe)
	}
	if c.Lifecycle != nil {
		for _, handler := range []*corev1.LifecycleHandler{c.Lifecycle.PostStart, c.Lifecycle.PreStop} {
			if handler != nil {
				normaliseHTTPGet(handler.HTTPGet)
			}
		}
	}
}

func pullPolicy(image string) corev1.PullPolicy {
	if _, tag, digest := v1alpha1.SplitImage(image); tag == "latest" || tag+digest == "" {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}

func normaliseProbe(probe *corev1.Probe) {
	if probe == nil {
		return
	}
	orValue(&probe.TimeoutSeconds, 1)
	orValue(&probe.PeriodSeconds, 10)
	orValue(&probe.SuccessThreshold, 1)
	orValue(&probe.FailureThreshold, 3)
	normaliseHTTPGet(probe.HTTPGet)
	if probe.GRPC != nil {
		orPointer(&probe.GRPC.Service, "")
	}
}

func normaliseHTTPGet(get *corev1.HTTPGetAction) {
	if get != nil {
		orValue(&get.Path, "/")
		orValue(&get.Scheme, corev1.URISchemeHTTP)
	}
}

func normaliseRefs(field *corev1.ObjectFieldSelector, quantity *corev1.ResourceFieldSelector) {
	if field != nil {
		orValue(&field.APIVersion, "v1")
	}
	if quantity != nil && quantity.Divisor.IsZero() {
		quantity.Divisor = resource.MustParse("1")
	}
}

func normaliseVolume(v *corev1.VolumeSource) {
	switch {
	case *v == corev1.VolumeSource{}:
		v.EmptyDir = &corev1.EmptyDirVolumeSource{}
	case v.ConfigMap != nil:
		orPointer(&v.ConfigMap.DefaultMode, corev1.ConfigMapVolumeSourceDefaultMode)
	case v.Secret != nil:
		orPointer(&v.Secret.DefaultMode, corev1.SecretVolumeSourceDefaultMode)
	case v.HostPath != nil:
		orPointer(&v.HostPath.Type, corev1.HostPathUnset)
	case v.DownwardAPI != nil:
		orPointer(&v.DownwardAPI.DefaultMode, corev1.DownwardAPIVolumeSourceDefaultMode)
	case v.Ephemeral != nil && v.Ephemeral.VolumeClaimTemplate != nil:
		orPointer(&v.Ephemeral.VolumeClaimTemplate.Spec.VolumeMode, corev1.PersistentVolumeFilesystem)
	case v.Projected != nil:
		orPointer(&v.Projected.DefaultMode, corev1.ProjectedVolumeSourceDefaultMode)
		for _, source := range v.Projected.Sources {
			if source.ServiceAccountToken != nil {
				orPointer(&source.ServiceAccountToken.ExpirationSeconds, 3600)
			}
		}
	}
}

func orValue[T comparable](field *T, fallback T) { *field = cmp.Or(*field, fallback) }

func orPointer[T any](field **T, fallback T) { *field = cmp.Or(*field, &fallback) }

func dropEmpty[T any](field **T) {
	if *field != nil && equality.Semantic.DeepEqual(*field, new(T)) {
		*field = nil
	}
}
