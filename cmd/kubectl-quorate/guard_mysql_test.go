package main

import "testing"

func TestGuardConnectsToGaleraAndMySQL(t *testing.T) {
	const asRoot = "credentials: {username: {value: root}, password: from auth/pw}"
	password := func(name string) string { return "env: [" + fromSecret(name, "auth", "pw") + "]" }
	expectGuards(t, map[string]guardCase{
		"a user and a password in a file": {
			members{image: "mariadb-galera", pod: "volumes: [{name: s, secret: {secretName: auth}}]",
				container: "env: [{name: MARIADB_ROOT_USER, value: admin}, {name: MARIADB_ROOT_PASSWORD_FILE, value: /s/pw}], " +
					"ports: [{name: mysql, containerPort: 3307}], volumeMounts: [{name: s, mountPath: /s}]"}.String(),
			"profile: galera, membership: {galera: {port: 3307, credentials: {username: {value: admin}, password: from auth/pw}}}", ""},
		"TLS": {
			members{image: "mariadb", pod: "volumes: [{name: s, secret: {secretName: certs}}]",
				container: "args: [--wsrep-cluster-address=gcomm://a, --ssl-ca=/s/ca.crt, --ssl_cert=/s/tls.crt], " +
					"volumeMounts: [{name: s, mountPath: /s}], " + password("MYSQL_ROOT_PASSWORD")}.String(),
			"profile: galera, membership: {galera: {tls: {secretName: certs}, " + asRoot + "}}", ""},
		"no password is needed": {
			members{image: "mariadb-galera", container: "env: [{name: ALLOW_EMPTY_PASSWORD, value: 'yes'}]"}.String(),
			"profile: galera", ""},
		"no password is in sight": {members{image: "mariadb-galera"}.String(), byReadiness("galera", ""), "lacks a password"},
		"a group": {
			members{image: "mysql",
				container: "args: [--loose-group-replication-group-name=a], " + password("MYSQL_ROOT_PASSWORD")}.String(),
			"profile: mysql-group, membership: {mysqlGroup: {" + asRoot + "}}", ""},
	})
}
