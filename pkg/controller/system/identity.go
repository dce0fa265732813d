package system

// Product is one name under which a system ships.
type Product struct {
	Name string
	// Images are without registry, path and tag. They are also the values of its name labels.
	Images []string
	// Port is where clients connect by default, or 0.
	Port int32
	// DataPath is where the makers' image keeps its data.
	DataPath string
	// Programs are its servers' commands, and PeerPort is where members reach each other.
	// They tell it in an image of another name.
	Programs []string
	PeerPort int32
}

// Replication is how a system's members stand in for each other.
type Replication int

const (
	// Unknown allows no claim about what the system survives.
	Unknown Replication = iota
	// Majority is for members that vote.
	Majority
	// Shards is for members that each keep some copies of the data, and do not vote.
	Shards
	// Standby is for members of which any one can carry on alone.
	Standby
	// Stateless is for members that only pass requests on.
	Stateless
)

// Storage is how much members depend on a disk that outlives their pod.
type Storage int

const (
	// DiskNeeded is for members that hold the data itself.
	DiskNeeded Storage = iota
	// DiskOptional is for a system that is often run without one on purpose.
	DiskOptional
	// DiskUnused is for members that keep nothing.
	DiskUnused
)

// Identity is what the pods of one StatefulSet are.
type Identity struct {
	// Name is for people.
	Name string
	// Role says which part of the system this is, where it has several.
	Role string
	// Profile is the name of Quorate's profile, or "" if none fits.
	Profile     string
	Replication Replication
	Storage     Storage
	// AnySize is set where the votes are held among a few members at a time, so that an even number is no fault.
	AnySize bool
	// Sharded is set for voters that also hold shards, so that the loss of a minority can take some data out of service.
	Sharded bool
	// Failover is the zero value unless the members cannot promote a replica by themselves.
	Failover Failover
	// Arbiter is set for members that vote, and acknowledge no write.
	Arbiter bool
	// Order places a StatefulSet among the others of its system. The highest is rolled out first.
	Order int
	// Cluster tells this instance from others in the namespace, where the pods name it.
	Cluster string
	// ClusterName is what the configuration calls the instance. It tells two apart, but two may also share it.
	ClusterName string
	// Peers is the same for some StatefulSets of one instance, and for none of another. It may be "".
	Peers string
	// Container runs the server. It is "" where only a profile tells the system.
	Container string
	// Agent is another container whose readiness probe speaks for the server, if the pod has it.
	Agent string
	// Port and DataPath are the product's, or zero.
	Port     int32
	DataPath string
}

// Failover describes a primary and its replicas that depend on another program to change places.
type Failover struct {
	// By is that program's name, as in the role of the members that run it.
	By string
	// Replica is set if all the pods start as replicas.
	Replica bool
	// Primary is the first label of the host that replicas follow, or "".
	Primary string
}

// String is the name with the role.
func (id Identity) String() string {
	if id.Role == "" {
		return id.Name
	}
	return id.Name + " " + id.Role
}

// Become gives the members a role.
func (id *Identity) Become(role string, replication Replication) {
	id.Role = role
	id.Replication = replication
	if replication == Stateless {
		id.Storage = DiskUnused
	}
}

// Part is one role of a system that has a profile for each.
type Part struct {
	Role, Profile string
	Replication   Replication
	// Words name it in a command line or a name.
	Words []string
}

// ChoosePart goes by what the command line has said, or else by names.
func (id *Identity) ChoosePart(parts []Part, e *Evidence, said string) {
	for _, part := range parts {
		if HasWord(said, part.Words...) || (said == "" && e.Called(part.Words...)) {
			id.Profile = part.Profile
			id.Become(part.Role, part.Replication)
			return
		}
	}
}
