package redpanda

import "quorate.dev/quorate/pkg/controller/system"

// connect is for the Admin API.
// It goes by the settings of rpk, which charts point at the listener for the cluster's own use.
func connect(e *system.Evidence) system.Connection {
	port := e.NamedPort("admin")
	if port == 0 {
		port = e.Port("rpk.admin_api.addresses", "redpanda.admin.port")
	}
	c := system.RecipeNotRun("redpanda", port, 9644)
	if e.Settings().Has("rpk.admin_api.tls") {
		own := e.Value("rpk.admin_api.tls.cert_file")
		c.RequireTLS(e, system.TLSFiles{
			CA:                e.Value("rpk.admin_api.tls.ca_file", "rpk.admin_api.tls.truststore_file"),
			ClientCertificate: own != "", OwnCertificate: own, OwnKey: e.Value("rpk.admin_api.tls.key_file"),
		})
	}
	if username := e.Username("RPK_USER"); username != nil {
		c.OfferPassword(username, e.Credential("RPK_PASS"))
	}
	return c
}
