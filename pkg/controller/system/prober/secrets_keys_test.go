package prober

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/fake"
	"k8s.io/client-go/util/cert"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

func secretCalled(name string, pairs ...string) *corev1.Secret {
	made := secret(pairs...)
	made.Name = name
	return made
}

func keyOf(name, key string) *v1alpha1.CredentialSource {
	return &v1alpha1.CredentialSource{SecretKeyRef: &v1alpha1.SecretKeyRef{Name: name, Key: key}}
}

func TestCredentialsComeFromTheKeysThatTheSpecNames(t *testing.T) {
	for name, test := range map[string]struct {
		given   v1alpha1.Credentials
		want    driver.Access
		gets    int
		refusal string
	}{
		"a username in the spec": {
			given: v1alpha1.Credentials{
				Username: &v1alpha1.CredentialSource{Value: "root"},
				Password: keyOf("db", "root-password"),
			},
			want: driver.Access{Username: "root", Password: "p"}, gets: 1,
		},
		"two Secrets": {
			given: v1alpha1.Credentials{
				Username: keyOf("db", "user"), Password: keyOf("db", "root-password"),
				SentinelUsername: keyOf("db", "user"), SentinelPassword: keyOf("other", "word"),
			},
			want: driver.Access{Username: "u", Password: "p", SentinelUsername: "u", SentinelPassword: "w"}, gets: 2,
		},
		"a token": {given: v1alpha1.Credentials{Token: keyOf("other", "word")}, want: driver.Access{Token: "w"},
			gets: 1},
		"a missing key": {given: v1alpha1.Credentials{Password: keyOf("db", "password")}, gets: 1,
			refusal: "Secret db has no key password"},
		"a missing Secret": {given: v1alpha1.Credentials{Password: keyOf("gone", "password")}, gets: 1,
			refusal: "reading Secret gone"},
	} {
		kube := fake.NewClientset(secretCalled("db", "user", "u", "root-password", "\ufeffp\r\n"),
			secretCalled("other", "word", "w"))
		spec := v1alpha1.MembershipSpec{Valkey: &v1alpha1.ValkeyDriver{Access: v1alpha1.Access{Credentials: &test.given}}}
		got, _, err := ReadAccess(t.Context(), kube.CoreV1().Secrets(db.Namespace), &spec)
		if got != test.want || (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%s: got %+v and %v", name, got, err)
		}
		if gets := len(kube.Actions()); gets != test.gets {
			t.Errorf("%s: made %d requests, want %d", name, gets, test.gets)
		}
	}
}

func TestAClientCertificateIsLoadedOnlyWhereThereIsAKey(t *testing.T) {
	chainPEM, keyPEM, err := cert.GenerateSelfSignedCertKey("db", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	chain := string(chainPEM)
	key := string(keyPEM)
	kube := fake.NewClientset(
		secretCalled("public", "ca.crt", chain, "tls.crt", chain),
		secretCalled("authority", "tls.crt", "\ufeff"+chain),
		secretCalled("whole", "ca.crt", chain, "tls.crt", chain, "tls.key", key),
		secretCalled("joined", "ca", chain, "client.pem", chain+key),
		secretCalled("half", "ca.crt", chain, "tls.key", key),
	)
	for _, test := range []struct {
		given        v1alpha1.TLS
		certificates int
		refusal      string
	}{
		{given: v1alpha1.TLS{SecretName: "public"}},
		{given: v1alpha1.TLS{SecretName: "authority", CAKey: "tls.crt"}},
		{given: v1alpha1.TLS{SecretName: "whole"}, certificates: 1},
		{given: v1alpha1.TLS{SecretName: "public", ClientSecretName: "whole"}, certificates: 1},
		{given: v1alpha1.TLS{SecretName: "joined", CAKey: "ca", CertKey: "client.pem", KeyKey: "client.pem"},
			certificates: 1},
		{given: v1alpha1.TLS{SecretName: "authority"}, refusal: "Secret authority has no key ca.crt"},
		{given: v1alpha1.TLS{SecretName: "whole", CAKey: "tls.key"}, refusal: "tls.key of Secret whole holds no certificate"},
		{given: v1alpha1.TLS{SecretName: "whole", ClientSecretName: "public"}, refusal: "Secret public has no key tls.key"},
		{given: v1alpha1.TLS{SecretName: "half"}, refusal: "Secret half has no key tls.crt"},
	} {
		spec := v1alpha1.MembershipSpec{Etcd: &v1alpha1.EtcdDriver{Access: v1alpha1.Access{TLS: &test.given}}}
		got, _, err := ReadAccess(t.Context(), kube.CoreV1().Secrets(db.Namespace), &spec)
		if (err == nil) != (test.refusal == "") || !strings.Contains(fmt.Sprint(err), test.refusal) {
			t.Errorf("%+v: got %v, want %q", test.given, err, test.refusal)
		}
		if err == nil && len(got.TLS.Certificates) != test.certificates {
			t.Errorf("%+v: got %d client certificates, want %d", test.given, len(got.TLS.Certificates), test.certificates)
		}
	}
}
