package framework

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Certificate is one with its key, and both as a Secret has them.
type Certificate struct {
	tls.Certificate
	PEM, KeyPEM []byte
}

// Issue makes a certificate for some names and for loopback, which serves members and clients alike.
// With no authority, it is its own.
func (e *Env) Issue(organization string, authority *Certificate, names ...string) (issued Certificate) {
	e.T.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	e.Must(err)
	template := &x509.Certificate{
		Subject:  pkix.Name{Organization: []string{organization}},
		DNSNames: names, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: authority == nil, BasicConstraintsValid: true,
	}
	signer := tls.Certificate{Leaf: template, PrivateKey: key}
	if authority != nil {
		signer = authority.Certificate
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	e.Must(err)
	issued.PEM, err = certutil.EncodeCertificates(&x509.Certificate{Raw: der})
	e.Must(err)
	// Java reads a key only as PKCS #8.
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	e.Must(err)
	issued.KeyPEM = pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: keyDER})
	issued.Certificate, err = tls.X509KeyPair(issued.PEM, issued.KeyPEM)
	e.Must(err)
	return issued
}

// ClientConfig presents the certificate, and trusts the given authorities.
func (c Certificate) ClientConfig(authorities ...Certificate) *tls.Config {
	pool := x509.NewCertPool()
	for _, authority := range authorities {
		pool.AddCert(authority.Leaf)
	}
	return &tls.Config{RootCAs: pool, Certificates: []tls.Certificate{c.Certificate}}
}

// ExpectServed fails the test unless the server at an address presents the certificate.
func (e *Env) ExpectServed(want Certificate, address string, config *tls.Config) {
	e.T.Helper()
	connection, err := (&tls.Dialer{Config: config}).DialContext(e.T.Context(), "tcp", address)
	e.Must(err)
	defer func() { _ = connection.Close() }()
	if secured, _ := connection.(*tls.Conn); !secured.ConnectionState().PeerCertificates[0].Equal(want.Leaf) {
		e.T.Errorf("%s has another certificate", address)
	}
}
