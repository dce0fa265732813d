package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/cert"
)

const (
	kubeconfigFile = "kubeconfig"
	contextName    = "quorate-local"
)

// A user is someone whom the API server knows by a static token. Admission tells Kubernetes' own
// components apart by name, so each has the name that it has in a real cluster.
type user struct {
	name   string
	groups []string
}

var (
	admin             = user{name: "admin", groups: []string{"system:masters"}}
	controllerManager = user{name: "system:kube-controller-manager"}
	scheduler         = user{name: "system:kube-scheduler"}
	// simulatedKubelet acts for every simulated node, which a node's own rights would not allow.
	simulatedKubelet = user{name: "system:node:simulated", groups: []string{"system:nodes", "system:masters"}}
)

func kubelet(node string) user {
	return user{name: "system:node:" + node, groups: []string{"system:nodes"}}
}

func (c *Cluster) users() []user {
	users := []user{admin, controllerManager, scheduler}
	if c.Kind == Simulated {
		return append(users, simulatedKubelet)
	}
	for number := 1; number <= c.opts.Nodes; number++ {
		users = append(users, kubelet(nodeName(number)))
	}
	return users
}

func (c *Cluster) kubeconfigOf(u user) string {
	if u.name == admin.name {
		return c.Kubeconfig
	}
	return c.path(strings.ReplaceAll(u.name, ":", "-") + ".kubeconfig")
}

// writeCredentials makes the serving certificate, each user's token and kubeconfig, and the clients.
func (c *Cluster) writeCredentials() error {
	certificate, key, err := cert.GenerateSelfSignedCertKey(c.HostIP, []net.IP{net.ParseIP(apiServiceIP)},
		[]string{"kubernetes.default.svc", "kubernetes.default.svc.cluster.local"})
	if err != nil {
		return err
	}
	c.certificate = certificate
	var tokens []byte
	for _, u := range c.users() {
		token := rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s", token, u.name)
		if len(u.groups) > 0 {
			tokens = fmt.Appendf(tokens, ",%q", strings.Join(u.groups, ","))
		}
		tokens = append(tokens, '\n')
		if err := c.writeKubeconfig(c.kubeconfigOf(u), u.name, token, ""); err != nil {
			return err
		}
	}
	err = errors.Join(
		os.WriteFile(c.path("cert.pem"), certificate, 0o600),
		os.WriteFile(c.path("key.pem"), key, 0o600),
		os.WriteFile(c.path("tokens.csv"), tokens, 0o600),
	)
	if err != nil {
		return err
	}
	if c.Config, err = c.configOf(admin); err != nil {
		return err
	}
	if c.Client, err = kubernetes.NewForConfig(c.Config); err != nil {
		return err
	}
	c.internal, err = c.harnessClient(admin)
	return err
}

func (c *Cluster) writeKubeconfig(path, name, token, namespace string) error {
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			contextName: {Server: c.APIServer, CertificateAuthorityData: c.certificate},
		},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{name: {Token: token}},
		Contexts: map[string]*clientcmdapi.Context{
			contextName: {Cluster: contextName, AuthInfo: name, Namespace: namespace},
		},
		CurrentContext: contextName,
	}, path)
}

func (c *Cluster) configOf(u user) (*rest.Config, error) {
	config, err := clientcmd.BuildConfigFromFlags("", c.kubeconfigOf(u))
	if err != nil {
		return nil, err
	}
	config.QPS = 2000
	config.Burst = 4000
	return config, nil
}

// harnessClient returns a client with a rate limit of its own.
func (c *Cluster) harnessClient(u user) (kubernetes.Interface, error) {
	config, err := c.configOf(u)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "local-cluster"
	config.ContentType = runtime.ContentTypeProtobuf
	return kubernetes.NewForConfig(config)
}
