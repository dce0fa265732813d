package member

import (
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// LocalVolumes are the volumes, other than claims, in which a pod may keep its data.
// Each field names the first of its kind, or is empty.
type LocalVolumes struct {
	// EmptyDir goes with its pod, and so does Ephemeral.
	EmptyDir, Ephemeral string
	// HostPath stays on its node.
	HostPath string
	// None is set if the main container has no volume to write to, and so only its own file system.
	None bool
}

// GoesWithPod describes a place that is deleted with its pod, as in "emptyDir data", or returns "".
func (v LocalVolumes) GoesWithPod() string {
	switch {
	case v.EmptyDir != "":
		return "emptyDir " + v.EmptyDir
	case v.Ephemeral != "":
		return "ephemeral volume " + v.Ephemeral
	case v.None:
		return InContainer
	}
	return ""
}

// LocalData finds where a pod that has no claim keeps its data: in the volumes that its
// main container can write to. A pod that has a claim is taken to keep its data there.
func LocalData(template *corev1.PodTemplateSpec, hasClaimTemplates bool) LocalVolumes {
	var found LocalVolumes
	spec := &template.Spec
	if hasClaimTemplates || len(spec.Containers) == 0 {
		return found
	}
	main := &spec.Containers[v1alpha1.MainContainer(template)]
	if len(main.VolumeDevices) > 0 {
		return found
	}
	for _, mount := range slices.Backward(main.VolumeMounts) {
		i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })
		if i < 0 || mount.ReadOnly || holdsNoData(mount.MountPath) {
			continue
		}
		source := spec.Volumes[i].VolumeSource
		switch {
		case source.EmptyDir != nil || source == corev1.VolumeSource{}:
			found.EmptyDir = mount.Name
		case source.Ephemeral != nil:
			found.Ephemeral = mount.Name
		case source.HostPath != nil && isDirectory(source.HostPath):
			found.HostPath = mount.Name
		case source.HostPath == nil && !onlyConfigures(&source):
			return LocalVolumes{} // It is a claim, or storage such as NFS that outlives the pod as a claim does.
		}
	}
	found.None = found == LocalVolumes{}
	return found
}

// onlyConfigures is true of the volumes that a container cannot keep anything in.
// An inline CSI volume usually brings secrets.
func onlyConfigures(source *corev1.VolumeSource) bool {
	return source.ConfigMap != nil || source.Secret != nil || source.Projected != nil || source.DownwardAPI != nil ||
		source.Image != nil ||
		source.CSI != nil
}

// systemDirectories hold devices, sockets, settings and logs.
var systemDirectories = []string{"/dev/", "/proc/", "/sys/", "/run/", "/var/run/", "/var/log/", "/etc/"}

func holdsNoData(directory string) bool {
	directory = path.Join("/", directory) + "/"
	return slices.ContainsFunc(systemDirectories, func(system string) bool { return strings.HasPrefix(directory, system) })
}

func isDirectory(source *corev1.HostPathVolumeSource) bool {
	kind := ptr.Deref(source.Type, corev1.HostPathUnset)
	return kind == corev1.HostPathUnset || kind == corev1.HostPathDirectory || kind == corev1.HostPathDirectoryOrCreate
}

// KeepsData reports whether a member may have data, and the user has not accepted its loss.
func (s *Snapshot) KeepsData(m *Member) bool {
	return !m.WithoutData && !s.Set.Spec.Disruption.AcceptDataLoss &&
		profiles.Of(s.Set.Spec.Profile).Data != system.DataNone
}

// LocalDataOf is [LocalData] for a member, unless its data may be lost or its profile says that it has none.
func (s *Snapshot) LocalDataOf(m *Member, template *corev1.PodTemplateSpec) LocalVolumes {
	if !s.KeepsData(m) || len(m.Claims) > 0 {
		return LocalVolumes{}
	}
	return LocalData(template, len(m.ClaimNames) > 0)
}

// LosesDataWithPod describes where a member keeps data that its next pod will not have, as
// in "emptyDir data", or returns "". With no profile, an emptyDir is taken for scratch space.
func (s *Snapshot) LosesDataWithPod(m *Member) string {
	if m.Volatile && !s.Set.Spec.Disruption.AcceptDataLoss {
		return InMemory
	}
	local := s.LocalDataOf(m, &s.RevisionOf(m).Template)
	if volume := local.GoesWithPod(); volume != "" && profiles.Of(s.Set.Spec.Profile).Data != system.DataUnknown {
		return volume
	}
	return ""
}

const (
	// InMemory is where a member with no persistence keeps its data.
	InMemory = "memory"
	// InContainer is where a member with no volume keeps its data.
	InContainer = "its container's file system"
)

// GoesWithContainer reports whether data that is kept in such a place is lost as soon as the container stops.
func GoesWithContainer(where string) bool { return where == InMemory || where == InContainer }

// OnlyCopy reports whether the driver says that some data is on one member alone,
// and the user has not accepted its loss.
func (s *Snapshot) OnlyCopy() bool {
	return s.View.Spare != nil && *s.View.Spare <= 0 && !s.Set.Spec.Disruption.AcceptDataLoss
}
