// Package etcd is what Quorate knows of etcd.
package etcd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{
		{
			Name:           "etcd",
			Votes:          true,
			Data:           system.DataNotCopied,
			OptionalDriver: v1alpha1.MembershipSpec{Etcd: &v1alpha1.EtcdDriver{}},
			Remove:         "etcdctl member remove ID, with the ID that etcdctl member list shows for MEMBER",
			Recovery:       recovery,
		},
	},
	Products: []system.Product{
		{
			Name:     "etcd",
			Images:   []string{"etcd"},
			Port:     2379,
			DataPath: "/var/lib/etcd",
			Programs: []string{"etcd"},
			PeerPort: 2380,
		},
	},
	Profile:     "etcd",
	Replication: system.Majority,
	Clients:     []string{"etcdctl"},
	Refine:      refine,
	Connect:     connect,
	PodWarning:  removesOnStop,
	Variables:   variables,
	QuorumProbe: system.ProbeSigns{
		With:    []string{"get /health", "/health ", "/readyz", "endpoint health"},
		Without: []string{"serializable=true", "/readyz/serializable_read", "exclude=linearizable_read"},
	},
}

func refine(id *system.Identity, e *system.Evidence) bool {
	// A list that has a variable in it may stand for other members in each StatefulSet.
	peers := e.Value("--initial-cluster", "ETCD_INITIAL_CLUSTER")
	if strings.Contains(peers, ",") && !strings.Contains(peers, "$") {
		id.Peers = peers
	}
	return !e.Runs("grpc-proxy", "gateway")
}

// PeerURL is a member's address in etcd's list.
func PeerURL(d *v1alpha1.EtcdDriver, peer driver.Peer) string {
	scheme := "http"
	if d.PeerTLS {
		scheme = "https"
	}
	return fmt.Sprintf("%s://%s:%d", scheme, peer.Host, d.PeerPort)
}

func variables(spec *v1alpha1.MembershipSpec, in system.Introduction) []corev1.EnvVar {
	if spec.Etcd == nil {
		return nil
	}
	state := "existing"
	if in.Founding {
		state = "new"
	}
	cluster := in.EachPeer(func(p driver.Peer) string { return p.Name + "=" + PeerURL(spec.Etcd, p) })
	return []corev1.EnvVar{
		{Name: "ETCD_PEER_URL", Value: PeerURL(spec.Etcd, in.Self)},
		{Name: "ETCD_INITIAL_CLUSTER", Value: strings.Join(cluster, ",")},
		{Name: "ETCD_INITIAL_CLUSTER_STATE", Value: state},
	}
}

// bitnamiPreStop removes the member, unless a variable switches it off.
const bitnamiPreStop = "/opt/bitnami/scripts/etcd/prestop.sh"

var memberRemove = regexp.MustCompile(`(?is)etcdctl.*\smember[\s\\]+remove\b`)

// removesOnStop describes a preStop hook that takes a pod off etcd's list of members.
// Of the scripts that a hook may name, it knows only Bitnami's.
func removesOnStop(pod *corev1.PodSpec) string {
	for _, c := range slices.Concat(pod.Containers, pod.InitContainers) {
		if c.Lifecycle == nil || c.Lifecycle.PreStop == nil || c.Lifecycle.PreStop.Exec == nil {
			continue
		}
		text := "the preStop hook of container " + c.Name +
			" removes the member from etcd, so each restart or eviction changes the quorum; take the hook out"
		command := strings.Join(c.Lifecycle.PreStop.Exec.Command, " ")
		switch {
		case strings.Contains(command, bitnamiPreStop) && !slices.ContainsFunc(c.Env, disablesPreStop):
			return text + ", which in Bitnami's chart is removeMemberOnContainerTermination=false"
		case memberRemove.MatchString(command):
			return text
		}
	}
	return ""
}

func disablesPreStop(env corev1.EnvVar) bool {
	return env.Name == "ETCD_DISABLE_PRESTOP" && slices.Contains([]string{"1", "yes", "true"}, strings.ToLower(env.Value))
}
