package systems

import (
	"path"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system"
)

// Place is how long a volume keeps data. A later one keeps it longer.
type Place int

const (
	// WithPod is an emptyDir, an ephemeral volume, or the container's own files.
	WithPod Place = iota
	// OnNode is a hostPath.
	OnNode
	// Lasting is a claim, or a volume on the network.
	Lasting
)

// Volume is where a server keeps its data.
type Volume struct {
	Place Place
	// Name is such as "emptyDir data". It is "" for a lasting volume, and for none.
	Name string
}

// IsData reports whether a mount looks like the place of a server's data.
func IsData(mount corev1.VolumeMount) bool {
	names := mount.Name + " " + path.Base(mount.MountPath)
	return !mount.ReadOnly &&
		system.HasWord(names, "data", "datadir", "pgdata", "storage", "persistence", "raft", "jetstream")
}

// DataVolume goes by the server's mounts that look like the place of its data. With none, any lasting volume counts.
func DataVolume(set *appsv1.StatefulSet, id system.Identity) Volume {
	var mounted []Volume
	atDataPath := false
	for _, container := range set.Spec.Template.Spec.Containers {
		for _, mount := range container.VolumeMounts {
			usual := path.Clean(mount.MountPath) == id.DataPath
			if container.Name != id.Container || (!usual && !IsData(mount)) {
				continue
			}
			if volume := volumeNamed(set, mount.Name); volume != (Volume{}) {
				mounted = append(mounted, volume)
				atDataPath = atDataPath || usual
			}
		}
	}
	lasts := func(v corev1.Volume) bool { return volumeOf(v).Place == Lasting }
	hasLasting := len(set.Spec.VolumeClaimTemplates) > 0 || slices.ContainsFunc(set.Spec.Template.Spec.Volumes, lasts)
	// A name alone is too weak a sign to count against a claim.
	if len(mounted) > 0 && (atDataPath || !hasLasting) {
		return slices.MaxFunc(mounted, func(a, b Volume) int { return int(a.Place - b.Place) })
	}
	if hasLasting {
		return Volume{Place: Lasting}
	}
	local := member.LocalData(&set.Spec.Template, false)
	if local.HostPath != "" {
		return Volume{OnNode, "hostPath " + local.HostPath}
	}
	return Volume{Place: WithPod}
}

func volumeNamed(set *appsv1.StatefulSet, name string) Volume {
	volumes := set.Spec.Template.Spec.Volumes
	i := slices.IndexFunc(volumes, func(v corev1.Volume) bool { return v.Name == name })
	// A claim template takes the place of a volume that has its name.
	hasName := func(c corev1.PersistentVolumeClaim) bool { return c.Name == name }
	if i < 0 || slices.ContainsFunc(set.Spec.VolumeClaimTemplates, hasName) {
		return Volume{Place: Lasting}
	}
	return volumeOf(volumes[i])
}

func volumeOf(v corev1.Volume) Volume {
	switch {
	case v.HostPath != nil:
		return Volume{OnNode, "hostPath " + v.Name}
	case v.EmptyDir != nil || v.VolumeSource == corev1.VolumeSource{}:
		return Volume{WithPod, "emptyDir " + v.Name}
	case v.Ephemeral != nil:
		return Volume{WithPod, "ephemeral volume " + v.Name}
	case v.CSI != nil, v.Image != nil, v.ConfigMap != nil, v.Secret != nil, v.Projected != nil, v.DownwardAPI != nil:
		return Volume{} // It holds what the server reads, whatever its name.
	}
	return Volume{Place: Lasting}
}
