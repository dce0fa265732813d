// Package volume provisions, grows and deletes persistent volumes that are
// directories on this machine, tied by node affinity to a zone or a node.
package volume

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"quorate.dev/quorate/hack/cluster/internal/loop"
)

const (
	provisionerName   = "sim.quorate.dev/directory"
	topologyParameter = "topologyKey"
)

var classes = []struct {
	name, topologyKey     string
	expandable, isDefault bool
}{
	{name: "zonal", topologyKey: corev1.LabelTopologyZone, expandable: true, isDefault: true},
	{name: "fixed", topologyKey: corev1.LabelTopologyZone},
	{name: "local", topologyKey: corev1.LabelHostname},
}

type provisioner struct {
	client kubernetes.Interface
	nodes  corelisters.NodeLister
	root   string
}

// Start creates the storage classes and serves their claims from directories
// below root until ctx ends. The caller runs the informers.
func Start(
	ctx context.Context, logger *log.Logger, client kubernetes.Interface, core coreinformers.Interface, root string,
) error {
	for _, class := range classes {
		_, err := client.StorageV1().StorageClasses().Create(ctx, &storagev1.StorageClass{
			ObjectMeta: metav1.ObjectMeta{
				Name:        class.name,
				Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": fmt.Sprint(class.isDefault)},
			},
			Provisioner:          provisionerName,
			Parameters:           map[string]string{topologyParameter: class.topologyKey},
			VolumeBindingMode:    new(storagev1.VolumeBindingWaitForFirstConsumer),
			AllowVolumeExpansion: &class.expandable,
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
	}
	p := &provisioner{client: client, nodes: core.Nodes().Lister(), root: root}
	if _, err := loop.Start(ctx, logger, core.PersistentVolumeClaims().Informer(), p.syncClaim); err != nil {
		return err
	}
	_, err := loop.Start(ctx, logger, core.PersistentVolumes().Informer(), p.reclaim)
	return err
}

func (p *provisioner) syncClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	switch {
	case claim.Annotations[storagehelpers.AnnStorageProvisioner] != provisionerName || claim.DeletionTimestamp != nil:
		return nil
	case claim.Spec.VolumeName == "" && claim.Annotations[storagehelpers.AnnSelectedNode] != "":
		return p.provision(ctx, claim)
	case claim.Status.Phase == corev1.ClaimBound &&
		claim.Spec.Resources.Requests.Storage().Cmp(*claim.Status.Capacity.Storage()) > 0:
		return p.grow(ctx, claim)
	}
	return nil
}

func (p *provisioner) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	className := storagehelpers.GetPersistentVolumeClaimClass(claim)
	class, err := p.client.StorageV1().StorageClasses().Get(ctx, className, metav1.GetOptions{})
	if err != nil {
		return err
	}
	node, err := p.nodes.Get(claim.Annotations[storagehelpers.AnnSelectedNode])
	if err != nil {
		return err
	}
	name := "pvc-" + string(claim.UID)
	dir := filepath.Join(p.root, name)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// The kubelet does not apply fsGroup to host paths.
	if err := os.Chmod(dir, 0o777); err != nil {
		return err
	}
	_, err = p.client.CoreV1().PersistentVolumes().Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Annotations: map[string]string{storagehelpers.AnnDynamicallyProvisioned: provisionerName},
		},
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource:        corev1.PersistentVolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: dir}},
			Capacity:                      corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes:                   claim.Spec.AccessModes,
			VolumeMode:                    claim.Spec.VolumeMode,
			StorageClassName:              class.Name,
			PersistentVolumeReclaimPolicy: *class.ReclaimPolicy,
			ClaimRef: &corev1.ObjectReference{
				APIVersion: "v1", Kind: "PersistentVolumeClaim", Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID,
			},
			NodeAffinity: affinity(node, class.Parameters[topologyParameter]),
		},
	}, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// affinity selects the nodes that share this node's value for key, or this node
// alone if it has none.
func affinity(node *corev1.Node, key string) *corev1.VolumeNodeAffinity {
	if node.Labels[key] == "" {
		key = corev1.LabelHostname
	}
	same := corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{node.Labels[key]}}
	return &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{same}}},
	}}
}

func (p *provisioner) grow(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	size := corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}
	volumes := p.client.CoreV1().PersistentVolumes()
	volume, err := volumes.Get(ctx, claim.Spec.VolumeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	volume.Spec.Capacity = size
	if _, err := volumes.Update(ctx, volume, metav1.UpdateOptions{}); err != nil {
		return err
	}
	claim = claim.DeepCopy()
	claim.Status.Capacity = size
	_, err = p.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, claim, metav1.UpdateOptions{})
	return err
}

func (p *provisioner) reclaim(ctx context.Context, volume *corev1.PersistentVolume) error {
	if volume.Annotations[storagehelpers.AnnDynamicallyProvisioned] != provisionerName ||
		volume.Status.Phase != corev1.VolumeReleased ||
		volume.Spec.PersistentVolumeReclaimPolicy != corev1.PersistentVolumeReclaimDelete {
		return nil
	}
	if err := os.RemoveAll(filepath.Join(p.root, volume.Name)); err != nil {
		return err
	}
	if volume.DeletionTimestamp != nil {
		return nil
	}
	return p.client.CoreV1().PersistentVolumes().Delete(ctx, volume.Name, metav1.DeleteOptions{})
}
