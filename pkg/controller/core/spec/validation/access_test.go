package validation_test

import (
	"fmt"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/test/given"
)

func etcdWith(access v1alpha1.Access) given.Edit {
	return spec(func(s *setSpec) { s.Membership.Etcd = &v1alpha1.EtcdDriver{Access: access} })
}

func TestAccess(t *testing.T) {
	type credentials = v1alpha1.Credentials
	root := &v1alpha1.CredentialSource{Value: "root"}
	kept := &v1alpha1.CredentialSource{SecretKeyRef: &v1alpha1.SecretKeyRef{Name: "db", Key: "root-password"}}
	both := &v1alpha1.CredentialSource{Value: "root", SecretKeyRef: kept.SecretKeyRef}
	noKey := &v1alpha1.CredentialSource{SecretKeyRef: &v1alpha1.SecretKeyRef{Name: "db"}}
	etcd := func(own credentials) given.Edit { return etcdWith(v1alpha1.Access{Credentials: &own}) }
	valkey := func(own credentials) given.Edit {
		return spec(func(s *setSpec) {
			s.Membership.Valkey = &v1alpha1.ValkeyDriver{Access: v1alpha1.Access{Credentials: &own}}
		})
	}
	vault := func(own credentials) given.Edit {
		return spec(func(s *setSpec) {
			s.Membership.Recipe = &v1alpha1.RecipeDriver{Name: "vault", Access: v1alpha1.Access{Credentials: &own}}
		})
	}
	check(t, plain, []given.Rule{
		{Name: "a user and a password", Edit: etcd(credentials{Username: root, Password: kept})},
		{Name: "no user", Edit: etcd(credentials{Password: kept}), Refusal: "credentials.username: Required"},
		{Name: "nothing", Edit: valkey(credentials{}), Refusal: "credentials.password: Required"},
		{Name: "Valkey's default user", Edit: valkey(credentials{Password: kept, SentinelPassword: kept})},
		{Name: "a Sentinel's user alone", Edit: valkey(credentials{Password: kept, SentinelUsername: root}),
			Refusal: "sentinelPassword: Required"},
		{Name: "a token", Edit: vault(credentials{Token: kept})},
		{Name: "a token and a password", Edit: vault(credentials{Token: kept, Password: kept}),
			Refusal: "credentials.password: Forbidden"},
		{Name: "a token for etcd", Edit: etcd(credentials{Username: root, Password: kept, Token: kept}),
			Refusal: "credentials.token: Forbidden"},
		{Name: "two sources", Edit: etcd(credentials{Username: both, Password: kept}),
			Refusal: "exactly one of value and secretKeyRef"},
		{Name: "no key", Edit: etcd(credentials{Username: root, Password: noKey}),
			Refusal: "password.secretKeyRef.key: Invalid"},
		{Name: "both forms", Refusal: "keep one of the two",
			Edit: etcdWith(v1alpha1.Access{CredentialsSecret: "db", Credentials: &credentials{Username: root, Password: kept}})},
		{Name: "a path for a key", Refusal: "tls.caKey: Invalid",
			Edit: etcdWith(v1alpha1.Access{TLS: &v1alpha1.TLS{SecretName: "db", CAKey: "/tls/ca.crt"}})},
	})
}

func TestAPasswordInTheSpecIsRefusedAndNotRepeated(t *testing.T) {
	set := plain()
	etcdWith(v1alpha1.Access{Credentials: &v1alpha1.Credentials{
		Username: &v1alpha1.CredentialSource{Value: "root"},
		Password: &v1alpha1.CredentialSource{Value: "hunter2"},
	}})(set)
	said := fmt.Sprint(validation.Validate(set))
	if !strings.Contains(said, "credentials.password.value: Forbidden") || strings.Contains(said, "hunter2") {
		t.Errorf("validation said %s", said)
	}
}
