package configs

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// KeyName is the Secret, in the controller's own namespace, that has the key.
const KeyName = "quorate-key"

// Key is for the digests of Secrets, and tells what the controller has stored from what
// anybody else has. It is made by the first replica that needs it.
type Key struct {
	kube      kubernetes.Interface
	namespace string

	mu    sync.Mutex
	value []byte
}

// NewKey keeps the key in the given namespace.
func NewKey(kube kubernetes.Interface, namespace string) *Key {
	return &Key{kube: kube, namespace: namespace}
}

func (k *Key) get(ctx context.Context) (_ []byte, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.value == nil {
		if k.value, err = k.load(ctx); err != nil {
			// The cause must not pass for that of the object which is being read.
			return nil, fmt.Errorf("the key for its digest is in Secret %s/%s, which manifests/install.yaml provides: %s",
				k.namespace, KeyName, err.Error())
		}
	}
	return k.value, nil
}

func (k *Key) load(ctx context.Context) ([]byte, error) {
	const field = "key"
	secrets := k.kube.CoreV1().Secrets(k.namespace)
	fresh := map[string][]byte{field: []byte(rand.Text() + rand.Text())}
	secret, err := secrets.Get(ctx, KeyName, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		secret, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: KeyName}, Data: fresh},
			metav1.CreateOptions{})
	} else if err == nil && len(secret.Data[field]) == 0 {
		secret.Data = fresh
		secret, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	return secret.Data[field], nil
}

// Sign gives a signature that holds only for this text in this namespace.
func (k *Key) Sign(ctx context.Context, namespace, text string) (string, error) {
	key, err := k.get(ctx)
	if err != nil {
		return "", err
	}
	sum := hmac.New(sha256.New, key)
	// What a digest is made from begins with a brace, so neither can pass for the other.
	sum.Write([]byte("signature\n" + namespace + "\n" + text))
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Verify reports whether a signature is the one that Sign gives.
func (k *Key) Verify(ctx context.Context, namespace, text, signature string) (bool, error) {
	want, err := k.Sign(ctx, namespace, text)
	return err == nil && hmac.Equal([]byte(want), []byte(signature)), err
}
