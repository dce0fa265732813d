package system

import (
	"cmp"
	"crypto/x509"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// The keys that a driver reads unless it is told others.
const (
	caKey   = corev1.ServiceAccountRootCAKey
	certKey = corev1.TLSCertKey
	keyKey  = corev1.TLSPrivateKeyKey
)

// TLSFiles are the paths that a server's configuration names. Any may be "".
type TLSFiles struct {
	CA, Certificate, Key string
	// ClientCertificate is set if the server asks its clients for one. The driver presents the
	// server's own, unless the container is also given a client's, under OwnCertificate and OwnKey.
	ClientCertificate      bool
	OwnCertificate, OwnKey string
	// ServerName is a name that the system puts in every member's certificate.
	ServerName string
}

// unless leaves out a value that is the default.
func unless(value, byDefault string) string {
	if value == byDefault {
		return ""
	}
	return value
}

// Certificates are those under a key of a Secret. There are none if the reference is nil, or the Secret is unseen.
func (e *Evidence) Certificates(ref *v1alpha1.SecretKeyRef) []*x509.Certificate {
	if ref == nil {
		return nil
	}
	found, _ := cert.ParseCertsPEM(e.Read(Secret, ref.Name)[ref.Key]) // What does not parse is as good as unseen.
	return found
}

// authority finds the CA behind the served certificate, which may be nil. The CA that a server's configuration names is
// for checking its clients. That is usually the same one, so it comes first unless the certificates show otherwise.
func (e *Evidence) authority(named string, served *v1alpha1.SecretKeyRef) *v1alpha1.SecretKeyRef {
	candidates := []*v1alpha1.SecretKeyRef{e.SecretAt(named)}
	for _, f := range e.Files() {
		extension := path.Ext(f.Name)
		if HasWord(f.Name, "ca") && (extension == ".crt" || extension == ".pem") && !HasWord(f.Name, "key") {
			candidates = append(candidates, f.Ref())
		}
	}
	if served != nil && e.mayHold(served.Name, caKey) {
		candidates = slices.Insert(candidates, 1, &v1alpha1.SecretKeyRef{Name: served.Name, Key: caKey})
	}
	chain := e.Certificates(served)
	for _, candidate := range candidates {
		if signs(e.Certificates(candidate), chain) {
			return candidate
		}
	}
	// With no CA at all, the served certificate is trusted as it is.
	return cmp.Or(cmp.Or(candidates...), served, e.unseenAuthority())
}

// signs reports whether one of the authorities has signed a certificate of the chain.
func signs(authorities, chain []*x509.Certificate) bool {
	return slices.ContainsFunc(chain, func(c *x509.Certificate) bool {
		return slices.ContainsFunc(authorities, func(authority *x509.Certificate) bool {
			return c.CheckSignatureFrom(authority) == nil
		})
	})
}

// unseenAuthority goes by the name of a mounted Secret that is unseen.
func (e *Evidence) unseenAuthority() *v1alpha1.SecretKeyRef {
	for _, use := range e.mounted() {
		namedForTLS := HasWord(use.Name, "ca", "cert", "certificate", "certificates", "certs", "crt", "ssl", "tls")
		if namedForTLS && e.isUnseenSecret(use) {
			return &v1alpha1.SecretKeyRef{Name: use.Name, Key: caKey}
		}
	}
	return nil
}

// addClientCertificate reports false if no Secret has a certificate together with its key.
func (e *Evidence) addClientCertificate(spec *v1alpha1.TLS, files TLSFiles) bool {
	pairs := [][2]*v1alpha1.SecretKeyRef{
		{e.SecretAt(files.OwnCertificate), e.SecretAt(files.OwnKey)},
		{e.SecretAt(files.Certificate), e.SecretAt(files.Key)},
	}
	// An init container may have made the server's file or keystore from a Secret with the usual keys.
	for _, use := range e.mounted() {
		seen := len(e.Read(use.Kind, use.Name)[keyKey]) > 0
		if use.Kind == Secret && (seen || (use.Name == spec.SecretName && e.isUnseenSecret(use))) {
			pairs = append(pairs, [2]*v1alpha1.SecretKeyRef{{Name: use.Name, Key: certKey}, {Name: use.Name, Key: keyKey}})
		}
	}
	for _, pair := range pairs {
		certificate, key := pair[0], pair[1]
		if certificate != nil && key != nil && certificate.Name == key.Name {
			spec.ClientSecretName = unless(key.Name, spec.SecretName)
			spec.CertKey = unless(certificate.Key, certKey)
			spec.KeyKey = unless(key.Key, keyKey)
			return true
		}
	}
	return false
}

// ServerName is the name for a driver to expect, given each member's DNS name and certificate. It is "" if every
// certificate has its member's own name, as the driver expects by default, or if they have no name in common.
func ServerName(served map[string]*x509.Certificate) string {
	var candidates []string
	ownNames := true
	for host, certificate := range served {
		ownNames = ownNames && certificate.VerifyHostname(host) == nil
		for _, name := range certificate.DNSNames {
			candidates = append(candidates, strings.ToLower(strings.Replace(name, "*", "member", 1)))
		}
		for _, address := range certificate.IPAddresses {
			if address.To4() != nil {
				candidates = append(candidates, address.String())
			}
		}
	}
	if ownNames {
		return ""
	}
	// The longest name says most about who answers.
	slices.SortFunc(candidates, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	for _, name := range slices.Compact(candidates) {
		inAll := true
		for _, certificate := range served {
			inAll = inAll && certificate.VerifyHostname(name) == nil
		}
		if inAll {
			return name
		}
	}
	return ""
}
