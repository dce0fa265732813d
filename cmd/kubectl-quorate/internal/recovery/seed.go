package recovery

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/audit"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/member"
	"quorate.dev/quorate/pkg/controller/system"
)

// seed is the pod that fills the first member's new volumes, and the claims that it has those under.
type seed struct {
	Pod    *corev1.Pod                     `json:"pod"`
	Claims []*corev1.PersistentVolumeClaim `json:"claims"`
}

// sourceRoot is where that pod has the survivor's old volumes, or the backup's.
const sourceRoot = "/quorate/source"

// nextPod is a member as it would start.
type nextPod struct {
	*system.Evidence
	pod    *corev1.Pod
	claims []*corev1.PersistentVolumeClaim
}

func (s *System) nextPodOf(ctx context.Context, snapshot *member.Snapshot, m *member.Member) (next nextPod, err error) {
	if next.pod, next.claims, err = s.Owner.NextPod(snapshot.Facts, m.Name); err != nil {
		return next, err
	}
	for i := range next.pod.Spec.Containers {
		fixIdentity(next.pod, &next.pod.Spec.Containers[i])
	}
	set := &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Name: m.Group, Namespace: s.Name}}
	set.Spec.Template = corev1.PodTemplateSpec{ObjectMeta: next.pod.ObjectMeta, Spec: next.pod.Spec}
	sources := live.Sources(ctx, s.Kube, audit.Unread{}, system.ConfigMap, system.Secret)
	next.Evidence = systems.Examine(set, sources).Evidence
	return next, nil
}

var labelPath = regexp.MustCompile(`^metadata\.labels\['(.*)'\]$`)

// fixIdentity writes out the variables that come from a pod's name or labels, which the seed's pod does not share.
func fixIdentity(pod *corev1.Pod, container *corev1.Container) {
	for i, v := range container.Env {
		if v.ValueFrom == nil || v.ValueFrom.FieldRef == nil {
			continue
		}
		field := v.ValueFrom.FieldRef.FieldPath
		if field == "metadata.name" {
			container.Env[i] = corev1.EnvVar{Name: v.Name, Value: pod.Name}
		} else if label := labelPath.FindStringSubmatch(field); label != nil {
			container.Env[i] = corev1.EnvVar{Name: v.Name, Value: pod.Labels[label[1]]}
		}
	}
}

// checkJoins refuses if a member that starts empty would not join the others.
func (s *System) checkJoins(ctx context.Context, snapshot *member.Snapshot, members ...*member.Member) error {
	wouldNotJoin := s.profile().Recovery.WouldNotJoin
	for _, m := range members {
		next, err := s.nextPodOf(ctx, snapshot, m)
		if err != nil {
			return err
		}
		if wouldNotJoin != nil && wouldNotJoin(next.Evidence) != "" {
			return fmt.Errorf("%s cannot start empty: %s", m.Name, wouldNotJoin(next.Evidence))
		}
	}
	return nil
}

// planSeed completes a record with all members, of which the first gets the data. Under a set, that is the given one.
// Under a guard, it is the lowest ordinal of the same StatefulSet: whatever its pod management policy,
// a StatefulSet makes no pod while it cannot make one with a lower ordinal.
func (s *System) planSeed(
	ctx context.Context, r *record, all *member.Snapshot, first *member.Member, command func(system.Seed) []string,
) error {
	survivor := all.Member(r.Source)
	if s.Owner.IsGuard() {
		first = all.First(func(m *member.Member) bool { return m.Group == first.Group })
	}
	others := all.Where(func(m *member.Member) bool { return m != first })
	if err := r.add(append([]*member.Member{first}, others...)...); err != nil {
		return err
	}
	if err := s.checkJoins(ctx, all, others...); err != nil {
		return err
	}
	next, err := s.nextPodOf(ctx, all, first)
	if err != nil {
		return err
	}
	told := system.Seed{
		Evidence:   next.Evidence,
		Membership: s.membership(),
		Self:       all.Peer(first),
		Peers:      all.Peers(),
		DataDir:    s.profile().Recovery.DataDir(next.Evidence),
		ID:         r.ID,
		Revision:   r.Revision,
	}
	dataClaim, _ := onClaim(&next.pod.Spec, next.Container, told.DataDir)
	if strings.Contains(told.DataDir, "$") || !slices.Contains(first.ClaimNames, dataClaim) {
		return fmt.Errorf("the pod of %s does not show a data directory on one of its claims; it has %q",
			first.Name, told.DataDir)
	}

	var source string
	if survivor != nil {
		// The two members have their claims in the same order, since they have the same templates.
		source = r.keptName(survivor.ClaimNames[slices.Index(first.ClaimNames, dataClaim)])
		_, told.Source = onClaim(&next.pod.Spec, next.Container, told.DataDir)
	} else if source, told.Source, err = ParseBackup(r.Source); err != nil {
		return err
	}
	told.Source = path.Join(sourceRoot, told.Source)
	r.Seed = &seed{Pod: seedPod(r, next, source, command(told))}
	r.Seed.Pod.Name = s.recordName()
	for _, c := range next.claims {
		labelled := metav1.ObjectMeta{Name: r.newName(c.Name), Labels: labels.Set{v1alpha1.LabelKept: s.Set.Name}}
		r.Seed.Claims = append(r.Seed.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: labelled, Spec: c.Spec})
	}
	return nil
}

// seedPod is the member's main container alone, on new claims. It has no label, so nothing takes it for a member.
// It has no affinity either: it has to run wherever the source can be mounted, and while the members still do.
func seedPod(r *record, next nextPod, source string, command []string) *corev1.Pod {
	own := next.pod.Spec.DeepCopy()
	main := next.Container.DeepCopy()
	for i, word := range command {
		command[i] = strings.ReplaceAll(word, "$", "$$") // Doubled, a dollar sign stays text.
	}
	container := corev1.Container{
		Name:                     "seed",
		Image:                    main.Image,
		ImagePullPolicy:          main.ImagePullPolicy,
		Command:                  command,
		Env:                      main.Env,
		EnvFrom:                  main.EnvFrom,
		SecurityContext:          main.SecurityContext,
		Resources:                main.Resources,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		VolumeMounts: append(main.VolumeMounts,
			corev1.VolumeMount{Name: "quorate-source", MountPath: sourceRoot, ReadOnly: true},
			corev1.VolumeMount{Name: "quorate-scratch", MountPath: system.SeedScratch}),
	}
	volumes := []corev1.Volume{
		{Name: "quorate-scratch", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
		{Name: "quorate-source", VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: source, ReadOnly: true},
		}},
	}
	for _, v := range own.Volumes {
		claimed := v.PersistentVolumeClaim
		isMembers := func(c *corev1.PersistentVolumeClaim) bool { return c.Name == claimed.ClaimName }
		if claimed != nil && slices.ContainsFunc(next.claims, isMembers) {
			claimed.ClaimName = r.newName(claimed.ClaimName)
		} else if claimed != nil {
			// The members may still have it mounted on other nodes.
			v.VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
		volumes = append(volumes, v)
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Annotations: map[string]string{"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"},
		},
		Spec: corev1.PodSpec{
			Containers:                   []corev1.Container{container},
			Volumes:                      volumes,
			RestartPolicy:                corev1.RestartPolicyNever,
			Hostname:                     own.Hostname,
			ServiceAccountName:           own.ServiceAccountName,
			AutomountServiceAccountToken: own.AutomountServiceAccountToken,
			SecurityContext:              own.SecurityContext,
			ImagePullSecrets:             own.ImagePullSecrets,
			Tolerations:                  own.Tolerations,
			NodeSelector:                 own.NodeSelector,
			PriorityClassName:            own.PriorityClassName,
			RuntimeClassName:             own.RuntimeClassName,
		},
	}
}
