package valkey

import (
	"cmp"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// connect takes the server's settings for TLS, since the driver has one for both processes.
func connect(e *system.Evidence) (c system.Connection) {
	forSentinel := func(f system.File) bool { return system.HasWord(f.Name, "sentinel") }
	server := e.Only(func(f system.File) bool { return !forSentinel(f) })
	sentinel := e
	for _, other := range e.Servers {
		if isSentinel(other) {
			sentinel = other
		}
	}
	sentinel = sentinel.Only(func(f system.File) bool { return forSentinel(f) || strings.HasSuffix(f.Name, ".sh") })

	d := &v1alpha1.ValkeyDriver{}
	c.Driver.Valkey = d
	plain, secure := ports(server, "", 6379)
	plainSentinel, secureSentinel := ports(sentinel, "SENTINEL_", 26379)
	if plain != 0 && secureSentinel == 0 {
		secure = 0
	}
	if secure != 0 && plainSentinel == 0 {
		plain = 0
	}
	d.Port = c.ChoosePort(server, plain, secure, tlsFiles(server))
	d.SentinelPort = plainSentinel
	if d.Port == secure {
		d.SentinelPort = secureSentinel
	}
	if d.SentinelPort == 0 {
		c.Lacks = append(c.Lacks, "a way to reach both the server and its Sentinel, since only one of them takes TLS")
	}
	logIn(&c, server, sentinel)
	return c
}

func connectCluster(e *system.Evidence) (c system.Connection) {
	plain, secure := ports(e, "", 6379)
	port := c.ChoosePort(e, plain, secure, tlsFiles(e))
	c.Driver.ValkeyCluster = &v1alpha1.ValkeyClusterDriver{Port: port}
	if password := passwordOf(e); password.Given {
		c.RequirePassword(nil, password)
	}
	return c
}

func tlsFiles(server *system.Evidence) system.TLSFiles {
	return system.TLSFiles{
		CA:                value(server, "tls-ca-cert-file", "TLS_CA_FILE"),
		Certificate:       value(server, "tls-cert-file", "TLS_CERT_FILE"),
		Key:               value(server, "tls-key-file", "TLS_KEY_FILE"),
		ClientCertificate: !server.Off(option("tls-auth-clients", "TLS_AUTH_CLIENTS")...),
	}
}

// option names a setting as Bitnami's variables, the command line and the configuration do.
func option(setting string, variables ...string) (names []string) {
	for _, variable := range variables {
		names = append(names, "VALKEY_"+variable, "REDIS_"+variable)
	}
	return append(names, "--"+setting, setting)
}

// value also looks at what the container's script writes into a configuration.
func value(e *system.Evidence, setting string, variables ...string) string {
	return cmp.Or(e.Value(option(setting, variables...)...), e.Scripted(setting))
}

// port is like value, but passes over whatever is no port.
func port(e *system.Evidence, setting string, variables ...string) int32 {
	return cmp.Or(e.Port(option(setting, variables...)...), system.PortOf(e.Scripted(setting)))
}

// ports are 0 where they are closed. The prefix is that of the process's variables.
func ports(e *system.Evidence, prefix string, usual int32) (plain, secure int32) {
	secure = port(e, "tls-port", prefix+"TLS_PORT", prefix+"TLS_PORT_NUMBER")
	if e.On("VALKEY_"+prefix+"TLS_ENABLED", "REDIS_"+prefix+"TLS_ENABLED") {
		return 0, cmp.Or(secure, usual)
	}
	if value(e, "port") == "0" || secure == usual {
		return 0, secure
	}
	return cmp.Or(port(e, "port", prefix+"PORT", prefix+"PORT_NUMBER"), usual), secure
}

func logIn(c *system.Connection, server, sentinel *system.Evidence) {
	password := passwordOf(server)
	ofSentinel := sentinel.Credential("VALKEY_SENTINEL_PASSWORD", "REDIS_SENTINEL_PASSWORD", "SENTINEL_PASSWORD", "SENTINELAUTH")
	ofSentinel = ofSentinel.Or(required(sentinel))
	if !password.Given && !ofSentinel.Given {
		return
	}
	// A process that has no password refuses a bare one, and takes any for the user that is called default.
	var username *v1alpha1.CredentialSource
	if !password.Given || !ofSentinel.Given {
		username = system.User("default")
	}
	if !password.Given {
		password = ofSentinel
	}
	c.RequirePassword(username, password)
	if password.Ref != nil && ofSentinel.Ref != nil && *password.Ref != *ofSentinel.Ref {
		c.Access.Credentials.SentinelPassword = ofSentinel.Source()
	}
}

func passwordOf(server *system.Evidence) system.Credential {
	inVariable := server.Credential("VALKEY_PASSWORD", "REDIS_PASSWORD", "VALKEYCLI_AUTH", "REDISCLI_AUTH", "AUTH")
	return required(server).Or(inVariable)
}

// required is the password on the command line, in the configuration, or in a script that writes the configuration.
func required(e *system.Evidence) system.Credential {
	return e.Credential("--requirepass", "requirepass").Or(e.CredentialAfter("requirepass"))
}
