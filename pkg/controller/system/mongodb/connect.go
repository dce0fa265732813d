package mongodb

import (
	"cmp"
	"slices"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func connect(e *system.Evidence) (c system.Connection) {
	port := cmp.Or(e.Port("--port", "MONGODB_PORT_NUMBER", "net.port"), e.NamedPort("mongodb", "mongod", "mongo"))
	c.Driver.MongoDB = &v1alpha1.MongoDBDriver{Port: port}
	// A server has its certificate and its key in one file.
	pem := e.Value("--tlsCertificateKeyFile", "--sslPEMKeyFile", "net.tls.certificateKeyFile", "net.ssl.PEMKeyFile")
	files := system.TLSFiles{
		CA:          e.Value("--tlsCAFile", "--sslCAFile", "net.tls.CAFile", "net.ssl.CAFile"),
		Certificate: pem,
		Key:         pem,
	}
	files.ClientCertificate = files.CA != "" &&
		!e.On("--tlsAllowConnectionsWithoutCertificates", "--sslAllowConnectionsWithoutCertificates",
			"net.tls.allowConnectionsWithoutCertificates", "net.ssl.allowConnectionsWithoutCertificates")
	mode := e.Value("--tlsMode", "--sslMode", "net.tls.mode", "net.ssl.mode")
	switch {
	case system.HasWord(mode, "requiretls", "requiressl"):
		c.RequireTLS(e, files)
	case system.HasWord(mode, "prefertls", "preferssl", "allowtls", "allowssl"):
		c.OfferTLS(e, files)
	}
	username, password := administrator(e)
	keyFile := e.Value("--keyFile", "security.keyFile", "--clusterAuthMode", "security.clusterAuthMode")
	c.Username = username
	if password.Given || keyFile != "" || e.On("--auth") || e.Value("security.authorization") == "enabled" {
		// Some charts give the password only to the init container that makes the administrator.
		for _, initializer := range e.Initializers() {
			if !password.Given {
				username, password = administrator(initializer, "ADMIN_")
			}
		}
		c.RequirePassword(username, password)
	}
	return c
}

// administrator is the user that the official image, Bitnami's or Percona's makes when it first starts.
// The variables may also have one of the given prefixes.
func administrator(e *system.Evidence, prefixes ...string) (*v1alpha1.CredentialSource, system.Credential) {
	ofImages := []string{
		"MONGO_INITDB_ROOT_", "MONGODB_INITDB_ROOT_", "MONGODB_ROOT_",
		"MONGODB_INITIAL_PRIMARY_ROOT_", "MONGODB_CLUSTER_ADMIN_",
	}
	for _, prefix := range slices.Concat(ofImages, prefixes) {
		if password := e.Credential(prefix + "PASSWORD"); password.Given {
			return cmp.Or(e.Username(prefix+"USERNAME", prefix+"USER"), system.User("root")), password
		}
	}
	return system.User("root"), system.Credential{}
}
