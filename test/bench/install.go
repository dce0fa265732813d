package main

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"quorate.dev/quorate/hack/cluster"
	"quorate.dev/quorate/pkg/controller"
	"quorate.dev/quorate/test/framework"
)

// installed is one replica of Quorate, with the account, the policy and the webhooks that a user's install has.
type installed struct {
	process *cluster.Process
	// diagnostics and webhook are URLs with no path.
	diagnostics, webhook string
}

func install(ctx context.Context, c *cluster.Cluster) (*installed, error) {
	binary, err := framework.Build(ctx, c, controller.Name)
	if err = errors.Join(err, framework.InstallCRD(ctx, c), framework.InstallRBAC(ctx, c)); err != nil {
		return nil, err
	}
	diagnostics, diagnosticsErr := freeAddress(ctx, "127.0.0.2")
	webhook, webhookErr := freeAddress(ctx, "127.0.0.3")
	kubeconfig, kubeconfigErr := controllerKubeconfig(ctx, c)
	q := &installed{diagnostics: "http://" + diagnostics, webhook: "https://" + webhook}
	if err := errors.Join(diagnosticsErr, webhookErr, kubeconfigErr, registerAdmission(ctx, c, q.webhook)); err != nil {
		return nil, err
	}
	q.process, err = c.Start(controller.Name, binary,
		append(limits, "--kubeconfig="+kubeconfig, "--workers=16", "--leader-elect=false",
			"--profiling", "--http-address="+diagnostics, "--webhook-address="+webhook)...)
	if err != nil {
		return nil, err
	}
	return q, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		page, _ := q.get(ctx, "/readyz") // It may not listen yet.
		return string(page) == "ok\n", nil
	})
}

func freeAddress(ctx context.Context, host string) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", host+":0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// controllerKubeconfig writes one with a token of the controller's service account.
func controllerKubeconfig(ctx context.Context, c *cluster.Cluster) (path string, err error) {
	request := &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))},
	}
	accounts := c.Client.CoreV1().ServiceAccounts(framework.SystemNamespace)
	request, err = accounts.CreateToken(ctx, controller.Name, request, metav1.CreateOptions{})
	if err != nil {
		return "", err
	}
	config, err := clientcmd.LoadFromFile(c.Kubeconfig)
	if err != nil {
		return "", err
	}
	current := config.Contexts[config.CurrentContext]
	current.Namespace = framework.SystemNamespace
	config.AuthInfos[current.AuthInfo] = &clientcmdapi.AuthInfo{Token: request.Status.Token}
	path = filepath.Join(c.Dir, "quorate.kubeconfig")
	return path, clientcmd.WriteToFile(*config, path)
}

// registerAdmission leaves out the webhook of the second replica, as the chart does for an install that has one.
func registerAdmission(ctx context.Context, c *cluster.Cluster, url string) error {
	var binding admissionregistrationv1.ValidatingAdmissionPolicyBinding
	var configuration admissionregistrationv1.ValidatingWebhookConfiguration
	err := errors.Join(framework.Shipped("ValidatingAdmissionPolicyBinding", &binding),
		framework.Shipped("ValidatingWebhookConfiguration", &configuration))
	if err != nil {
		return err
	}
	configuration.Webhooks = slices.DeleteFunc(configuration.Webhooks, func(hook admissionregistrationv1.ValidatingWebhook) bool {
		return strings.HasPrefix(hook.Name, "b.")
	})
	for i := range configuration.Webhooks {
		hook := &configuration.Webhooks[i]
		hook.ClientConfig = admissionregistrationv1.WebhookClientConfig{URL: new(url + *hook.ClientConfig.Service.Path)}
	}
	client := c.Client.AdmissionregistrationV1()
	_, bindingErr := client.ValidatingAdmissionPolicyBindings().Create(ctx, &binding, metav1.CreateOptions{})
	_, err = client.ValidatingWebhookConfigurations().Create(ctx, &configuration, metav1.CreateOptions{})
	return errors.Join(bindingErr, err)
}
