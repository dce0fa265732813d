package fetch

// Each is a root directory with some programs and their libraries. These are the names in Debian 12.
var (
	// Galera has MariaDB and Galera.
	Galera = Debian("mariadb-server", "mariadb-server-core", "mariadb-client", "mariadb-client-core", "galera-4",
		"libaio1", "liburing2", "libnuma1", "libedit2", "libbsd0", "libncurses6", "libssl3")
	// GaleraTools has what its script for a state transfer runs.
	GaleraTools = Debian("bash", "rsync", "iproute2", "procps", "grep", "findutils", "libpopt0", "libproc2-0", "libbpf1",
		"libelf1", "libmnl0", "libtirpc3", "libssl3", "libgssapi-krb5-2", "libkrb5-3", "libk5crypto3", "libkrb5support0",
		"libkeyutils1")
)
