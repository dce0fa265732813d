package admission

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync/atomic"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	certutil "k8s.io/client-go/util/cert"
	"k8s.io/klog/v2"
)

// Name is that of the webhook's Service, Secret and ValidatingWebhookConfiguration.
const Name = "quorate-webhook"

const (
	// previousKey keeps the last certificate trusted while a replica may still serve it.
	previousKey = "previous.crt"
	retryAfter  = 2 * time.Second
	dialTime    = 2 * time.Second
)

var errNoCertificate = errors.New("the webhook has no certificate yet")

// Certificate makes and renews the webhook's certificate. The replicas share it
// through a Secret, which each changes only by compare-and-swap.
type Certificate struct {
	Kube      kubernetes.Interface
	Namespace string
	// Hosts are the names and addresses by which the webhook is called. Replicas call each other by the first.
	Hosts    []string
	Lifetime time.Duration

	serving atomic.Pointer[tls.Certificate]
	trusted atomic.Pointer[x509.CertPool]
}

// Dial connects to another replica, and trusts what the API server has been told to.
// It suits [http.Transport.DialTLSContext].
func (c *Certificate) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	trusted := c.trusted.Load()
	if trusted == nil {
		return nil, errNoCertificate
	}
	dialer := tls.Dialer{
		NetDialer: &net.Dialer{Timeout: dialTime},
		Config:    &tls.Config{RootCAs: trusted, ServerName: c.Hosts[0], MinVersion: tls.VersionTLS12},
	}
	return dialer.DialContext(ctx, network, address)
}

// Get suits [tls.Config.GetCertificate].
func (c *Certificate) Get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if serving := c.serving.Load(); serving != nil {
		return serving, nil
	}
	return nil, errNoCertificate
}

// Run keeps the certificate until ctx is done. A renewal by another replica
// shows in the webhook configuration, so no Secret has to be watched.
func (c *Certificate) Run(ctx context.Context) error {
	changed := make(chan struct{}, 1)
	notify := func(*admissionregistrationv1.ValidatingWebhookConfiguration) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	factory := informers.NewSharedInformerFactoryWithOptions(c.Kube, 0,
		informers.WithTweakListOptions(func(options *metav1.ListOptions) { options.FieldSelector = "metadata.name=" + Name }))
	informer := factory.Admissionregistration().V1().ValidatingWebhookConfigurations().TypedInformer()
	handler := cache.TypedResourceEventHandlerFuncs[*admissionregistrationv1.ValidatingWebhookConfiguration]{
		AddFunc:    notify,
		UpdateFunc: func(_, current *admissionregistrationv1.ValidatingWebhookConfiguration) { notify(current) },
	}
	if _, err := informer.AddTypedEventHandler(handler); err != nil {
		return err
	}
	factory.StartWithContext(ctx)
	defer factory.Shutdown()
	for {
		next, err := c.ensure(ctx)
		if err != nil && ctx.Err() == nil {
			klog.FromContext(ctx).Error(err, "The webhook's certificate could not be brought up to date")
		}
		select {
		case <-changed:
		case <-time.After(max(time.Until(next), retryAfter)):
		case <-ctx.Done():
			return nil
		}
	}
}

// ensure serves a certificate only once the API server has been told to trust it,
// and returns the time at which to renew it.
func (c *Certificate) ensure(ctx context.Context) (renewAt time.Time, err error) {
	secrets := c.Kube.CoreV1().Secrets(c.Namespace)
	secret, err := secrets.Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return time.Time{}, fmt.Errorf("reading Secret %s: %w", Name, err)
	}
	certificate, err := c.load(secret)
	if err != nil || !c.renewAt(certificate).After(time.Now()) {
		if err = c.issue(secret); err == nil {
			secret, err = secrets.Update(ctx, secret, metav1.UpdateOptions{})
		}
		if err == nil {
			certificate, err = c.load(secret)
		}
		if err != nil {
			return time.Time{}, fmt.Errorf("renewing Secret %s: %w", Name, err)
		}
	}
	bundle := slices.Concat(secret.Data[corev1.TLSCertKey], secret.Data[previousKey])
	if err := c.publish(ctx, bundle); err != nil {
		return time.Time{}, fmt.Errorf("updating ValidatingWebhookConfiguration %s: %w", Name, err)
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(bundle)
	c.trusted.Store(trusted)
	c.serving.Store(certificate)
	return c.renewAt(certificate), nil
}

func (c *Certificate) renewAt(certificate *tls.Certificate) time.Time {
	return certificate.Leaf.NotAfter.Add(-c.Lifetime / 3)
}

func (c *Certificate) load(secret *corev1.Secret) (*tls.Certificate, error) {
	certificate, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	if err != nil {
		return nil, err
	}
	for _, host := range c.Hosts {
		err = errors.Join(err, certificate.Leaf.VerifyHostname(host))
	}
	return &certificate, err
}

func (c *Certificate) issue(secret *corev1.Secret) error {
	// The library dates a certificate an hour back, for clocks that differ.
	options := certutil.SelfSignedCertKeyOptions{Host: c.Hosts[0], MaxAge: c.Lifetime + time.Hour}
	// Another replica may need a host that this one does not, and would otherwise replace the certificate in turn.
	hosts := sets.New(c.Hosts...).Insert(hostsOf(secret.Data[corev1.TLSCertKey])...).Delete(options.Host)
	for _, host := range sets.List(hosts) {
		if ip := net.ParseIP(host); ip != nil {
			options.AlternateIPs = append(options.AlternateIPs, ip)
		} else {
			options.AlternateDNS = append(options.AlternateDNS, host)
		}
	}
	chain, key, err := certutil.GenerateSelfSignedCertKeyWithOptions(options)
	secret.Data = map[string][]byte{
		corev1.TLSCertKey:       chain,
		corev1.TLSPrivateKeyKey: key,
		previousKey:             secret.Data[corev1.TLSCertKey],
	}
	return err
}

// hostsOf lists what a chain is good for. One that cannot be read is good for nothing.
func hostsOf(chain []byte) []string {
	certificates, err := certutil.ParseCertsPEM(chain)
	if err != nil {
		return nil
	}
	hosts := certificates[0].DNSNames
	for _, ip := range certificates[0].IPAddresses {
		hosts = append(hosts, ip.String())
	}
	return hosts
}

func (c *Certificate) publish(ctx context.Context, bundle []byte) error {
	client := c.Kube.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	configuration, err := client.Get(ctx, Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	current := true
	for i := range configuration.Webhooks {
		trusted := &configuration.Webhooks[i].ClientConfig.CABundle
		current = current && bytes.Equal(*trusted, bundle)
		*trusted = bundle
	}
	if !current {
		_, err = client.Update(ctx, configuration, metav1.UpdateOptions{})
	}
	return err
}
