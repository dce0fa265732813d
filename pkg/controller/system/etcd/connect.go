package etcd

import (
	"cmp"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func connect(e *system.Evidence) (c system.Connection) {
	// option reads a setting in each of the ways in which etcd takes it. Its file has those for TLS in a section.
	option := func(name string) []string {
		variable := "ETCD_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
		return []string{"--" + name, variable, name, "client-transport-security." + name}
	}
	clients := outwardURL(e.Value(option("listen-client-urls")...))
	peers := outwardURL(e.Value(option("listen-peer-urls")...))
	c.Driver.Etcd = &v1alpha1.EtcdDriver{
		ClientPort: cmp.Or(system.PortOf(clients), e.NamedPort("client")),
		PeerPort:   system.PortOf(peers),
		PeerTLS:    strings.HasPrefix(peers, "https:"),
	}
	files := system.TLSFiles{
		CA:             e.Value(append([]string{"ETCDCTL_CACERT"}, option("trusted-ca-file")...)...),
		Certificate:    e.Value(option("cert-file")...),
		Key:            e.Value(option("key-file")...),
		OwnCertificate: e.Value("ETCDCTL_CERT"),
		OwnKey:         e.Value("ETCDCTL_KEY"),
		// A CA to check clients against is enough for etcd to ask them for a certificate.
		ClientCertificate: e.On(option("client-cert-auth")...) || e.Value(option("trusted-ca-file")...) != "",
	}
	secure := strings.HasPrefix(clients, "https:") || (clients == "" && files.Certificate != "")
	switch {
	case secure && files.Certificate == "" && e.On(option("auto-tls")...):
		c.NeedsTLS = true
		c.Lacks = append(c.Lacks, "a CA, since under auto-tls each member signs its own certificate")
	case secure:
		c.RequireTLS(e, files)
	}
	c.Username = cmp.Or(e.Username("ETCD_USERNAME", "ETCD_USER"), system.User("root"))
	if password := e.Credential("ETCD_ROOT_PASSWORD"); password.Given {
		c.RequirePassword(system.User("root"), password)
	} else if password := e.Credential("ETCDCTL_PASSWORD"); password.Given {
		c.RequirePassword(cmp.Or(e.Username("ETCDCTL_USER"), c.Username), password)
	}
	return c
}

// outwardURL is the first of a list that is not only for the pod itself, or "".
func outwardURL(urls string) string {
	for url := range strings.SplitSeq(urls, ",") {
		if !strings.Contains(url, "//127.") && !strings.Contains(url, "//localhost") && strings.HasPrefix(url, "http") {
			return url
		}
	}
	return ""
}
