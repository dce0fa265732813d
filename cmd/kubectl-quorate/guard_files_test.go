package main

import (
	"fmt"
	"strings"
	"testing"
)

// hidden is the value of every password in these tests.
const hidden = "open-sesame"

type guardCase struct {
	manifests, spec, says string
}

func expectGuards(t *testing.T, cases map[string]guardCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			guards, said := guardsFor(t, c.manifests)
			if len(guards) != 1 {
				t.Fatalf("got %d guards: %s", len(guards), said)
			}
			expectSpec(t, guards[0].Spec, c.spec)
			if !strings.Contains(said, c.says) || strings.Contains(said, hidden) {
				t.Errorf("want %q, and no password, in:\n%s", c.says, said)
			}
		})
	}
}

// byReadiness is the spec of a guard whose profile has a driver that would not get in.
func byReadiness(profile, disruption string) string {
	return "profile: " + profile + ", membership: {mode: Readiness}, disruption: {" + disruption + "}"
}

const sentinel = "{name: sentinel, image: redis, args: [/s.conf, --sentinel]"

func TestGuardFindsCredentials(t *testing.T) {
	const root = "profile: etcd, membership: {etcd: {credentials: {username: {value: root}, password: from auth/pw}}}"
	inFile := func(mount, volume string) string {
		return members{
			image:     "etcd",
			pod:       "volumes: [{name: s, " + volume + "}]",
			container: "env: [{name: ETCD_ROOT_PASSWORD_FILE, value: /run/s/pw}], volumeMounts: [{name: s, " + mount + "}]",
		}.String()
	}
	const twoSecrets = "projected: {sources: [{secret: {name: auth}}, {secret: {name: other}}]}"
	const cache = "profile: valkey, membership: {valkey: {credentials: {"
	password := "env: [" + fromSecret("PW", "auth", "pw") + "]"
	expectGuards(t, map[string]guardCase{
		"none is needed": {members{image: "etcd"}.String(), "profile: etcd, membership: {etcd: {}}", "its driver"},
		"a variable": {members{image: "etcd",
			container: "env: [" + fromSecret("ETCD_ROOT_PASSWORD", "auth", "pw") + "]"}.String(), root,
			"key pw of Secret auth"},
		"a file of a Secret that is elsewhere": {inFile("mountPath: /run/s/", "secret: {secretName: auth}"), root, ""},
		"a file under another name": {inFile("mountPath: /run/s",
			"secret: {secretName: auth, items: [{key: root, path: pw}]}"),
			strings.Replace(root, "auth/pw", "auth/root", 1), ""},
		"a subPath":          {inFile("mountPath: /run/s/pw, subPath: pw", "secret: {secretName: auth}"), root, ""},
		"a projected volume": {inFile("mountPath: /run/s", twoSecrets) + holding("Secret", "auth", "pw", hidden), root, ""},
		"two unseen Secrets": {inFile("mountPath: /run/s", twoSecrets), "profile: etcd", "lacks a password"},
		"a key that is not there": {inFile("mountPath: /run/s", "secret: {secretName: auth}") +
			holding("Secret", "auth", "other", hidden),
			"profile: etcd", "lacks a password"},
		"plain text": {members{image: "etcd", container: "env: [{name: ETCD_ROOT_PASSWORD, value: " + hidden + "}]"}.String(),
			"profile: etcd", "lacks a password"},
		"envFrom with a prefix": {
			members{image: "mongo", container: "envFrom: [{prefix: MONGO_INITDB_ROOT_, secretRef: {name: auth}}]"}.String() +
				holding("Secret", "auth", "USERNAME", hidden, "PASSWORD", hidden),
			"profile: mongodb, membership: {mongodb: {credentials: {username: from auth/USERNAME, password: from auth/PASSWORD}}}", ""},
		"a key file and no user": {members{image: "mongo", container: "args: [--keyFile, /k]"}.String(),
			byReadiness("mongodb", ""), "lacks a password"},
		"an init container that makes the user": {
			members{image: "mongo", container: "args: [--auth]", pod: setUpBy("mongo", fromSecret("ADMIN_USER", "auth", "user"),
				fromSecret("ADMIN_PASSWORD", "auth", "pw"))}.String(),
			"profile: mongodb, membership: {mongodb: {credentials: {username: from auth/user, password: from auth/pw}}}", ""},
		"an init container of another program": {
			members{image: "mongo", container: "args: [--auth]",
				pod: setUpBy("restic", fromSecret("ADMIN_PASSWORD", "auth", "pw"))}.String(),
			byReadiness("mongodb", ""), "lacks a password"},
		"an init container's password, and no login": {
			members{image: "mongo", pod: setUpBy("mongo", fromSecret("ADMIN_PASSWORD", "auth", "pw"))}.String(),
			"profile: mongodb", ""},
		"a flag, and an open Sentinel": {
			members{image: "redis", container: "args: [--requirepass, $(PW)], " + password, sidecars: sentinel + "}"}.String(),
			cache + "username: {value: default}, password: from auth/pw}}}", ""},
		"a flag, and envFrom that is unseen": {
			members{image: "redis", container: "args: [--requirepass, $(PW)], envFrom: [{secretRef: {name: auth}}]",
				sidecars: sentinel + "}"}.String(),
			cache + "username: {value: default}, password: from auth/PW}}}", ""},
		"a script, and a password each": {
			members{image: "redis",
				container: `command: [sh, -c, 'printf "\nrequirepass %s" "$PW" >>c; redis-server c'], ` + password,
				sidecars:  sentinel + ", env: [" + fromSecret("SENTINELAUTH", "auth", "s") + "]}"}.String(),
			cache + "password: from auth/pw, sentinelPassword: from auth/s}}}", ""},
		"only the init container that writes the configuration": {
			members{image: "redis", sidecars: sentinel + "}",
				pod: "initContainers: [{name: configure, image: redis, env: [" + fromSecret("REDIS_PASSWORD", "auth", "pw") +
					"]}]"}.String(),
			cache + "username: {value: default}, password: from auth/pw}}}", ""},
		"a password in a ConfigMap": {members{image: "redis", sidecars: sentinel + "}"}.configured("redis.conf",
			"requirepass "+hidden),
			byReadiness("valkey", ""), "lacks a password"},
		"a mounted login": {
			members{image: "rabbitmq:4-management"}.configured("a.conf", "") +
				holding("Secret", "certs", "username", hidden, "password", hidden),
			"profile: rabbitmq, membership: {recipe: {credentials: {username: from certs/username, password: from certs/password}}}", ""},
		"a username in a file of a Secret stays out of the guard": {
			members{image: "rabbitmq:4-management", container: "env: [" + rightPassword + "], "}.configured("a", "") +
				holding("Secret", "certs", "a.conf", "default_user = "+hidden), loggedIn, ""},
		"RabbitMQ always asks": {members{image: "rabbitmq:4-management"}.String(),
			byReadiness("rabbitmq", "policy: OneAtATime"), "lacks a password"},
		"ACLs": {members{image: "consul"}.configured("a.json", `{"acl": {"enabled": true, "default_policy": "deny"}}`),
			byReadiness("consul", ""), "lacks a token"},
		"the token that a Job has made": {
			members{name: "db-server", image: "consul"}.configured("a.hcl", "acl { enabled = true }") +
				holding("Secret", "db-bootstrap-acl-token", "token", hidden),
			"profile: consul, membership: {recipe: {credentials: {token: from db-bootstrap-acl-token/token}}}", ""},
	})
}

func TestGuardFindsPortsAndTLS(t *testing.T) {
	own, ownCA := issued(t, "*.db.shop.svc.cluster.local")
	service, serviceCA := issued(t, "db.shop.svc")
	const etcdTLS = "args: ['--listen-client-urls=http://127.0.0.1:2379,https://0.0.0.0:12379', " +
		"--cert-file=/certs/s.pem, --key-file, /certs/k.pem"
	const vault = "listener \"tcp\" {\n address = \"[::]:8300\"\n tls_cert_file = \"/certs/tls.crt\"\n}\nstorage \"raft\" {}"
	const vaultSpec = "profile: vault, membership: {recipe: {port: 8300, tls: {secretName: certs"
	const redisTLS = "port 0\ntls-ca-cert-file /certs/ca.crt\ntls-cert-file /certs/r.crt\ntls-key-file /certs/r.key\ntls-port "
	expectGuards(t, map[string]guardCase{
		"client certificates": {members{image: "etcd",
			container: etcdTLS + ", --trusted-ca-file=/certs/root.pem], "}.configured("a", ""),
			"profile: etcd, membership: {etcd: {clientPort: 12379, tls: {secretName: certs, " +
				"caKey: root.pem, certKey: s.pem, keyKey: k.pem}}}", ""},
		"a CA for clients, and another for servers": {
			members{image: "etcd", container: etcdTLS + ", --trusted-ca-file=/certs/root.pem], "}.configured("a", "") +
				holding("Secret", "certs", "root.pem", serviceCA, "ca.crt", ownCA, "s.pem", own, "k.pem", hidden),
			"profile: etcd, membership: {etcd: {clientPort: 12379, tls: {secretName: certs, certKey: s.pem, keyKey: k.pem}}}",
			""},
		"certificates that etcd makes": {members{image: "etcd",
			container: "args: [--auto-tls, '--listen-client-urls=https://0:2379']"}.String(),
			"profile: etcd", "auto-tls"},
		"each member's own name": {
			members{image: "vault"}.configured("a.hcl", vault) + holding("Secret", "certs", "tls.crt", own, "ca.crt", ownCA),
			vaultSpec + "}}}", ""},
		"only the Service's name": {
			members{image: "vault"}.configured("a.hcl", vault) +
				holding("Secret", "certs", "tls.crt", service, "ca.crt", serviceCA),
			vaultSpec + ", serverName: db.shop.svc}}}", ""},
		"no CA": {members{image: "vault"}.configured("a.hcl", vault) + holding("Secret", "certs", "tls.crt", own),
			vaultSpec + ", caKey: tls.crt}}}", ""},
		"Consul's own name": {
			members{image: "consul"}.configured("a.json",
				`{"datacenter": "east", "ports": {"http": -1, "https": 8501}, "tls": {"defaults": {"ca_file": "/certs/tls.crt"}}}`),
			"profile: consul, membership: {recipe: {port: 8501, tls: {secretName: certs, " +
				"caKey: tls.crt, serverName: server.east.consul}}}", ""},
		"one file for the certificate and the key": {
			members{image: "mongo"}.configured("mongod.conf",
				"net:\n  port: 27018\n  tls:\n    mode: requireTLS\n    CAFile: /certs/ca.crt\n    certificateKeyFile: /certs/m.pem\n"),
			"profile: mongodb, membership: {mongodb: {port: 27018, tls: {secretName: certs, certKey: m.pem, keyKey: m.pem}}}",
			""},
		"a configuration that an init container copies": {
			members{image: "redis", container: "volumeMounts: [{name: certs, mountPath: /certs}]", sidecars: sentinel + "}",
				pod: "initContainers: [{name: copy, image: redis, volumeMounts: [{name: config, mountPath: /from}]}], " +
					"volumes: [{name: config, configMap: {name: config}}, {name: certs, secret: {secretName: certs}}]"}.String() +
				holding("ConfigMap", "config", "redis.conf", redisTLS+"6385", "sentinel.conf", redisTLS+"26385"),
			"profile: valkey, membership: {valkey: {port: 6385, sentinelPort: 26385, " +
				"tls: {secretName: certs, certKey: r.crt, keyKey: r.key}}}", ""},
		"a port from envFrom": {
			members{image: "zookeeper", container: "envFrom: [{configMapRef: {name: env}}]"}.String() +
				holding("ConfigMap", "env", "ZOO_PORT", "2182"),
			"profile: zookeeper, membership: {zookeeper: {clientPort: 2182}}", "restartOn"},
		"monitoring over TLS": {members{image: "nats"}.configured("a.conf",
			"https_port: 8223\njetstream {}\ntls { ca_file: /certs/ca.crt }"),
			"profile: nats, membership: {recipe: {port: 8223, tls: {secretName: certs}}}", ""},
		"no monitoring": {members{image: "nats"}.configured("a.conf", "jetstream {}"),
			byReadiness("nats", "policy: OneAtATime"), "http_port"},
		"demo certificates": {members{image: "opensearchproject/opensearch"}.String(),
			byReadiness("opensearch", "policy: OneAtATime"), "root-ca.pem"},
		"no security plugin": {
			members{image: "opensearchproject/opensearch",
				container: "env: [{name: DISABLE_SECURITY_PLUGIN, value: 'true'}]"}.String(),
			"profile: opensearch", ""},
		"Patroni": {members{image: "spilo"}.configured("p.yaml",
			"restapi:\n  listen: 0.0.0.0:8009\n  certfile: /certs/tls.crt\n"),
			"profile: patroni, membership: {recipe: {port: 8009, tls: {secretName: certs}}}", ""},
	})
}

func searchNodes(name, release, roles string) string {
	return members{
		name:      name,
		image:     "opensearch",
		labels:    "app.kubernetes.io/instance: " + release,
		container: "env: [{name: OPENSEARCH_CLUSTER_NAME, value: open}, {name: OPENSEARCH_NODE_ROLES, value: '" + roles + "'}]",
	}.String()
}

func replicaSet(name string, replicas int) members {
	return members{name: name, image: "mongo", replicas: replicas, container: "args: [--replSet, rs0]",
		noClaim: strings.HasSuffix(name, "arbiter")}
}

func TestGuardReadsAConfigurationThatAScriptWrites(t *testing.T) {
	const files = "tls-ca-cert-file /certs/ca.crt\ntls-cert-file /certs/tls.crt\ntls-key-file /certs/tls.key\n"
	const overTLS = "profile: valkey, membership: {valkey: {tls: {secretName: certs}, port: 6380, sentinelPort: 5000}}"
	sentinelBy := func(script string) string {
		return fmt.Sprintf("{name: sentinel, image: redis, command: [sh, -c, %q]}",
			script+"\nexec redis-sentinel /tmp/s.conf")
	}
	server := func(script string) string {
		return members{image: "redis", sidecars: sentinelBy(script)}.configured("redis.conf", files+"port 0\ntls-port 6380")
	}
	both := members{image: "redis", sidecars: sentinelBy("cat >/tmp/s.conf <<EOF\nport 0\ntls-port 5000\nEOF")}
	both.container = fmt.Sprintf("command: [sh, -c, %q], ",
		"cat >/tmp/c <<EOF\n"+files+"port 0\ntls-port 6380\nEOF\nredis-server /tmp/c")
	expectGuards(t, map[string]guardCase{
		"a here-document": {server("cat >/tmp/s.conf <<EOF\n  port 0\n  tls-port 5000\nEOF"), overTLS, ""},
		"echo": {server(`echo "port 0" >/tmp/s.conf` + "\n" + `echo 'tls-port 5000' >> /tmp/s.conf`),
			overTLS, ""},
		"the server's too": {both.configured("a", ""), overTLS, ""},
		"a plain port": {members{image: "redis", sidecars: sentinelBy("echo port 5000 >/tmp/s.conf")}.String(),
			"profile: valkey, membership: {valkey: {sentinelPort: 5000}}", ""},
		"a message and a comment": {
			members{image: "redis", sidecars: sentinelBy("echo waiting for port 6379\necho port 6379\n# port 1")}.String(),
			"profile: valkey", ""},
	})
}

func TestGuardTakesInTheWholeSystem(t *testing.T) {
	kafka := func(name, roles string) string {
		return members{name: name, image: "kafka", container: "env: [{name: KAFKA_PROCESS_ROLES, value: " + roles + "}, " +
			fromSecret("KAFKA_KRAFT_CLUSTER_ID", "kraft", "id") + "]"}.String()
	}
	inZone := func(name string) string {
		return members{name: name, image: "etcd", replicas: 1,
			container: "args: ['--initial-cluster=a=http://a,b=http://b,c=http://c']"}.String()
	}
	inEmptyDir := replicaSet("db", 2)
	inEmptyDir.noClaim = true
	const both = "statefulSets: [db, db-arbiter], withoutData: [db-arbiter], profile: mongodb, "
	expectGuards(t, map[string]guardCase{
		"two members and an arbiter": {replicaSet("db-arbiter", 1).String() + replicaSet("db", 2).String(),
			both + "disruption: {whenNoneSpare: Allow}", "writes that ask for a majority wait"},
		"and their data in no claim": {replicaSet("db-arbiter", 1).String() + inEmptyDir.String(),
			both + "disruption: {whenNoneSpare: Allow}", "keep the data on a claim"},
		"four members and an arbiter": {replicaSet("db-arbiter", 1).String() + replicaSet("db", 4).String(), both, ""},
		"managers last, the coldest tier first": {
			searchNodes("s-cold", "s", "data_cold") + searchNodes("s-hot", "s", "data_hot") +
				searchNodes("s-ingest", "s", "ingest") +
				searchNodes("s-master", "s", "master"),
			"statefulSets: [s-master, s-hot, s-cold], profile: opensearch", ""},
		"brokers and controllers": {kafka("log-broker", "broker") + kafka("log-controller", "controller"),
			"profile: kafka, statefulSets: [log-broker, log-controller]", "Kafka"},
		"one list of peers": {inZone("db-a") + inZone("db-b") + inZone("db-c"),
			"statefulSets: [db-a, db-b, db-c], profile: etcd, membership: {etcd: {}}", ""},
		"two voters": {members{image: "consul", replicas: 2}.String(), "profile: consul, disruption: {whenNoneSpare: Allow}",
			"no quorum"},
		"Vault on another store": {members{image: "vault", replicas: 2, noClaim: true}.configured("a.hcl",
			`storage "consul" {}`),
			"withoutData: [db], profile: vault, disruption: {policy: OneAtATime}", "keep no data"},
		"Valkey Cluster gets no Sentinel driver": {members{image: "valkey"}.configured("v.conf", "cluster-enabled yes"),
			"profile: valkey-cluster", "Valkey Cluster"},
		"Redis Cluster with a password": {members{image: "bitnami/redis-cluster",
			container: "env: [{name: REDIS_PASSWORD, valueFrom: {secretKeyRef: {name: auth, key: pw}}}]"}.String(),
			"profile: valkey-cluster, membership: {valkeyCluster: {credentials: {password: {secretKeyRef: {name: auth, key: pw}}}}}", ""},
	})
}

func TestGuardKeepsSystemsApart(t *testing.T) {
	for name, c := range map[string]struct{ manifests, guards, says string }{
		"one cluster name": {searchNodes("a-master", "a", "master") + searchNodes("b-data", "b", "data"),
			"a-master b-data", ""},
		"one replica set name": {replicaSet("a", 3).String() + replicaSet("b", 3).String(), "a b", ""},
		"a name that is another system's": {searchNodes("s-data", "s", "data") + searchNodes("s-master", "s", "master") +
			members{name: "s", image: "etcd"}.String(), "s s-master", ""},
		"guarded already": {members{image: "etcd"}.String() + "---\n" + guard, "", "skipped: QuorumGuard db has it"},
		"guarded in part": {replicaSet("db", 2).String() + replicaSet("db-arbiter", 1).String() + "---\n" + guard, "",
			"but for db-arbiter"},
		"one member":     {members{image: "vault", replicas: 1}.String(), "", "no second member"},
		"not recognised": {members{image: "shop"}.String(), "", "name it"},
	} {
		guards, said := guardsFor(t, c.manifests)
		var names []string
		for _, guard := range guards {
			names = append(names, guard.Name)
		}
		if strings.Join(names, " ") != c.guards || !strings.Contains(said, c.says) {
			t.Errorf("%s: got %v:\n%s", name, names, said)
		}
	}
}

func TestGuardSaysWhatWouldMakeItBetter(t *testing.T) {
	const line, raft = "guard --all -f - --dry-run", "storage \"raft\" {}\nlistener \"tcp\" { tls_disable = 1 }\n"
	vault := members{image: "vault"}
	checked := members{
		image:       "vault",
		annotations: "checksum/config: a",
		container:   "env: [" + fromSecret("VAULT_TOKEN", "auth", "t") + "], ",
	}
	otherNATS := members{image: "bitnami/nats", labels: "helm.sh/chart: other-nats-1.0.0"}
	expectOutcomes(t, map[string]commandCase{
		"a plain Vault": {line: line, stdin: vault.configured("a.hcl", raft+"# seal \"kms\" {}"),
			says: []string{"a token", "no auto-unseal", `{"rotation":{"restartOn":{"configMaps":["config"]}}}`}},
		"nothing is missing": {line: line, stdin: checked.configured("a.hcl", raft+`seal "kms" {}`),
			saysNot: []string{"Left to change"}},
		"only scripts": {line: line, stdin: members{image: "etcd"}.configured("start.sh", "exec etcd"),
			saysNot: []string{"restartOn"}},
		"another's chart": {line: line, stdin: otherNATS.String(), says: []string{"NATS"},
			saysNot: []string{"podDisruptionBudget.", ".merge"}},
	})
}

func TestGuardCommandLine(t *testing.T) {
	etcd := members{image: "etcd"}.String()
	withArbiter := replicaSet("db", 2).String() + replicaSet("db-arbiter", 1).String()
	expectOutcomes(t, map[string]commandCase{
		"nothing named":      {line: "guard", code: 2, says: []string{"or --all"}},
		"a profile for all":  {line: "guard --all --profile etcd", code: 2, says: []string{"for one system"}},
		"files are not made": {line: "guard --all -f -", stdin: etcd, code: 2, says: []string{"--dry-run"}},
		"an empty pipe":      {line: "guard --all -f - --dry-run", code: 2, says: []string{"no Kubernetes object"}},
		"no namespace": {line: "guard --all -f - --dry-run -o yaml", stdin: etcd, says: []string{"kind: List"},
			saysNot: []string{"namespace:"}},
		"one of several": {line: "guard sts/db-arbiter -f - --dry-run -o yaml", stdin: withArbiter,
			says: []string{"- db\n  - db-arbiter"}},
		"a guard is widened": {line: "guard db -f - --dry-run -o yaml", stdin: withArbiter + "---\n" + guard,
			says: []string{"- db-arbiter"}},
		"no such set": {line: "guard other -f - --dry-run", stdin: etcd, code: 1,
			says: []string{"there is no StatefulSet other"}},
		"another name": {line: "guard db --name x -f - --dry-run", stdin: etcd + "---\n" + guard, code: 1,
			says: []string{"QuorumGuard db exists"}},
		"no profile": {line: "guard db --profile none -f - --dry-run -o yaml", stdin: etcd, says: []string{"name: db"},
			saysNot: []string{"profile:"}},
		"an image of one's own": {line: "guard db --profile rabbitmq -f - --dry-run -o yaml",
			stdin: members{image: "own", replicas: 5}.String(), says: []string{"policy: OneAtATime", "lacks"}},
		"no driver to force": {line: "guard db --driver -f - --dry-run", stdin: members{image: "kafka"}.String(), code: 2,
			says: []string{"recipe"}},
		"the user's driver": {line: "guard db -f - --dry-run -o yaml",
			says:  []string{"credentialsSecret: mine", "profile: etcd"},
			stdin: etcd + "---\n" + guard + "spec: {membership: {etcd: {credentialsSecret: mine}}}"},
	})
}

func TestAuditAndValidateKnowWhatTheDriverNeeds(t *testing.T) {
	const rabbit = "---\n" + guard + "spec: {profile: rabbitmq}\n"
	bare := members{image: "rabbitmq:4-management"}
	found := members{image: bare.image, container: "env: [" + fromSecret("RABBITMQ_DEFAULT_PASS", "auth", "pw") + "]"}
	secured := members{image: "vault", container: "env: [{name: VAULT_ADDR, value: 'https://127.0.0.1:8200'}]"}
	given := rabbit + "status: {availableReplicas: 3}\n"
	expectOutcomes(t, map[string]commandCase{
		"the fix names the Secret": {line: "audit -f -", stdin: found.String(), code: 1,
			says: []string{"key pw of Secret auth"}},
		"the fix says what lacks": {line: "audit -f -", stdin: bare.String(), code: 1, says: []string{"lacks a password"}},
		"a guard with no login": {line: "audit -f -", stdin: found.String() + rabbit,
			says: []string{"DriverLacksAccess", `"key":"pw"`}},
		"a guard with no TLS": {line: "audit -f -", stdin: secured.String() + "---\n" + guard + "spec: {profile: vault}",
			code: 1, says: []string{"DriverLacksAccess  high"}},
		"its status says otherwise": {line: "audit -f -", stdin: found.String() + given,
			saysNot: []string{"DriverLacksAccess"}},
		"validate": {line: "validate -f -", stdin: bare.String() + rabbit,
			says: []string{"warning", "no credentials"}},
		"validate the guard alone": {line: "validate -f -", stdin: rabbit, says: []string{"warning", "no credentials"}},
		"validate a set": {line: "validate -f -", stdin: set + "  profile: rabbitmq\n",
			says: []string{"warning", "credentials"}},
	})
}

func TestConfigurationThatIsNotInTheFilesIsNamed(t *testing.T) {
	whole := members{image: "vault", noClaim: true}.configured("a.hcl", `storage "raft" {}`)
	const guardAll, named = "guard --all -f - -n shop --dry-run", "ConfigMap shop/config"
	missing := replaced(whole, "metadata: {name: config}", "metadata: {name: other}")
	expectOutcomes(t, map[string]commandCase{
		"it is there":   {line: "audit -n shop -f -", stdin: whole, code: 1, saysNot: []string{named, "Secret"}},
		"it is missing": {line: "audit -n shop -f -", stdin: missing, code: 1, says: []string{named, "pod template alone"}},
		"it does not decode": {line: "audit -n shop -f -", stdin: replaced(whole, `{"a.hcl"`, `{"port": 1, "a.hcl"`),
			code: 1, says: []string{named}},
		"it is optional": {line: "audit -n shop -f -",
			stdin: replaced(missing, "configMap: {", "configMap: {optional: true, "), code: 1, saysNot: []string{named}},
		"for every guard":     {line: guardAll, stdin: missing, says: []string{named}},
		"for one guard":       {line: replaced(guardAll, "--all", "statefulset/db"), stdin: missing, says: []string{named}},
		"a guard that has it": {line: guardAll, stdin: whole, saysNot: []string{named}},
	})
}

func TestAuditGoesByTheConfiguration(t *testing.T) {
	const budget = "---\napiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: db}\n" +
		"spec: {maxUnavailable: 1, selector: {matchLabels: {set: db}}}\n"
	const line, lost = "audit -f -", "NoPersistentData  high"
	expectOutcomes(t, map[string]commandCase{
		"Raft with no claim": {line: line,
			stdin: members{image: "vault", noClaim: true}.configured("a.hcl", `storage "raft" {}`) + budget, code: 1,
			says: []string{lost}},
		"JetStream with no claim": {line: line,
			stdin: members{image: "nats", noClaim: true}.configured("a.conf", "jetstream: enabled") + budget, code: 1,
			says: []string{lost}},
		"a claim and no Raft": {line: line,
			stdin:   members{image: "vault", replicas: 2}.configured("a.hcl", `storage "consul" {}`) + budget,
			saysNot: []string{"EvenVoters"}},
		"no JetStream, so no data": {line: line,
			stdin:   members{image: "nats", noClaim: true}.configured("a.conf", "port: 4222") + budget,
			saysNot: []string{"NoPersistentData"}},
		"a hidden member votes": {line: line,
			stdin: replicaSet("db", 3).String() + replicaSet("db-hidden", 1).String() + budget, code: 1,
			says: []string{"BudgetTooLoose  high", "EvenVoters"}},
	})
}
