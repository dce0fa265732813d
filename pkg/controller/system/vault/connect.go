package vault

import (
	"cmp"
	"strings"

	"quorate.dev/quorate/pkg/controller/system"
)

func connect(e *system.Evidence) (c system.Connection) {
	address := e.Value("VAULT_ADDR", "BAO_ADDR")
	c.Driver = system.RecipeOn(cmp.Or(e.Port("listener.tcp.address"), system.PortOf(address)), 8200)
	configured := e.Settings()
	secure := strings.HasPrefix(address, "https:")
	if configured.Has("listener.tcp") {
		// Of several listeners, the one that clients are sent to counts.
		both := secure && configured.Has("listener.tcp.tls_cert_file")
		secure = both || !e.On("listener.tcp.tls_disable")
	}
	if secure {
		ca := e.Value("VAULT_CACERT", "BAO_CACERT", "storage.raft.retry_join.leader_ca_cert_file",
			"listener.tcp.tls_client_ca_file")
		c.RequireTLS(e, system.TLSFiles{
			CA:                ca,
			Certificate:       e.Value("listener.tcp.tls_cert_file"),
			Key:               e.Value("listener.tcp.tls_key_file"),
			ServerName:        e.Value("VAULT_TLS_SERVER_NAME", "BAO_TLS_SERVER_NAME"),
			ClientCertificate: e.On("listener.tcp.tls_require_and_verify_client_cert"),
		})
	}
	// All that a token opens is Raft's.
	if onRaft(e) && !c.OfferToken(e.Credential("VAULT_TOKEN", "BAO_TOKEN")) {
		c.LoginAdvice = "Give the driver a token that may read sys/storage/raft/autopilot/state, in " +
			"spec.membership.recipe.credentials.token. With none it cannot see who votes, or what autopilot makes of each server."
	}
	const waits = "a rollout or a drain waits at each member until you have unsealed it."
	sealType := e.Value("VAULT_SEAL_TYPE", "BAO_SEAL_TYPE")
	switch {
	case sealType != "" || (configured.Has("seal") && !configured.Has("seal.shamir")):
	case configured.Has("storage"):
		c.Advice = "The configuration has no auto-unseal, so " + waits + " A seal stanza ends that."
	default:
		c.Advice = "Unless the servers have auto-unseal, " + waits
	}
	return c
}
