package zookeeper

import (
	"cmp"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// connect looks for no credentials. Anybody may read who leads and who votes, unless a probe shows otherwise.
func connect(e *system.Evidence) (c system.Connection) {
	plain := e.Port("ZOO_PORT_NUMBER", "ZOO_PORT", "ZOOKEEPER_CLIENT_PORT", "clientPort")
	secure := e.Port("ZOO_TLS_PORT_NUMBER", "ZOOKEEPER_SECURE_CLIENT_PORT", "secureClientPort")
	if e.Off("ZOO_TLS_CLIENT_ENABLE") {
		secure = 0
	}
	if secure == 0 || e.ListensOn(2181) {
		plain = cmp.Or(plain, e.NamedPort("client"), 2181)
	}
	c.Driver.ZooKeeper = &v1alpha1.ZooKeeperDriver{ClientPort: cmp.Or(plain, secure)}
	if plain == 0 {
		clientAuth := e.Value("ZOO_TLS_CLIENT_AUTH", "ZOOKEEPER_SSL_CLIENT_AUTH", "ssl.clientAuth")
		keystore := e.Value("ssl.keyStore.location")
		files := system.TLSFiles{ClientCertificate: !system.HasWord(clientAuth, "none", "want")}
		// Only a store in PEM is of use to the driver.
		if system.HasWord(keystore+" "+e.Value("ssl.keyStore.type"), "pem") {
			files.CA = e.Value("ssl.trustStore.location")
			files.Certificate = keystore
			files.Key = keystore
		}
		c.RequireTLS(e, files)
	}
	c.Username = e.Username("ZOO_CLIENT_USER")
	return c
}
