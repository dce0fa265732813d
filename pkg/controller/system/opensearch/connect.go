package opensearch

import (
	"cmp"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func connect(e *system.Evidence) (c system.Connection) {
	port := e.Port("http.port", "ELASTICSEARCH_HTTP_PORT_NUMBER", "OPENSEARCH_HTTP_PORT_NUMBER")
	c.Driver = system.RecipeOn(port, 9200)
	switch {
	case e.Label(eck+"cluster-name") != "":
		connectUnderOperator(&c, e)
	case strings.Contains(e.Container.Image+e.Label(system.LabelName), "elasticsearch"):
		connectToElasticsearch(&c, e)
	default:
		connectToOpenSearch(&c, e)
	}
	return c
}

// connectUnderOperator names the Secrets that Elastic's operator publishes for clients.
func connectUnderOperator(c *system.Connection, e *system.Evidence) {
	prefix := e.Label(eck+"cluster-name") + "-es-"
	password := &v1alpha1.SecretKeyRef{Name: prefix + "elastic-user", Key: "elastic"}
	c.RequirePassword(system.User("elastic"), system.InSecret(password))
	if e.Label(eck+"http-scheme") != "http" {
		c.NeedsTLS = true
		c.Access.TLS = &v1alpha1.TLS{SecretName: prefix + "http-certs-public", ServerName: prefix + "http"}
		c.Certificate = &v1alpha1.SecretKeyRef{Name: prefix + "http-certs-public", Key: "tls.crt"}
	}
}

func connectToElasticsearch(c *system.Connection, e *system.Evidence) {
	const ssl = "xpack.security.http.ssl."
	switches := []string{"xpack.security.enabled", "ELASTICSEARCH_ENABLE_SECURITY"}
	c.Username = system.User("elastic")
	if e.Off(switches...) {
		return
	}
	if e.On(ssl+"enabled", "ELASTICSEARCH_ENABLE_REST_TLS") {
		c.RequireTLS(e, system.TLSFiles{
			CA:                inConfig(e, ssl+"certificate_authorities", "elasticsearch"),
			Certificate:       inConfig(e, ssl+"certificate", "elasticsearch"),
			Key:               inConfig(e, ssl+"key", "elasticsearch"),
			ClientCertificate: e.Value(ssl+"client_authentication") == "required",
		})
	}
	if password := e.Credential("ELASTIC_PASSWORD", "ELASTICSEARCH_PASSWORD"); password.Given || e.On(switches...) {
		c.RequirePassword(cmp.Or(e.Username("ELASTIC_USERNAME", "ELASTICSEARCH_USERNAME"), c.Username), password)
	}
}

func connectToOpenSearch(c *system.Connection, e *system.Evidence) {
	const ssl = "plugins.security.ssl.http."
	c.Username = cmp.Or(e.Username("OPENSEARCH_USERNAME", "OPENSEARCH_USER"), system.User("admin"))
	if e.On("DISABLE_SECURITY_PLUGIN") || e.On("plugins.security.disabled") || e.Off("OPENSEARCH_ENABLE_SECURITY") {
		return
	}
	// The makers' image sets up HTTPS with certificates of its own, unless it is given others.
	configured := e.Settings().Has("plugins.security") || e.Value(ssl+"enabled") != ""
	demo := strings.Contains(e.Container.Image, "opensearchproject") && !configured && !e.On("DISABLE_INSTALL_DEMO_CONFIG")
	files := system.TLSFiles{
		CA:                inConfig(e, ssl+"pemtrustedcas_filepath", "opensearch"),
		Certificate:       inConfig(e, ssl+"pemcert_filepath", "opensearch"),
		Key:               inConfig(e, ssl+"pemkey_filepath", "opensearch"),
		ClientCertificate: system.HasWord(e.Value(ssl+"clientauth_mode"), "require"),
	}
	secure := e.On(ssl+"enabled", "OPENSEARCH_ENABLE_REST_TLS")
	switch {
	case demo || (secure && strings.HasSuffix(files.Certificate, "/esnode.pem") && e.SecretAt(files.Certificate) == nil):
		c.NeedsTLS = true
		c.Lacks = append(c.Lacks, "the CA of OpenSearch's demo certificates, which is in no Secret: "+
			"it is config/root-ca.pem in each pod, and the serverName is node-0.example.com")
	case secure:
		c.RequireTLS(e, files)
	}
	password := e.Credential("OPENSEARCH_INITIAL_ADMIN_PASSWORD", "OPENSEARCH_PASSWORD")
	username := c.Username
	// OpenSearch's operator mounts the administrator's Secret.
	if user, mounted := e.BasicAuth(); password.Ref == nil && mounted.Ref != nil {
		username, password = user, mounted
	}
	if password.Given || demo || configured || e.On("OPENSEARCH_ENABLE_SECURITY") {
		c.RequirePassword(username, password)
	}
}

// inConfig is the first file that a setting names, or "".
// A relative path begins at the product's directory for configuration.
func inConfig(e *system.Evidence, setting, product string) string {
	file, _, _ := strings.Cut(e.Value(setting), ",")
	if file == "" || strings.HasPrefix(file, "/") {
		return file
	}
	return "/usr/share/" + product + "/config/" + file
}
