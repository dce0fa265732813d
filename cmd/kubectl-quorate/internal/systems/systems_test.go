package systems

import (
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

func statefulSet(t *testing.T, name, labels, containers string, claims bool) *appsv1.StatefulSet {
	t.Helper()
	text := "metadata: {name: " + name + "}\nspec:\n  template:\n    metadata: {labels: {" + labels +
		"}}\n    spec: {containers: [" + containers + "]}\n"
	if claims {
		text += "  volumeClaimTemplates: [{metadata: {name: data}}]\n"
	}
	set := &appsv1.StatefulSet{}
	if err := yaml.UnmarshalStrict([]byte(text), set); err != nil {
		t.Fatal(err)
	}
	return set
}

func identify(set *appsv1.StatefulSet) (id system.Identity, known bool) {
	id = Examine(set, nil).Identity
	return id, id.Name != ""
}

func TestRecognisesImages(t *testing.T) {
	for image, want := range map[string]string{
		"quay.io/coreos/etcd:v3.6.4":                 "etcd",
		"mirror.example:5000/bitnami/etcd@sha256:ab": "etcd",
		"rancher/mirrored-coreos-etcd:v3.5.9":        "etcd",
		"mirror.example/bitnami-zookeeper":           "ZooKeeper",
		"confluentinc/cp-zookeeper:7.6":              "ZooKeeper",
		"hashicorp/vault-enterprise-fips:1.21":       "Vault",
		"openbao/openbao-ubi":                        "OpenBao",
		"hashicorp/consul":                           "Consul",
		"nats:2.11-alpine":                           "NATS",
		"opensearchproject/opensearch:3":             "OpenSearch",
		"elasticsearch/elasticsearch-oss:7.10.2":     "Elasticsearch",
		"rabbitmq:4-management":                      "RabbitMQ",
		"zalando/spilo-17:4.0-p2":                    "Patroni",
		"valkey/valkey":                              "Valkey",
		"bitnami/redis-cluster":                      "Redis Cluster",
		"percona/percona-server-mongodb":             "MongoDB",
		"apache/kafka":                               "Kafka brokers",
		"cockroachdb/cockroach":                      "CockroachDB",
		"scylladb/scylla-enterprise":                 "ScyllaDB",
		"cassandra:5":                                "Cassandra",
		"arangodb/enterprise":                        "ArangoDB",
		"ceph/ceph:v19":                              "Ceph",
		"qdrant/qdrant":                              "Qdrant",
		"semitechnologies/weaviate":                  "Weaviate",
		"rqlite/rqlite":                              "rqlite",
		"typesense/typesense":                        "Typesense",
		"redpandadata/redpanda":                      "Redpanda",
		"clickhouse/clickhouse-keeper":               "ClickHouse Keeper",
		"yugabytedb/yugabyte":                        "YugabyteDB",
		"bitnami/mariadb-galera":                     "Galera",
		"percona/percona-xtradb-cluster":             "Galera",
		"mariadb":                                    "",
		"mysql":                                      "",
		"clickhouse/clickhouse-server":               "",
		"example/etcd-backup":                        "",
		"natsio/nats-box":                            "",
		"oliver006/redis_exporter":                   "",
		"hashicorp/vault-k8s":                        "",
		"vaultwarden/server":                         "",
		"opensearchproject/opensearch-dashboards":    "",
		"confluentinc/cp-kafka-connect":              "",
		"mongo-express":                              "",
		"etcd.example:5000/shop":                     "",
		"example/shop:redis":                         "",
		"postgres:17":                                "",
		"":                                           "",
	} {
		got, known := identify(statefulSet(t, "db", "", `{name: main, image: "`+image+`"}`, true))
		if got.String() != want || known != (want != "") {
			t.Errorf("%s is %q, want %q", image, got, want)
		}
	}
}

func TestRecognisesShapes(t *testing.T) {
	const app, search = "{name: app, image: shop}", "{name: main, image: opensearch"
	for name, test := range map[string]struct {
		set, labels, containers, want string
		replication                   system.Replication
	}{
		"a Vault agent beside an app": {"vault-user", "", app + ", {name: v, image: vault, args: [agent]}", "",
			system.Unknown},
		"a Vault agent first":   {"db", "", "{name: vault-agent, image: vault}, " + app, "", system.Unknown},
		"a cache beside an app": {"shop", "", app + ", {name: redis, image: redis}", "", system.Unknown},
		"an exporter first": {"db", "", "{name: metrics, image: redis}, {name: main, image: etcd}", "etcd",
			system.Majority},
		"a server second": {"etcd", "", "{name: certs, image: busybox}, {name: main, image: etcd}", "etcd",
			system.Majority},
		"a backup in the same image": {"db", "", "{name: etcd-backup, image: etcd}", "", system.Unknown},
		"a client in the same image": {"db", "", "{name: main, image: etcd, command: [/bin/etcdctl, watch]}", "",
			system.Unknown},
		"etcd's proxy":   {"db", "", "{name: main, image: etcd, args: [grpc-proxy, start]}", "", system.Unknown},
		"only a part of": {"db", "app.kubernetes.io/part-of: kafka", app, "", system.Unknown},
		"a name label":   {"db", "app.kubernetes.io/name: etcd", app, "etcd", system.Majority},
		"a chart's helper": {"db", "app.kubernetes.io/name: nats, app.kubernetes.io/component: nats-box", app, "",
			system.Unknown},
		"an app label alone": {"db", "app: vault", app, "", system.Unknown},
		"an app label and a port": {"db", "app: zookeeper", "{name: zk, image: own, ports: [{containerPort: 2181}]}",
			"ZooKeeper", system.Majority},
		"Vault in a script": {"db", "", "{name: v, image: vault, args: ['cp a b; vault server -config=/c']}", "Vault",
			system.Majority},
		"a Consul server": {"db", "", "{name: consul-agent, image: consul, args: [agent, -server]}", "Consul",
			system.Majority},
		"a Consul client": {"db", "component: client", "{name: consul, image: consul, args: [agent]}", "", system.Unknown},
		"managers": {"db", "", search + ", env: [{name: node.roles, value: 'cluster_manager,data'}]}", "OpenSearch",
			system.Majority},
		"data nodes": {"db", "", search + ", env: [{name: node.roles, value: 'ingest,data_hot,'}]}", "OpenSearch data nodes",
			system.Shards},
		"no roles": {"db", "", search + ", env: [{name: node.roles}]}", "OpenSearch coordinating nodes", system.Stateless},
		"an operator's data nodes": {"db", "elasticsearch.k8s.elastic.co/node-master: 'false'", search + "}",
			"OpenSearch data nodes", system.Shards},
		"data nodes by name": {"logs-data", "", search + "}", "OpenSearch data nodes", system.Shards},
		"a release called data": {"data-search", "app.kubernetes.io/instance: data", search + "}", "OpenSearch",
			system.Majority},
		"Patroni in another image": {"db", "", "{name: pg, image: timescaledb-ha, env: [{name: PATRONI_SCOPE, value: x}]}",
			"Patroni", system.Standby},
		"Sentinel beside Redis": {"db", "", "{name: redis, image: redis}, {name: sentinel, image: redis-sentinel}",
			"Redis with Sentinel", system.Majority},
		"Sentinels alone": {"db", "", "{name: main, image: valkey, args: [/s.conf, --sentinel]}", "Valkey Sentinels",
			system.Majority},
		"mongos": {"db", "", "{name: main, image: mongo, command: [mongos]}", "MongoDB routers", system.Stateless},
		"KRaft": {"db", "", "{name: k, image: kafka, env: [{name: KAFKA_PROCESS_ROLES, value: 'broker,controller'}]}",
			"Kafka controllers", system.Majority},
		"Bitnami's KRaft": {"db", "app.kubernetes.io/component: controller-eligible", "{name: k, image: kafka}",
			"Kafka controllers", system.Majority},
		"ZooKeeper in Kafka's image": {"db", "", "{name: zookeeper, image: strimzi/kafka}", "ZooKeeper", system.Majority},
		"an agency": {"db", "", "{name: a, image: arangodb, args: [--agency.activate=true]}", "ArangoDB agents",
			system.Majority},
		"DB-Servers": {"db", "", "{name: a, image: arangodb, args: [--cluster.my-role, DBSERVER]}", "ArangoDB DB-Servers",
			system.Shards},
		"OSDs":     {"db", "", "{name: a, image: ceph, command: [ceph-osd, --mon-host=x]}", "Ceph OSDs", system.Shards},
		"monitors": {"ceph-mon", "", "{name: a, image: ceph}", "Ceph monitors", system.Majority},
		"ZooKeeper by its ports": {"db", "", "{name: a, image: bus, ports: [{containerPort: 2888}, {containerPort: 3888}]}",
			"ZooKeeper", system.Majority},
		"a client of ZooKeeper": {"db", "", "{name: a, image: bus, args: [zookeeper-shell, -server, zookeeper]}", "",
			system.Unknown},
		"a server's program": {"db", "", "{name: a, image: own, command: [sh, -c, 'cd /; exec /bin/etcd']}", "etcd",
			system.Majority},
		"its name as an argument": {"db", "", "{name: a, image: own, command: [watch, --host, etcd]}", "", system.Unknown},
		"a name and both ports": {"rabbitmq", "",
			"{name: a, image: own, ports: [{containerPort: 5672}, {containerPort: 25672}]}", "RabbitMQ", system.Majority},
		"Galera in MariaDB's image": {"db", "", "{name: a, image: mariadb, args: ['--wsrep-cluster-address=gcomm://a']}",
			"Galera", system.Majority},
		"a replication group": {"db", "", "{name: a, image: mysql, args: [--group-replication-group-name=a]}",
			"MySQL Group Replication", system.Majority},
		"Keeper in the server's image": {"db", "", "{name: a, image: clickhouse-server, command: [clickhouse, keeper]}",
			"ClickHouse Keeper", system.Majority},
		"a release called metrics": {"metrics-valkey", "", "{name: metrics-valkey, image: valkey-cluster}",
			"Valkey Cluster", system.Shards},
		"a labelled release called backup": {"backup", "release: backup", "{name: backup, image: etcd}", "etcd",
			system.Majority},
		"a release called sentinel": {"sentinel-redis", "release: sentinel", "{name: sentinel-redis, image: redis}",
			"Redis", system.Standby},
		"a release called mongos": {"mongos-db", "release: mongos-db", "{name: a, image: mongo}", "MongoDB", system.Majority},
		"a full name of mongos": {"mongos", "release: shop, component: mongodb", "{name: mongodb, image: mongo}",
			"MongoDB", system.Majority},
		"the arbiter of that": {"mongos-arbiter", "release: shop, component: arbiter", "{name: a, image: mongo}",
			"MongoDB", system.Majority},
		"a full name of data": {"data-master", "release: shop, component: master", search + "}", "OpenSearch",
			system.Majority},
		"a full name of master": {"master-data", "release: shop, component: data", search + "}", "OpenSearch data nodes",
			system.Shards},
		"a chart renamed to backup": {"shop-backup-zookeeper", "release: shop, component: zookeeper",
			"{name: shop-backup-zookeeper, image: zookeeper}", "ZooKeeper", system.Majority},
		"a component that is a backup": {"shop-etcd-backup", "release: shop, component: backup",
			"{name: shop-etcd-backup, image: etcd}", "", system.Unknown},
		"a component that names no role": {"shop-mongos", "release: shop, component: database", "{name: a, image: mongo}",
			"MongoDB routers", system.Stateless},
		"a cache in a release called redis": {"redis-shop", "release: redis", app + ", {name: cache, image: redis}", "",
			system.Unknown},
		"a backup named after its set": {"etcd-backup", "", "{name: etcd-backup, image: etcd}", "", system.Unknown},
		"the Sentinel first": {"db", "", "{name: sentinel, image: redis}, {name: redis, image: redis}",
			"Redis with Sentinel", system.Majority},
		"no container": {"db", "app.kubernetes.io/name: etcd", "", "", system.Unknown},
	} {
		got, _ := identify(statefulSet(t, test.set, test.labels, test.containers, true))
		if got.String() != test.want || got.Replication != test.replication {
			t.Errorf("%s: got %+v, want %q with replication %d", name, got, test.want, test.replication)
		}
	}
}

func TestVaultAndNATSVoteOnlyWithData(t *testing.T) {
	for containers, want := range map[string]system.Replication{
		"{name: a, image: vault}": system.Standby,
		"{name: a, image: nats}":  system.Standby,
		"{name: a, image: vault, volumeMounts: [{name: v, mountPath: /vault/data}]}": system.Majority,
		"{name: a, image: nats, args: [--jetstream]}":                                system.Majority,
	} {
		if got, _ := identify(statefulSet(t, "db", "", containers, false)); got.Replication != want {
			t.Errorf("%s: got %+v", containers, got)
		}
	}
}

func TestEveryProfileExists(t *testing.T) {
	var used []string
	for _, family := range profiles.Catalogue {
		used = append(used, family.Profile)
		for _, part := range family.Parts {
			used = append(used, part.Profile)
		}
	}
	for _, profile := range used {
		if id, known := OfProfile(profile); known != slices.Contains(profiles.Names(), profile) || id.Profile != profile {
			t.Errorf("profile %q gives %+v", profile, id)
		}
	}
}

func TestNoTwoSystemsShareAName(t *testing.T) {
	var names []string
	for _, family := range profiles.Catalogue {
		for _, profile := range family.Profiles {
			names = append(names, "the profile "+profile.Name)
		}
		for _, product := range family.Products {
			names = append(names, product.Images...)
		}
	}
	for i, name := range names {
		if slices.Index(names, name) != i {
			t.Errorf("%s is in the catalogue twice", name)
		}
	}
}
