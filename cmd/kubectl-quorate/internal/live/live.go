// Package live is the plugin's access to a cluster. It reads what the controller would see of a set or a guard.
package live

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/revision"
	"quorate.dev/quorate/pkg/controller/reconcile/writer"
	"quorate.dev/quorate/pkg/generated/clientset/versioned"
	quoratev1alpha1 "quorate.dev/quorate/pkg/generated/clientset/versioned/typed/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/tolerant"
)

// Namespace is one namespace of a cluster.
type Namespace struct {
	Name    string
	Config  *rest.Config
	Kube    kubernetes.Interface
	Quorate versioned.Interface
}

// Sets is the client for the namespace's sets.
func (n *Namespace) Sets() quoratev1alpha1.QuorumSetInterface {
	return n.Quorate.QuorateV1alpha1().QuorumSets(n.Name)
}

// Guards is the client for the namespace's guards.
func (n *Namespace) Guards() quoratev1alpha1.QuorumGuardInterface {
	return n.Quorate.QuorateV1alpha1().QuorumGuards(n.Name)
}

// Of selects the objects that carry a set's label.
func Of(set string) metav1.ListOptions {
	return metav1.ListOptions{LabelSelector: v1alpha1.LabelSet + "=" + set}
}

// Optional turns an object that was not found into nil.
func Optional[T any](object *T, err error) (*T, error) {
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// items takes what a client's List returns.
func items[Item runtime.Object](list runtime.Object, err error) (found []Item, _ error) {
	if err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		found = append(found, item.(Item))
		return nil
	})
	return found, err
}

// GetSet returns nil if there is none.
func (n *Namespace) GetSet(ctx context.Context, name string) (*v1alpha1.QuorumSet, error) {
	return Optional(n.Sets().Get(ctx, name, metav1.GetOptions{}))
}

// GetGuard returns nil if there is none.
func (n *Namespace) GetGuard(ctx context.Context, name string) (*v1alpha1.QuorumGuard, error) {
	return Optional(n.Guards().Get(ctx, name, metav1.GetOptions{}))
}

// GetStatefulSet returns nil if there is none.
func (n *Namespace) GetStatefulSet(ctx context.Context, name string) (*appsv1.StatefulSet, error) {
	return Optional(n.Kube.AppsV1().StatefulSets(n.Name).Get(ctx, name, metav1.GetOptions{}))
}

// SetOrGuard finds what a name under rotation.after means, or returns nil.
func (n *Namespace) SetOrGuard(ctx context.Context, name string) (*v1alpha1.QuorumSet, error) {
	if set, err := n.GetSet(ctx, name); set != nil || err != nil {
		return set, err
	}
	guard, err := n.GetGuard(ctx, name)
	if err != nil || guard == nil {
		return nil, err
	}
	return guard.AsSet(), nil
}

// AllGuards lists the guards. A cluster with no such resource has none.
func (n *Namespace) AllGuards(ctx context.Context) ([]*v1alpha1.QuorumGuard, error) {
	guards, err := items[*v1alpha1.QuorumGuard](n.Guards().List(ctx, metav1.ListOptions{}))
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return guards, err
}

// GuardOf finds the oldest guard that covers a StatefulSet.
// It returns nil if there is none, or the user may not list guards.
func (n *Namespace) GuardOf(ctx context.Context, statefulSet string) (found *v1alpha1.QuorumGuard, _ error) {
	guards, err := n.AllGuards(ctx)
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	for _, guard := range guards {
		inStatus := func(set v1alpha1.StatefulSetStatus) bool { return set.Name == statefulSet }
		mayCover := guard.Name == statefulSet || slices.ContainsFunc(guard.Status.StatefulSets, inStatus)
		if fault := tolerant.SpecFault(guard); fault != nil && mayCover {
			return nil, fmt.Errorf("reading QuorumGuard %s: %w", guard.Name, fault)
		}
		oldest := found == nil || guard.CreationTimestamp.Before(&found.CreationTimestamp)
		if oldest && slices.Contains(guard.StatefulSetNames(), statefulSet) {
			found = guard
		}
	}
	return found, err
}

// Pods lists pods.
func (n *Namespace) Pods(ctx context.Context, options metav1.ListOptions) ([]*corev1.Pod, error) {
	return items[*corev1.Pod](n.Kube.CoreV1().Pods(n.Name).List(ctx, options))
}

// Claims lists all claims.
func (n *Namespace) Claims(ctx context.Context) ([]*corev1.PersistentVolumeClaim, error) {
	return items[*corev1.PersistentVolumeClaim](
		n.Kube.CoreV1().PersistentVolumeClaims(n.Name).List(ctx, metav1.ListOptions{}))
}

// Budgets lists all budgets.
func (n *Namespace) Budgets(ctx context.Context) ([]*policyv1.PodDisruptionBudget, error) {
	return items[*policyv1.PodDisruptionBudget](
		n.Kube.PolicyV1().PodDisruptionBudgets(n.Name).List(ctx, metav1.ListOptions{}))
}

// Revisions lists a set's revisions, oldest first.
func (n *Namespace) Revisions(ctx context.Context, set string) ([]*appsv1.ControllerRevision, error) {
	stored, err := items[*appsv1.ControllerRevision](n.Kube.AppsV1().ControllerRevisions(n.Name).List(ctx, Of(set)))
	return revision.InOrder(stored), err
}

// Metadata is some fields of an object's metadata, by their names in JSON.
type Metadata map[string]any

// PatchMetadata merges fields into an object's metadata. A uid among them is a precondition.
func PatchMetadata[T writer.Object](ctx context.Context, client writer.Client[T], name string, fields Metadata) error {
	data, err := json.Marshal(map[string]Metadata{"metadata": fields})
	if err == nil {
		_, err = client.Patch(ctx, name, types.MergePatchType, data, metav1.PatchOptions{})
	}
	return err
}

// PatchSpec changes the spec of an object that still has the given metadata.
func PatchSpec[T writer.Object, S any](
	ctx context.Context, c writer.Client[T], name string, still Metadata, from, to S,
) (none T, _ error) {
	type document struct {
		Metadata Metadata `json:"metadata,omitzero"`
		Spec     S        `json:"spec,omitzero"`
	}
	old, _ := json.Marshal(document{Spec: from}) // API types always encode.
	edited, _ := json.Marshal(document{still, to})
	patch, err := jsonpatch.CreateMergePatch(old, edited)
	if err != nil {
		return none, err
	}
	return c.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
}

// watched is the part of a typed client that follows its objects.
type watched[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// Until calls done with each version of an object, from the given one on, until it reports true.
func Until[T writer.Object, List runtime.Object](
	ctx context.Context, client watched[List], first T, done func(T) (bool, error),
) error {
	if finished, err := done(first); finished || err != nil {
		return err
	}
	named := fields.OneTermEqualSelector("metadata.name", first.GetName()).String()
	source := &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, metav1.ListOptions{FieldSelector: named})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			options.FieldSelector = named
			return client.Watch(ctx, options)
		},
	}
	_, err := watchtools.UntilWithSync(ctx, source, first.DeepCopyObject(), nil, func(event watch.Event) (bool, error) {
		now, ok := event.Object.(T)
		if !ok || event.Type == watch.Deleted {
			return false, fmt.Errorf("%s has been deleted", first.GetName())
		}
		return done(now)
	})
	return err
}

// ConfigData is what a pod is given of a ConfigMap or a Secret. It is nil only if there is no such object.
type ConfigData map[string][]byte

// ConfigMapData joins a ConfigMap's two kinds of data.
func ConfigMapData(c *corev1.ConfigMap) ConfigData { return systems.Joined(c.BinaryData, c.Data) }

// SecretData is a Secret's data as it would be stored.
func SecretData(s *corev1.Secret) ConfigData { return systems.Joined(s.Data, s.StringData) }

// Config is a ConfigMap or a Secret, with what decides whether Kubernetes lets it change.
type Config struct {
	Data      ConfigData
	Immutable bool
	// Type is empty for a ConfigMap.
	Type corev1.SecretType
}

// OfConfigMap describes a ConfigMap.
func OfConfigMap(c *corev1.ConfigMap) *Config {
	return &Config{Data: ConfigMapData(c), Immutable: ptr.Deref(c.Immutable, false)}
}

// OfSecret describes a Secret.
func OfSecret(s *corev1.Secret) *Config {
	return &Config{Data: SecretData(s), Immutable: ptr.Deref(s.Immutable, false), Type: s.Type}
}

// GetConfig returns nil if there is no such object.
func (n *Namespace) GetConfig(ctx context.Context, ref restarton.ConfigRef) (*Config, error) {
	if ref.Kind == restarton.Secret {
		secret, err := Optional(n.Kube.CoreV1().Secrets(n.Name).Get(ctx, ref.Name, metav1.GetOptions{}))
		if err != nil || secret == nil {
			return nil, err
		}
		return OfSecret(secret), nil
	}
	configMap, err := Optional(n.Kube.CoreV1().ConfigMaps(n.Name).Get(ctx, ref.Name, metav1.GetOptions{}))
	if err != nil || configMap == nil {
		return nil, err
	}
	return OfConfigMap(configMap), nil
}

// ConfigData reads only the data of a ConfigMap or a Secret.
func (n *Namespace) ConfigData(ctx context.Context, ref restarton.ConfigRef) (ConfigData, error) {
	config, err := n.GetConfig(ctx, ref)
	if config == nil {
		return nil, err
	}
	return config.Data, nil
}
