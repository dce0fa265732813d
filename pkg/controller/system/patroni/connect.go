package patroni

import (
	"cmp"

	"quorate.dev/quorate/pkg/controller/system"
)

// connect is for the REST API. Anybody may read from it, and only a switchover takes a password.
func connect(e *system.Evidence) (c system.Connection) {
	c.Driver = system.RecipeOn(e.Port("PATRONI_RESTAPI_LISTEN", "restapi.listen", "APIPORT"), 8008)
	files := system.TLSFiles{
		CA:             e.Value("PATRONI_CTL_CACERT", "ctl.cacert", "PATRONI_RESTAPI_CAFILE", "restapi.cafile", "SSL_RESTAPI_CA_FILE"),
		Certificate:    e.Value("PATRONI_RESTAPI_CERTFILE", "restapi.certfile", "SSL_RESTAPI_CERTIFICATE_FILE"),
		Key:            e.Value("PATRONI_RESTAPI_KEYFILE", "restapi.keyfile", "SSL_RESTAPI_PRIVATE_KEY_FILE"),
		OwnCertificate: e.Value("PATRONI_CTL_CERTFILE", "ctl.certfile"),
		OwnKey:         e.Value("PATRONI_CTL_KEYFILE", "ctl.keyfile"),
		// Where it is optional, a switchover needs it.
		ClientCertificate: system.HasWord(e.Value("PATRONI_RESTAPI_VERIFY_CLIENT", "restapi.verify_client"), "required", "optional"),
	}
	files.Key = cmp.Or(files.Key, files.Certificate)
	if files.Certificate != "" {
		c.RequireTLS(e, files)
	}
	username := e.Username("PATRONI_RESTAPI_USERNAME", "restapi.authentication.username")
	password := e.Credential("PATRONI_RESTAPI_PASSWORD", "restapi.authentication.password")
	if password.Given && (username == nil || !c.OfferPassword(username, password)) {
		c.LoginAdvice = "Give the driver the username and the password of Patroni's REST API, in " +
			"spec.membership.recipe.credentials. With none it cannot switch over before the leader stops."
	}
	return c
}
