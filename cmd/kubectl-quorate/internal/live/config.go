package live

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/controller/core/restarton"
)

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
