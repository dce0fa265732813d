// Package zookeeper is what Quorate knows of ZooKeeper.
package zookeeper

import (
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name: "zookeeper", Votes: true, Data: system.DataCopied,
		Remove:         "zkCli.sh reconfig -remove ID, with the server ID of MEMBER",
		OptionalDriver: v1alpha1.MembershipSpec{ZooKeeper: &v1alpha1.ZooKeeperDriver{}},
		Recovery: system.Recovery{Steps: []string{
			"From 3.9, block clients, and take /commands/snapshot from the server with the highest zxid.",
			"On each server, move the data and log directories aside, and POST that one file to /commands/restore.",
		}},
	}},
	Products: []system.Product{{
		Name:     "ZooKeeper",
		Images:   []string{"zookeeper", "cp-zookeeper", "kubernetes-zookeeper", "k8szk"},
		Port:     2181,
		DataPath: "/data",
		Programs: []string{"zkserver.sh", "zookeeper-server-start.sh"},
		PeerPort: 2888,
	}},
	Profile:     "zookeeper",
	Replication: system.Majority,
	Clients:     []string{"zkcli.sh"},
	Disguised:   inAnotherImage,
	Connect:     connect,
	SetWarning:  highIDs,
	Variables:   variables,
	QuorumProbe: system.ProbeSigns{With: []string{"srvr", "mntr", "echo stat", "zkserver.sh status", "zookeeperready.sh"}},
}

// Kafka and Pulsar ship ZooKeeper in their own images. Nothing else listens on both of its ports for peers.
func inAnotherImage(e *system.Evidence) bool {
	inKafkas := e.Image == "kafka" && (e.Container.Name == "zookeeper" || e.Runs("zookeeper-server-start.sh"))
	return inKafkas || (e.ListensOn(2888) && e.ListensOn(3888) && !e.NamedWith("keeper"))
}

// MaxID is the highest myid that ZooKeeper allows. A session's id holds one
// byte of its server's, so two servers could otherwise give out the same.
const MaxID = 255

// ID is a member's myid, which cannot be zero.
func ID(peer driver.Peer) int { return peer.Ordinal + 1 }

func highIDs(set *v1alpha1.QuorumSet) string {
	spec := &set.Spec
	last := driver.Peer{Ordinal: spec.FirstOrdinal() + spec.Size() - 1}
	if spec.Membership.ZooKeeper == nil || spec.Size() == 0 || ID(last) <= MaxID {
		return ""
	}
	return fmt.Sprintf("spec.replicas: %s gets the id %d, and ZooKeeper's ids end at %d; "+
		"lower spec.ordinals.start or spec.replicas until their sum is at most that",
		set.MemberName(last.Ordinal), ID(last), MaxID)
}

// Server is a member's line in ZooKeeper's dynamic configuration.
func Server(d *v1alpha1.ZooKeeperDriver, peer driver.Peer, votes bool) string {
	role := "observer"
	if votes {
		role = "participant"
	}
	return fmt.Sprintf("server.%d=%s:%d:%d:%s;%d", ID(peer), peer.Host, d.PeerPort, d.ElectionPort, role, d.ClientPort)
}

func variables(spec *v1alpha1.MembershipSpec, in system.Introduction) []corev1.EnvVar {
	if spec.ZooKeeper == nil {
		return nil
	}
	// Joiners that listed themselves as participants could form a quorum of their own.
	servers := in.EachPeer(func(p driver.Peer) string {
		return Server(spec.ZooKeeper, p, !in.Joining || p.Name != in.Self.Name)
	})
	return []corev1.EnvVar{
		{Name: "ZOOKEEPER_ID", Value: strconv.Itoa(ID(in.Self))},
		{Name: "ZOOKEEPER_SERVERS", Value: strings.Join(servers, " ")},
	}
}
