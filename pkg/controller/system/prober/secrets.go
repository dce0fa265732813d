package prober

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// ReadAccess reads the Secrets that a defaulted spec names. The digest changes when they do.
func ReadAccess(
	ctx context.Context, secrets typedcorev1.SecretInterface, spec *v1alpha1.MembershipSpec,
) (driver.Access, string, error) {
	var access driver.Access
	var err error
	reader := secretReader{client: secrets, seen: map[string]map[string][]byte{}}
	own := spec.Driver()
	switch {
	case own.Access.Credentials != nil:
		access, err = reader.credentials(ctx, own.Access.Credentials)
	case own.Access.CredentialsSecret != "":
		access, err = reader.credentialsSecret(ctx, own.Access.CredentialsSecret, own.Login)
	}
	if own.Access.TLS != nil && err == nil {
		access.TLS, err = reader.tls(ctx, own.Access.TLS)
	}
	return access, reader.digest, err
}

// secretReader gets each Secret once, so that a username and its password come from one version of it.
type secretReader struct {
	client typedcorev1.SecretInterface
	seen   map[string]map[string][]byte
	digest string
}

func (r *secretReader) data(ctx context.Context, name string) (map[string][]byte, error) {
	if data, seen := r.seen[name]; seen {
		return data, nil
	}
	secret, err := r.client.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || apierrors.IsForbidden(err) {
		err = driver.Refused(err)
	}
	if err != nil {
		return nil, fmt.Errorf("reading Secret %s: %w", name, err)
	}
	r.seen[name] = secret.Data
	r.digest += fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, secret.Data)))
	return secret.Data, nil
}

// required is the text under a key that must be there.
func (r *secretReader) required(ctx context.Context, name, key string) (string, error) {
	data, err := r.data(ctx, name)
	if err != nil {
		return "", err
	}
	value := secretText(data[key])
	if value == "" {
		return "", driver.Refused(fmt.Errorf("the Secret %s has no key %s", name, key))
	}
	return value, nil
}

// secretText allows for the file that a Secret was made from,
// which usually ends in a newline and may begin with a byte order mark.
func secretText(value []byte) string {
	return strings.TrimPrefix(strings.TrimRight(string(value), "\r\n"), "\ufeff")
}

func (r *secretReader) credentials(ctx context.Context, spec *v1alpha1.Credentials) (driver.Access, error) {
	var access driver.Access
	for _, part := range []struct {
		source *v1alpha1.CredentialSource
		into   *string
	}{
		{spec.Username, &access.Username},
		{spec.Password, &access.Password},
		{spec.Token, &access.Token},
		{spec.SentinelUsername, &access.SentinelUsername},
		{spec.SentinelPassword, &access.SentinelPassword},
	} {
		if part.source == nil {
			continue
		}
		ref := part.source.SecretKeyRef
		if ref == nil {
			*part.into = part.source.Value
			continue
		}
		value, err := r.required(ctx, ref.Name, ref.Key)
		if err != nil {
			return driver.Access{}, err
		}
		*part.into = value
	}
	return access, nil
}

// credentialsSecret reads the short form, whose keys are fixed.
func (r *secretReader) credentialsSecret(
	ctx context.Context, name string, login v1alpha1.Login,
) (driver.Access, error) {
	data, err := r.data(ctx, name)
	if err != nil {
		return driver.Access{}, err
	}
	value := func(key string) string { return secretText(data[key]) }
	access := driver.Access{Username: value(corev1.BasicAuthUsernameKey), Password: value(corev1.BasicAuthPasswordKey)}
	required := []string{corev1.BasicAuthUsernameKey, corev1.BasicAuthPasswordKey}
	other := ""
	switch login {
	case v1alpha1.LoginPasswordOrToken:
		access.Token = value(corev1.ServiceAccountTokenKey)
		other = ", and no key token"
		if access.Token != "" {
			required = nil
		}
	case v1alpha1.LoginSentinels:
		access.SentinelUsername = value("sentinel-username")
		access.SentinelPassword = value("sentinel-password")
		required = []string{corev1.BasicAuthPasswordKey}
	case v1alpha1.LoginOptionalUsername:
		required = []string{corev1.BasicAuthPasswordKey}
	case v1alpha1.LoginPassword:
	}
	if i := slices.IndexFunc(required, func(key string) bool { return value(key) == "" }); i >= 0 {
		return access, driver.Refused(fmt.Errorf("the Secret %s has no key %s%s; credentials can name other keys",
			name, required[i], other))
	}
	return access, nil
}

func (r *secretReader) tls(ctx context.Context, spec *v1alpha1.TLS) (*tls.Config, error) {
	caKey := cmp.Or(spec.CAKey, corev1.ServiceAccountRootCAKey)
	authorities, err := r.required(ctx, spec.SecretName, caKey)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: spec.ServerName, MinVersion: tls.VersionTLS12}
	if !config.RootCAs.AppendCertsFromPEM([]byte(authorities)) {
		return nil, driver.Refused(fmt.Errorf("%s of Secret %s holds no certificate in PEM", caKey, spec.SecretName))
	}
	config.Certificates, err = r.clientCertificates(ctx, spec)
	if err != nil {
		return nil, err
	}
	return config, nil
}

// clientCertificates finds none in a Secret with no private key, such as one that publishes a
// server's certificate. That is an error only if the spec says where the client's is.
func (r *secretReader) clientCertificates(ctx context.Context, spec *v1alpha1.TLS) ([]tls.Certificate, error) {
	name := cmp.Or(spec.ClientSecretName, spec.SecretName)
	certKey := cmp.Or(spec.CertKey, corev1.TLSCertKey)
	keyKey := cmp.Or(spec.KeyKey, corev1.TLSPrivateKeyKey)
	named := spec.ClientSecretName != "" || spec.CertKey != "" || spec.KeyKey != ""
	if !named && len(r.seen[name][keyKey]) == 0 {
		return nil, nil
	}
	key, err := r.required(ctx, name, keyKey)
	if err != nil {
		return nil, err
	}
	chain, err := r.required(ctx, name, certKey)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return nil, driver.Refused(fmt.Errorf("%s and %s of Secret %s: %w", certKey, keyKey, name, err))
	}
	return []tls.Certificate{certificate}, nil
}
