package v1alpha1

// DriverSpec is what the specs of all drivers have in common.
// +k8s:deepcopy-gen=false
type DriverSpec struct {
	// Name is the driver's field in a MembershipSpec.
	Name     string
	Access   Access
	Login    Login
	HandsOff bool
	// Route is the one that it takes unless the spec names another. It is empty for Direct.
	Route Route
	// AsksLeavers is set if the driver is also given the members that are leaving, for as long as they run.
	AsksLeavers bool
	Ports       []DriverPort
}

// DriverPort is one of a driver's port fields.
// +k8s:deepcopy-gen=false
type DriverPort struct {
	Name string
	// Value points into the spec.
	Value   *int32
	Default int32
}

// Login is what a driver logs in with.
type Login int

// Most drivers take the first.
const (
	LoginPassword Login = iota
	LoginPasswordOrToken
	LoginSentinels
	LoginOptionalUsername
)

// String is for messages.
func (l Login) String() string {
	switch l {
	case LoginPasswordOrToken:
		return "either a username and a password, or a token"
	case LoginOptionalUsername:
		return "a password and optionally a username"
	case LoginSentinels:
		return "a password and optionally a username, and likewise for the Sentinels if theirs differ"
	default:
		return "a username and a password"
	}
}

// Drivers lists the drivers that a spec names. Validation and defaults go by it.
func (m *MembershipSpec) Drivers() (named []DriverSpec) {
	if d := m.Etcd; d != nil {
		ports := []DriverPort{{"clientPort", &d.ClientPort, 2379}, {"peerPort", &d.PeerPort, 2380}}
		named = append(named, DriverSpec{Name: "etcd", Access: d.Access, HandsOff: true, Ports: ports})
	}
	if d := m.ZooKeeper; d != nil {
		ports := []DriverPort{
			{"clientPort", &d.ClientPort, 2181}, {"peerPort", &d.PeerPort, 2888}, {"electionPort", &d.ElectionPort, 3888},
		}
		named = append(named, DriverSpec{Name: "zookeeper", Access: d.Access, Ports: ports})
	}
	if d := m.ClickHouseKeeper; d != nil {
		ports := []DriverPort{{"port", &d.Port, 9181}}
		named = append(named, DriverSpec{Name: "clickhouseKeeper", Access: d.Access, HandsOff: true, Ports: ports})
	}
	if d := m.Valkey; d != nil {
		ports := []DriverPort{{"port", &d.Port, 6379}, {"sentinelPort", &d.SentinelPort, 26379}}
		named = append(named, DriverSpec{
			Name: "valkey", Access: d.Access, Login: LoginSentinels, HandsOff: true, AsksLeavers: true, Ports: ports,
		})
	}
	if d := m.ValkeyCluster; d != nil {
		ports := []DriverPort{{"port", &d.Port, 6379}}
		named = append(named, DriverSpec{
			Name:     "valkeyCluster",
			Access:   d.Access,
			Login:    LoginOptionalUsername,
			HandsOff: true,
			Ports:    ports,
		})
	}
	if d := m.Cassandra; d != nil {
		ports := []DriverPort{{"jmxPort", &d.JMXPort, 7199}}
		named = append(named, DriverSpec{Name: "cassandra", Access: d.Access, Route: RoutePortForward, Ports: ports})
	}
	if d := m.Galera; d != nil {
		ports := []DriverPort{{"port", &d.Port, 3306}}
		named = append(named, DriverSpec{Name: "galera", Access: d.Access, AsksLeavers: true, Ports: ports})
	}
	if d := m.MySQLGroup; d != nil {
		ports := []DriverPort{{"port", &d.Port, 3306}}
		named = append(named, DriverSpec{
			Name:        "mysqlGroup",
			Access:      d.Access,
			HandsOff:    true,
			AsksLeavers: true,
			Ports:       ports,
		})
	}
	if d := m.MongoDB; d != nil {
		ports := []DriverPort{{"port", &d.Port, 27017}}
		named = append(named, DriverSpec{Name: "mongodb", Access: d.Access, HandsOff: true, Ports: ports})
	}
	if d := m.Kafka; d != nil {
		ports := []DriverPort{{"port", &d.Port, 9092}, {"controllerPort", &d.ControllerPort, 9093}}
		named = append(named, DriverSpec{Name: "kafka", Access: d.Access, AsksLeavers: true, Ports: ports})
	}
	if d := m.Recipe; d != nil {
		ports := []DriverPort{{"port", &d.Port, 0}}
		named = append(named, DriverSpec{
			Name: "recipe", Access: d.Access, Login: LoginPasswordOrToken, HandsOff: true, AsksLeavers: true, Ports: ports,
		})
	}
	if d := m.Hooks; d != nil {
		named = append(named, DriverSpec{Name: "hooks", Access: d.Access, HandsOff: d.HandOff != nil})
	}
	return named
}

// Driver is the one driver of a valid spec, or zero if it has none.
func (m *MembershipSpec) Driver() DriverSpec {
	if named := m.Drivers(); len(named) > 0 {
		return named[0]
	}
	return DriverSpec{}
}

// HasDriver reports whether the spec names a driver.
func (m *MembershipSpec) HasDriver() bool {
	return *m != MembershipSpec{Mode: m.Mode, ReplaceAfter: m.ReplaceAfter, Route: m.Route}
}
