package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// EtcdDriver talks to etcd's client port.
type EtcdDriver struct {
	Access `json:",inline"`

	// ClientPort is where members serve clients. Default: 2379.
	// +optional
	ClientPort int32 `json:"clientPort,omitempty"`

	// PeerPort is the port in a new member's peer URL. Default: 2380.
	// +optional
	PeerPort int32 `json:"peerPort,omitempty"`

	// PeerTLS makes a new member's peer URL https.
	// +optional
	PeerTLS bool `json:"peerTLS,omitempty"`
}

// ZooKeeperDriver talks to ZooKeeper's client port. Its credentials are for
// the digest scheme.
type ZooKeeperDriver struct {
	Access `json:",inline"`

	// ClientPort is where members serve clients. Default: 2181.
	// +optional
	ClientPort int32 `json:"clientPort,omitempty"`

	// PeerPort is where followers reach a leader. Default: 2888.
	// +optional
	PeerPort int32 `json:"peerPort,omitempty"`

	// ElectionPort is where members elect a leader. Default: 3888.
	// +optional
	ElectionPort int32 `json:"electionPort,omitempty"`
}

// ClickHouseKeeperDriver needs the four-letter words mntr, lgif and rqld, which
// Keeper allows by default. It adds and removes no member.
type ClickHouseKeeperDriver struct {
	Access `json:",inline"`

	// Port is where members serve clients. Default: 9181.
	// +optional
	Port int32 `json:"port,omitempty"`
}

// ValkeyDriver talks to the server and the Sentinel in each pod. The Sentinels
// get the same credentials, unless credentials has a sentinelPassword, or the
// credentialsSecret has the key sentinel-password and optionally sentinel-username.
type ValkeyDriver struct {
	Access `json:",inline"`

	// Port is where servers listen. Default: 6379.
	// +optional
	Port int32 `json:"port,omitempty"`

	// SentinelPort is where Sentinels listen. Default: 26379.
	// +optional
	SentinelPort int32 `json:"sentinelPort,omitempty"`

	// PrimaryName is the Sentinels' name for the set's primary. It is needed only
	// if they monitor several.
	// +optional
	PrimaryName string `json:"primaryName,omitempty"`
}

// ValkeyClusterDriver talks to each node of a Valkey or Redis Cluster.
type ValkeyClusterDriver struct {
	Access `json:",inline"`

	// Port is where nodes serve clients. Default: 6379.
	// +optional
	Port int32 `json:"port,omitempty"`
}

// CassandraDriver talks to each node's JMX, as nodetool does. TLS and credentials
// are those of JMX, which by default has neither, and not those of CQL.
type CassandraDriver struct {
	Access `json:",inline"`

	// JMXPort is where members serve JMX. Default: 7199.
	// +optional
	JMXPort int32 `json:"jmxPort,omitempty"`
}

// MySQLDriver talks to each server's SQL port.
type MySQLDriver struct {
	Access `json:",inline"`

	// Port is where members serve clients. Default: 3306.
	// +optional
	Port int32 `json:"port,omitempty"`
}

// MongoDBDriver talks to each mongod directly. Its user is one of the admin database.
type MongoDBDriver struct {
	Access `json:",inline"`

	// Port is where members listen. Default: 27017.
	// +optional
	Port int32 `json:"port,omitempty"`

	// X509 logs in with the client certificate of tls.
	// +optional
	X509 bool `json:"x509,omitempty"`
}

// KafkaDriver talks to each node directly, whatever address it advertises. It changes nothing in Kafka.
type KafkaDriver struct {
	Access `json:",inline"`

	// Port is that of a listener of the brokers. Default: 9092.
	// +optional
	Port int32 `json:"port,omitempty"`

	// ControllerPort is that of the controllers' listener. Default: 9093.
	// +optional
	ControllerPort int32 `json:"controllerPort,omitempty"`

	// Mechanism is how the driver logs in with its credentials. Default: PLAIN.
	// +optional
	// +kubebuilder:validation:Enum=PLAIN;SCRAM-SHA-256;SCRAM-SHA-512
	Mechanism SASLMechanism `json:"mechanism,omitempty"`
}

// SASLMechanism is a way to log in with a username and a password.
type SASLMechanism string

// These are Kafka's names.
const (
	SASLPlain       SASLMechanism = "PLAIN"
	SASLScramSHA256 SASLMechanism = "SCRAM-SHA-256"
	SASLScramSHA512 SASLMechanism = "SCRAM-SHA-512"
)

// RecipeDriver has one of name and inline, or neither to adjust its profile's recipe.
type RecipeDriver struct {
	Access `json:",inline"`

	// Name is a built-in recipe: arangodb-dbserver, cockroachdb, consul, minio, nats, opensearch, patroni,
	// qdrant, rabbitmq, redpanda, rqlite, scylla or vault.
	// +optional
	Name string `json:"name,omitempty"`

	// Inline is the recipe itself.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Inline *runtime.RawExtension `json:"inline,omitempty"`

	// Port is where members serve the recipe's requests. Default: the recipe's.
	// +optional
	Port int32 `json:"port,omitempty"`
}

// HooksDriver has one hook for each thing that a driver does. Each must be safe
// to repeat. TLS and credentials apply to HTTP hooks.
type HooksDriver struct {
	Access `json:",inline"`

	// Observe runs on every member, and answers with a report in JSON.
	Observe Hook `json:"observe"`

	// Join runs on a healthy member: once before the new member has a pod, and
	// then until it is listed as a voter. Managed membership needs it.
	// +optional
	Join *Hook `json:"join,omitempty"`

	// Leave runs on a healthy member until the leaver is no longer listed.
	// Managed membership needs it.
	// +optional
	Leave *Hook `json:"leave,omitempty"`

	// HandOff runs on the leader, and is told which member is to lead.
	// +optional
	HandOff *Hook `json:"handOff,omitempty"`

	// TimeoutSeconds limits each run of a hook. Default: 10.
	// +optional
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// Hook has exactly one of exec and http.
type Hook struct {
	// Exec runs a command in the member's pod.
	// +optional
	Exec *ExecHook `json:"exec,omitempty"`

	// HTTP sends a request to the member's pod.
	// +optional
	HTTP *HTTPHook `json:"http,omitempty"`
}

// ExecHook is a command, which no shell interprets.
type ExecHook struct {
	// Command is the program and its arguments. All hooks but observe get four
	// more: the other member's name, DNS name, ordinal and IP address.
	// +listType=atomic
	Command []string `json:"command"`

	// Container is where the command runs. Default: the main container.
	// +optional
	Container string `json:"container,omitempty"`
}

// HTTPHook is a request to a member's own address: a GET for observe, and
// otherwise a POST that describes the other member in JSON.
type HTTPHook struct {
	// Port is the pod's port.
	Port int32 `json:"port"`

	// Path begins with a slash, and may have a query.
	Path string `json:"path"`
}
