package recovery

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/live"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
)

func (s *System) claims() typedcorev1.PersistentVolumeClaimInterface {
	return s.Kube.CoreV1().PersistentVolumeClaims(s.Name)
}

func (s *System) getClaim(ctx context.Context, name string) (*corev1.PersistentVolumeClaim, error) {
	return live.Optional(s.claims().Get(ctx, name, metav1.GetOptions{}))
}

func isHeld(c *corev1.PersistentVolumeClaim) bool {
	return c != nil && slices.Contains(c.Finalizers, v1alpha1.FinalizerRecovery)
}

// hold deletes a member's claim, and keeps it from going. Before that, its volume is on record and safe from
// being reclaimed. It reports false for a claim that was being deleted already, to which no finalizer can be added.
func (p *Procedure) hold(ctx context.Context, m *participant, c *claim) (held bool, _ error) {
	found, err := p.getClaim(ctx, c.Name)
	if err == nil && found == nil {
		found, err = p.claims().Create(ctx, placeholder(c.Name), metav1.CreateOptions{})
	}
	if err != nil {
		return false, writer.IgnoreAlreadyExists(err)
	}
	if err := p.retain(ctx, m, c, found); err != nil || found.DeletionTimestamp != nil {
		return isHeld(found), err
	}
	err = live.Amend(ctx, p.claims(), c.Name, func(c *corev1.PersistentVolumeClaim) {
		if !isHeld(c) {
			c.Finalizers = append(c.Finalizers, v1alpha1.FinalizerRecovery)
		}
	})
	if err == nil {
		err = p.claims().Delete(ctx, c.Name, metav1.DeleteOptions{
			Preconditions: metav1.NewUIDPreconditions(string(found.UID)),
		})
	}
	return err == nil, ignoreGone(err)
}

// placeholder takes the name of a claim that is missing. No volume is ever made for it.
func placeholder(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name, Finalizers: []string{v1alpha1.FinalizerRecovery}},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			StorageClassName: new(""),
			Selector:         &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.LabelKept: "none"}},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")},
			},
		},
	}
}

// retain records that a member is being stopped, and the volume that its claim has, if that still exists.
func (p *Procedure) retain(ctx context.Context, m *participant, c *claim, found *corev1.PersistentVolumeClaim) error {
	before := *c
	if name := found.Spec.VolumeName; name != "" && name != c.Old {
		err := live.Amend(ctx, p.Kube.CoreV1().PersistentVolumes(), name, func(volume *corev1.PersistentVolume) {
			volume.Spec.PersistentVolumeReclaimPolicy = corev1.PersistentVolumeReclaimRetain
		})
		if err == nil {
			c.Old = cmp.Or(c.Old, name)
		} else if writer.IgnoreNotFound(err) != nil {
			return err
		}
	}
	if m.Stopped && before == *c {
		return nil
	}
	m.Stopped = true
	return p.save(ctx, p.record)
}

// keep gives a stopped member's old volume a claim of its own.
func (p *Procedure) keep(ctx context.Context, c *claim) error {
	volume, err := live.Optional(p.Kube.CoreV1().PersistentVolumes().Get(ctx, c.Old, metav1.GetOptions{}))
	if err != nil || volume == nil {
		return err
	}
	kept := &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name:   p.record.keptName(c.Name),
			Labels: map[string]string{v1alpha1.LabelKept: p.Set.Name},
		},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName:                volume.Name,
			StorageClassName:          &volume.Spec.StorageClassName,
			VolumeMode:                volume.Spec.VolumeMode,
			VolumeAttributesClassName: volume.Spec.VolumeAttributesClassName,
			AccessModes:               volume.Spec.AccessModes,
			Resources:                 corev1.VolumeResourceRequirements{Requests: volume.Spec.Capacity},
		},
	}
	// The volume is reserved first, since Kubernetes looks at a claim that it could not bind only every 15 seconds.
	if err := p.reserve(ctx, volume.Name, kept.Name); err != nil {
		return err
	}
	_, err = p.claims().Create(ctx, kept, metav1.CreateOptions{})
	return writer.IgnoreAlreadyExists(err)
}

// reserve has a volume wait for the claim of a name, whoever makes that.
// It deletes any claim of a procedure's own that had the volume.
func (p *Procedure) reserve(ctx context.Context, volume, name string) error {
	current, err := p.getClaim(ctx, name)
	if err != nil {
		return err
	}
	err = live.Amend(ctx, p.Kube.CoreV1().PersistentVolumes(), volume, func(v *corev1.PersistentVolume) {
		ref := v.Spec.ClaimRef
		boundThere := ref != nil && current != nil && ref.UID == current.UID && current.DeletionTimestamp == nil
		if !boundThere {
			v.Spec.ClaimRef = &corev1.ObjectReference{
				APIVersion: "v1",
				Kind:       "PersistentVolumeClaim",
				Namespace:  p.Name,
				Name:       name,
			}
		}
	})
	if err != nil {
		return err
	}
	own, err := p.claims().List(ctx, metav1.ListOptions{LabelSelector: v1alpha1.LabelKept + "=" + p.Set.Name})
	if err != nil {
		return err
	}
	for i := range own.Items {
		if other := &own.Items[i]; other.Spec.VolumeName == volume && other.Name != name && err == nil {
			err = writer.IgnoreNotFound(p.claims().Delete(ctx, other.Name, metav1.DeleteOptions{}))
		}
	}
	return err
}

// release lets a member's held claims go.
// Its owner then makes them anew, and each gets its next volume or an empty one.
func (p *Procedure) release(ctx context.Context, m *participant) error {
	for _, c := range m.Claims {
		found, err := p.getClaim(ctx, c.Name)
		if err == nil && isHeld(found) && c.Next != "" {
			err = p.reserve(ctx, c.Next, c.Name)
		}
		if err == nil && isHeld(found) {
			err = writer.IgnoreNotFound(live.Amend(ctx, p.claims(), c.Name, func(c *corev1.PersistentVolumeClaim) {
				c.Finalizers = slices.DeleteFunc(c.Finalizers, func(name string) bool { return name == v1alpha1.FinalizerRecovery })
			}))
		}
		if err != nil {
			return err
		}
	}
	err := live.Await(ctx, kubernetesPoll, func(ctx context.Context) (string, error) {
		for _, c := range m.Claims {
			if found, err := p.getClaim(ctx, c.Name); err != nil || (found != nil && found.DeletionTimestamp != nil) {
				return "claim " + c.Name + " to go; check its finalizers", err
			}
		}
		return "", nil
	})
	if err != nil {
		return err
	}
	return p.Owner.Wake(ctx, m.Name)
}
