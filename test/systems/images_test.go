//go:build e2e

package systems

import (
	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
)

// local is an image that has what an example uses of its makers' image, and a shell.
func local(name string, env []string, contents ...image.Content) image.Recipe {
	base := []image.Content{
		image.Shell(), image.Symlink("/usr/bin/env", "/bin/busybox"),
		image.Text("/etc/nsswitch.conf", "passwd: files\nhosts: files dns\n", 0o644),
		image.Text("/etc/passwd",
			"postgres:x:101:103::/tmp:/bin/sh\nservice:x:999:999::/tmp:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n", 0o644),
	}
	return image.Recipe{Name: "quorate.local/" + name, Contents: append(base, contents...), Env: env}
}

func withEntrypoint(command string, recipe image.Recipe) image.Recipe {
	recipe.Entrypoint = []string{command}
	return recipe
}

func program(prefix fetch.Source, name string) image.Content {
	return image.Program("/usr/local/bin/"+name, prefix.Join("bin/"+name))
}

// java puts the runtime of a conda prefix in /opt/java.
func java(prefix fetch.Source) []image.Content {
	return []image.Content{
		image.Copy("/opt/java/bin", prefix.Join("lib/jvm/bin")),
		image.Copy("/opt/java/conf", prefix.Join("lib/jvm/conf")),
		image.Copy("/opt/java/lib", prefix.Join("lib/jvm/lib")),
		image.Libraries(prefix, "lib/jvm/bin/java", "lib/jvm/lib/server/libjvm.so"),
	}
}

var (
	vaultImage = local("vault:2.0.1", nil, program(fetch.Conda("vault=2.0.1"), "vault"),
		image.Text("/usr/local/bin/docker-entrypoint.sh", "#!/bin/sh\nexec \"$@\"\n", 0o755))
	consulImage = local("consul:1.22.7", nil,
		image.Program("/usr/local/bin/consul", fetch.GoTool("consul", "github.com/hashicorp/consul", "consul")))
	mongoDBImage = local("mongodb:8.0.23", nil, program(fetch.Conda("mongodb=8.0.23"), "mongod"))
	natsImage    = withEntrypoint("nats-server", local("nats:2.15.3", nil,
		image.Program("/usr/local/bin/nats-server",
			fetch.GoTool("nats", "github.com/nats-io/nats-server/v2", "nats-server"))))

	valkeyPrefix = fetch.Conda("valkey-server=9.1.0")
	valkeyImage  = local("valkey:9.1.0", nil, program(valkeyPrefix, "valkey-server"), program(valkeyPrefix, "valkey-cli"))

	redisPrefix = fetch.Conda("redis-server=8.8.0")
	redisImage  = local("redis:8.8.0", nil, program(redisPrefix, "redis-server"), program(redisPrefix, "redis-cli"))
)

var (
	rabbitMQPrefix = fetch.Conda("rabbitmq-server=4.2.5")
	rabbitMQImage  = local("rabbitmq:4.2.5",
		[]string{
			"PATH=/opt/rabbitmq/sbin:/opt/erlang/bin:/usr/bin:/bin", "HOME=/var/lib/rabbitmq", "ERL_ROOTDIR=/opt/erlang",
			"RABBITMQ_LOG_BASE=/tmp",
			// A whole cluster shares one machine.
			"ERL_FLAGS=+fnu +S 1:1 +sbwt none +sbwtdcpu none +sbwtdio none", "ERL_MAX_PORTS=4096",
		},
		image.Copy("/opt/erlang", rabbitMQPrefix.Join("lib/erlang")),
		image.Copy("/opt/rabbitmq", rabbitMQPrefix.Join("lib/rabbitmq")),
		image.Libraries(rabbitMQPrefix, "lib/erlang/erts-*/bin/beam.smp", "lib/erlang/erts-*/bin/epmd",
			"lib/erlang/lib/crypto-*/priv/lib/crypto.so"),
		image.Text("/opt/rabbitmq/sbin/rabbitmq-defaults",
			"SYS_PREFIX=\nCLEAN_BOOT_FILE=start_clean\nSASL_BOOT_FILE=start_sasl\nBOOT_MODULE=rabbit\n", 0o755),
	)
)

var patroniPackages = fetch.Debian("patroni", "postgresql-15", "postgresql-client-15", "tzdata")

// These are the names in Debian 12. Libraries that apt needs too are left out.
var (
	pythonPackages = fetch.Debian("python3.11-minimal", "libpython3.11-minimal", "libpython3.11-stdlib", "libexpat1",
		"libssl3", "libffi8")
	pythonModules = fetch.Debian("python3-click", "python3-dateutil", "python3-pkg-resources", "python3-psutil",
		"python3-psycopg2", "python3-six", "python3-urllib3", "python3-yaml")
	postgresNeeds = fetch.Debian("postgresql-15", "libpq5", "libicu72", "libldap-2.5-0", "libsasl2-2", "libxml2",
		"libssl3", "libgssapi-krb5-2", "libkrb5-3", "libk5crypto3", "libkrb5support0", "libkeyutils1")

	patroniImage = local("patroni:3.0.2", []string{"PYTHONPYCACHEPREFIX=/data/pycache"},
		image.Copy("/usr/bin/python3", pythonPackages.Join("usr/bin/python3.11")),
		image.Copy("/usr/lib/python3.11", pythonPackages.Join("usr/lib/python3.11")),
		image.Libraries(pythonPackages, "usr/bin/python3.11", "usr/lib/python3.11/lib-dynload/_ssl.*",
			"usr/lib/python3.11/lib-dynload/_ctypes.*"),
		image.Copy("/usr/lib/python3", pythonModules.Join("usr/lib/python3")),
		image.Copy("/usr/lib/python3", patroniPackages.Join("usr/lib/python3")),
		image.Copy("/usr/bin/patroni", patroniPackages.Join("usr/bin/patroni")),
		image.Copy("/usr/lib/postgresql", patroniPackages.Join("usr/lib/postgresql")),
		image.Copy("/usr/share/postgresql", patroniPackages.Join("usr/share/postgresql")),
		image.Copy("/usr/share/zoneinfo", patroniPackages.Join("usr/share/zoneinfo")),
		image.Libraries(postgresNeeds, "usr/lib/postgresql/15/bin/postgres", "usr/lib/postgresql/15/bin/pg_rewind"),
	)
)
