//go:build e2e

package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/test/framework"
	"quorate.dev/quorate/test/given"
	"quorate.dev/quorate/test/load"
)

// certify stores a certificate that is its own authority.
func (e env) certify(secret string) framework.Certificate {
	issued := e.Issue("test", nil, e.etcdNames())
	_, err := e.Kube.CoreV1().Secrets(e.Namespace).Create(e.T.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: secret},
		Data:       map[string][]byte{"ca.crt": issued.PEM, "tls.crt": issued.PEM, "tls.key": issued.KeyPEM},
	}, metav1.CreateOptions{})
	e.Must(err)
	return issued
}

func (e env) etcdNames() string { return "*.etcd." + e.Namespace + ".svc.cluster.local" }

func mutualTLS(set *v1alpha1.QuorumSet) {
	set.Spec.Membership.Etcd.TLS = &v1alpha1.TLS{SecretName: "driver"}
	spec := &set.Spec.Template.Spec
	main := &spec.Containers[0]
	for i, arg := range main.Args {
		if strings.Contains(arg, "client-urls") {
			main.Args[i] = strings.Replace(arg, "http:", "https:", 1)
		}
	}
	main.Args = append(main.Args, "--client-cert-auth", "--trusted-ca-file=/tls/ca.crt", "--cert-file=/tls/tls.crt",
		"--key-file=/tls/tls.key")
	for name, value := range map[string]string{
		"CACERT": "/tls/ca.crt", "CERT": "/tls/tls.crt", "KEY": "/tls/tls.key", "ENDPOINTS": "https://$(QUORATE_HOST):2379",
	} {
		main.Env = append(main.Env, corev1.EnvVar{Name: "ETCDCTL_" + name, Value: value})
	}
	main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: "tls", MountPath: "/tls"})
	spec.Volumes = []corev1.Volume{
		{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "members"}}},
	}
}

func TestEtcdWithMutualTLSAndAPassword(t *testing.T) {
	long(t)
	e := start(t)
	authority := e.certify("members")
	config := authority.ClientConfig(authority)
	e.certify("driver")
	e.Create(e.Example("etcd.yaml", "etcd"), given.Image("quorate.local/etcd:3.6.17"), mutualTLS)
	e.Eventually("the wrong authority is reported", func() error {
		message := e.AwaitReason("etcd", v1alpha1.ConditionDegraded, v1alpha1.ReasonDriverRefused)
		return framework.Unless(strings.Contains(message, "certificate"), "status says: %s", message)
	})
	e.Kubectl("patch", "secret/driver", "-p", `{"data":`+e.Kubectl("get", "secret/members", "-o", "jsonpath={.data}")+`}`)
	e.AwaitReason("etcd", v1alpha1.ConditionDegraded, v1alpha1.ReasonAsExpected)
	term := etcdctl[memberList](e, "member", "list").Header.Term

	before := e.Pods("etcd")
	finish := e.write(load.NewEtcd(config), "etcd", 3)
	e.Edit("etcd", given.Env("1"))
	terms := etcdctl[memberList](e, "member", "list").Header.Term - term
	e.ExpectRestarted("etcd", before, before.Names()...)
	e.expectNoOutage(finish())
	if terms != 1 {
		t.Errorf("the rollout took %d terms", terms)
	}

	for _, args := range []string{"user add root:secret", "user grant-role root root", "auth enable"} {
		e.Kubectl(append([]string{"exec", "etcd-0", "--", "etcdctl"}, strings.Fields(args)...)...)
	}
	e.Kubectl("create", "secret", "generic", "root", "--from-literal=username=root", "--from-literal=password=secret\n")
	e.Edit("etcd", given.Replicas(4), func(set *v1alpha1.QuorumSet) {
		set.Spec.Membership.Etcd.CredentialsSecret = "root"
	})
	if members := etcdctl[memberList](e, "--user=root:secret", "member", "list").Members; len(members) != 4 {
		t.Errorf("etcd lists %v", members)
	}
}

func TestRenewedCertificateReachesEtcdInOneTerm(t *testing.T) {
	long(t)
	e := start(t)
	authority := e.certify("members")
	config := authority.ClientConfig(authority)
	e.managedEtcd(mutualTLS, func(set *v1alpha1.QuorumSet) {
		set.Spec.Membership.Etcd.TLS.SecretName = "members"
		set.Spec.Rotation.RestartOn.Secrets = []string{"members"}
	})
	finish := e.write(load.NewEtcd(config), "etcd", 3)
	for _, controller := range []string{"installed", "killed at every step"} {
		if controller != "installed" {
			e.mortalController()
		}
		before := e.Pods("etcd")
		history := e.Watch("etcd")
		term := etcdctl[memberList](e, "member", "list").Header.Term
		renewed := e.Issue(controller, &authority, e.etcdNames())
		patch, err := json.Marshal(corev1.Secret{Data: map[string][]byte{"tls.crt": renewed.PEM, "tls.key": renewed.KeyPEM}})
		e.Must(err)
		e.Kubectl("patch", "secret/members", "-p", string(patch))
		e.AwaitReplaced("etcd", before)
		terms := etcdctl[memberList](e, "member", "list").Header.Term - term
		if terms != 1 || len(e.AwaitCreated(history, 3)) != 3 {
			t.Errorf("with the controller %s, it took %d terms and the pods %v", controller, terms, history.Created())
		}
		for _, host := range load.Hosts("etcd", e.Namespace, 3) {
			e.ExpectServed(renewed, host+":2379", config)
		}
	}
	e.expectNoOutage(finish())
}
