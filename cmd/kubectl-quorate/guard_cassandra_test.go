package main

import "testing"

func TestGuardConnectsToCassandraWithNoSecret(t *testing.T) {
	expectGuards(t, map[string]guardCase{
		"the official image": {members{image: "cassandra"}.String(), "profile: cassandra", ""},
		"a password for CQL, and another port": {
			members{image: "bitnami/cassandra",
				container: "env: [{name: CASSANDRA_JMX_PORT_NUMBER, value: '7299'}, " +
					fromSecret("CASSANDRA_PASSWORD", "auth", "pw") + "]"}.String(),
			"profile: cassandra, membership: {cassandra: {jmxPort: 7299}}", ""},
	})
}
