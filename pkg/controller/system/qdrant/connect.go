package qdrant

import "quorate.dev/quorate/pkg/controller/system"

func connect(e *system.Evidence) system.Connection {
	c := system.RecipeNotRun("qdrant", e.Port("QDRANT__SERVICE__HTTP_PORT", "service.http_port"), 6333)
	if !e.On("QDRANT__CLUSTER__ENABLED", "cluster.enabled") {
		c.Lacks = append(c.Lacks, "cluster mode, which nothing in sight turns on")
	}
	if e.On("QDRANT__SERVICE__ENABLE_TLS", "service.enable_tls") {
		c.RequireTLS(e, system.TLSFiles{
			CA:                e.Value("QDRANT__TLS__CA_CERT", "tls.ca_cert"),
			Certificate:       e.Value("QDRANT__TLS__CERT", "tls.cert"),
			Key:               e.Value("QDRANT__TLS__KEY", "tls.key"),
			ClientCertificate: e.On("QDRANT__SERVICE__VERIFY_HTTPS_CLIENT_CERTIFICATE", "service.verify_https_client_certificate"),
		})
	}
	// The recipe only reads, so the key with fewer rights comes first.
	readOnly := e.Credential("QDRANT__SERVICE__READ_ONLY_API_KEY", "service.read_only_api_key").Or(mounted(e, "read-only-api-key"))
	full := e.Credential("QDRANT__SERVICE__API_KEY", "service.api_key").Or(mounted(e, "api-key"))
	key := readOnly.Or(full)
	c.NeedsLogin = key.Given
	if key.Given && !c.OfferToken(key) {
		c.Lacks = append(c.Lacks, "an API key, which the pod template takes from no key of a Secret")
	}
	return c
}

// mounted finds a key in the Secret of the makers' chart, which has each API key by itself beside the configuration.
func mounted(e *system.Evidence, name string) system.Credential {
	for _, file := range e.Files() {
		if file.Name == name {
			return system.InSecret(file.Ref())
		}
	}
	return system.Credential{}
}
