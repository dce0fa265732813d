package v1alpha1

import "time"

// MembershipSpec connects a set to the system's own view of its members. It
// names at most one driver: etcd, zookeeper or hooks. With none, a member is
// healthy when its pod is Ready.
type MembershipSpec struct {
	// Mode is Static, the default, in which the driver observes and hands
	// leadership off, or Managed, in which it also adds and removes members.
	// +optional
	// +kubebuilder:validation:Enum=Static;Managed
	Mode MembershipMode `json:"mode,omitempty"`

	// ReplaceAfter is how long a member may be down, such as 30m, before it is
	// removed, its claims are DELETED, and a new member joins. It is three times
	// as long if the member only waits for a cordoned node. It needs Managed.
	// Default: never.
	// +optional
	ReplaceAfter string `json:"replaceAfter,omitempty"`

	// Etcd drives etcd 3.5 and later. `etcd: {}` suits a plain cluster on the
	// usual ports.
	// +optional
	Etcd *EtcdDriver `json:"etcd,omitempty"`

	// ZooKeeper drives ZooKeeper 3.8.
	// +optional
	ZooKeeper *ZooKeeperDriver `json:"zookeeper,omitempty"`

	// Hooks drives any other system, through commands or HTTP.
	// +optional
	Hooks *HooksDriver `json:"hooks,omitempty"`
}

// MembershipMode is how much a driver does.
type MembershipMode string

// The modes of membership.
const (
	MembershipStatic  MembershipMode = "Static"
	MembershipManaged MembershipMode = "Managed"
)

// Access says how a driver is let in. Secrets are read from the set's
// namespace, and read again when a member stops accepting them.
type Access struct {
	// TLS turns TLS on for the driver's connections.
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// CredentialsSecret names a Secret with the keys username and password.
	// +optional
	CredentialsSecret string `json:"credentialsSecret,omitempty"`
}

// TLS is a driver's side of a TLS connection.
type TLS struct {
	// SecretName names a Secret with the key ca.crt, and for a client
	// certificate tls.crt and tls.key.
	SecretName string `json:"secretName"`

	// ServerName is the name to expect in members' certificates. Default: each
	// member's full DNS name.
	// +optional
	ServerName string `json:"serverName,omitempty"`
}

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

	// HandOff runs on the leader, and is told its successor.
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

// Role is a member's part in its system.
type Role string

// The roles. A learner follows but does not vote.
const (
	RoleLeader   Role = "Leader"
	RoleFollower Role = "Follower"
	RoleLearner  Role = "Learner"
)

// Driven reports whether a driver is at work. A set that is scaled to zero is
// being stopped as a whole, which is no change of membership.
func (s *QuorumSetSpec) Driven() bool { return s.Size() > 0 && s.Membership.hasDriver() }

func (m *MembershipSpec) hasDriver() bool {
	return m.Etcd != nil || m.ZooKeeper != nil || m.Hooks != nil
}

// Managed reports whether the driver adds and removes members.
func (s *QuorumSetSpec) Managed() bool { return s.Driven() && s.Membership.Mode == MembershipManaged }

// HandsOff reports whether the driver can move leadership.
func (m *MembershipSpec) HandsOff() bool {
	return m.Etcd != nil || (m.Hooks != nil && m.Hooks.HandOff != nil)
}

// Access is the driver's, or empty if there is none.
func (m *MembershipSpec) Access() Access {
	switch {
	case m.Etcd != nil:
		return m.Etcd.Access
	case m.ZooKeeper != nil:
		return m.ZooKeeper.Access
	case m.Hooks != nil:
		return m.Hooks.Access
	}
	return Access{}
}

// Patience is replaceAfter as a duration, or zero for never.
func (m *MembershipSpec) Patience() time.Duration {
	patience, _ := time.ParseDuration(m.ReplaceAfter) // Validation reports one that does not parse.
	return patience
}

// Introduces reports whether pods get the QUORATE_* variables. Those of other
// sets come out exactly as a StatefulSet's would.
func (s *QuorumSetSpec) Introduces() bool { return s.Membership.hasDriver() || s.Profile != "" }
