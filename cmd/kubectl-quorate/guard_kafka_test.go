package main

import "testing"

func TestGuardConnectsToKafka(t *testing.T) {
	node := func(name, roles, variables string) members {
		return members{name: name, image: "apache/kafka", labels: "app.kubernetes.io/instance: log",
			container: "env: [{name: KAFKA_PROCESS_ROLES, value: '" + roles + "'}, " + variables + "], "}
	}
	combined := func(variables, properties string) string {
		return node("db", "broker,controller", variables).configured("server.properties",
			"controller.listener.names=RAFT\n"+properties)
	}
	const (
		kafka = "profile: kafka, membership: {kafka: {"
		sasl  = "listeners=SASL_PLAINTEXT://:9092,RAFT://:9093\n"
		plain = sasl + "sasl.enabled.mechanisms=SCRAM-SHA-512,PLAIN\n"
	)
	const scripted = `command: [sh, -c, "cat >/tmp/a <<EOF\nprocess.roles=broker,controller\ncontroller.listener.names=RAFT\n` +
		`listeners=SASL_PLAINTEXT://:9092,RAFT://:9093\nsasl.enabled.mechanisms=PLAIN\n` +
		`listener.name.sasl_plaintext.plain.sasl.jaas.config=M required \\\n  user_$WHO=\"$PW\";\nEOF\nkafka-server-start.sh /tmp/a"], `
	clients := func(names string) string {
		return "{name: KAFKA_CLIENT_USERS, value: '" + names + "'}, " + fromSecret("KAFKA_CLIENT_PASSWORDS", "auth", "all")
	}
	expectGuards(t, map[string]guardCase{
		"other ports": {combined("", "listeners=RAFT://:7000,LOCAL://localhost:1,PLAINTEXT://:7001"),
			kafka + "port: 7001, controllerPort: 7000}}", ""},
		"one client": {combined(clients("app"), plain),
			kafka + "credentials: {username: {value: app}, password: from auth/all}}}", ""},
		"several clients": {combined(clients("app,other"), plain) +
			holding("Secret", "auth", "all", hidden, "system-user-password", hidden),
			kafka + "credentials: {username: {value: app}, password: from auth/system-user-password}}}", ""},
		"a list of passwords alone": {combined(clients("app,other"), plain), byReadiness("kafka", "policy: OneAtATime"),
			"lacks a password"},
		"only SCRAM": {combined(clients("app"), sasl+"sasl.enabled.mechanisms=SCRAM-SHA-256"),
			kafka + "mechanism: SCRAM-SHA-256, credentials: {username: {value: app}, password: from auth/all}}}", ""},
		"only Kerberos": {combined(clients("app"), sasl), byReadiness("kafka", "policy: OneAtATime"), "PLAIN or SCRAM"},
		"a user of JAAS": {
			combined(fromSecret("PW", "auth", "pw"),
				plain+`listener.name.sasl_plaintext.plain.sasl.jaas.config=M required user_ops="${env:PW}";`),
			kafka + "credentials: {username: {value: ops}, password: from auth/pw}}}", ""},
		"properties that a script writes": {
			members{name: "db", image: "apache/kafka", container: scripted + "env: [" + fromSecret("WHO", "auth", "who") + ", " +
				fromSecret("PW", "auth", "pw") + "], "}.String(),
			kafka + "credentials: {username: from auth/who, password: from auth/pw}}}", ""},
		"the listener that it has the means for": {
			combined("", "listeners=OUT://:9092,IN://:9094\nlistener.security.protocol.map=OUT:SASL_SSL,IN:PLAINTEXT"),
			kafka + "port: 9094}}", ""},
		"TLS": {combined("", "listeners=SSL://:9092\nssl.truststore.type=PEM\nssl.truststore.location=/certs/ca.crt"),
			kafka + "tls: {secretName: certs}}}", ""},
		"separate roles": {
			node("a", "controller", "").String() + node("b", "broker", "{name: KAFKA_LISTENERS, value: 'PLAINTEXT://:7001'}, "+
				"{name: KAFKA_CONTROLLER_QUORUM_VOTERS, value: '0@a-0.a:7000,1@a-1.a:7000'}").String(),
			"statefulSets: [a, b], " + kafka + "port: 7001, controllerPort: 7000}}", ""},
		"controllers alone": {node("db", "controller", "").String(), "profile: kafka", "its driver"},
		"under ZooKeeper": {members{image: "cp-kafka",
			container: "env: [{name: KAFKA_ZOOKEEPER_CONNECT, value: zk}]"}.String(),
			"disruption: {policy: OneAtATime}", "Kafka"},
	})
}
