// Package kafka is what Quorate knows of Kafka.
package kafka

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// Family is its entry in the catalogue.
var Family = system.Family{
	Profiles: []system.Profile{{
		Name:   "kafka",
		Votes:  true,
		Data:   system.DataNotCopied,
		Driver: v1alpha1.MembershipSpec{Kafka: &v1alpha1.KafkaDriver{}},
		Remove: "kafka-reassign-partitions.sh for the replicas on MEMBER, and kafka-metadata-quorum.sh remove-controller if it votes",
	}},
	Products: []system.Product{
		{
			Name:     "Kafka",
			Images:   []string{"kafka", "kafka-native", "cp-kafka", "cp-server"},
			Port:     9092,
			DataPath: "/var/lib/kafka/data",
		},
	},
	Profile:  "kafka",
	Refine:   refine,
	Connect:  connect,
	Validate: validate,
	QuorumProbe: system.ProbeSigns{
		With: []string{"tcp 9092", "kafka-topics", "kafka-broker-api-versions", "kafka-metadata-quorum"},
	},
}

// setting reads a property as the makers' image, Bitnami's and a file give it.
func setting(e *system.Evidence, property string) string {
	variable := strings.ToUpper(strings.ReplaceAll(property, ".", "_"))
	return e.Value("KAFKA_"+variable, "KAFKA_CFG_"+variable, property)
}

func refine(id *system.Identity, e *system.Evidence) bool {
	roles := setting(e, "process.roles")
	// The driver is for KRaft, and nothing else shows that a broker has no ZooKeeper.
	if roles == "" && !e.Called("controller", "kraftcontroller") {
		id.Profile = ""
	}
	id.Become("brokers", system.Shards)
	if system.HasWord(roles, "controller") || (roles == "" && e.Called("controller", "kraftcontroller")) {
		id.Become("controllers", system.Majority)
		id.Sharded = system.HasWord(roles, "broker")
	}
	id.Cluster = cluster(e)
	return !e.Runs("connect-distributed.sh", "connect-distributed", "connect-mirror-maker.sh", "kafka_connect_run.sh")
}

// cluster has the release in it, since people copy the ID from Kafka's manual.
func cluster(e *system.Evidence) string {
	for _, name := range []string{"CLUSTER_ID", "KAFKA_CLUSTER_ID", "KAFKA_KRAFT_CLUSTER_ID"} {
		if ref := e.SecretEnv(name); ref != nil {
			return ref.Name + "/" + ref.Key
		}
		if id := e.Env(name); id != "" {
			return e.Release() + "/" + id
		}
	}
	return e.Release()
}

var mechanisms = []v1alpha1.SASLMechanism{v1alpha1.SASLScramSHA512, v1alpha1.SASLScramSHA256, v1alpha1.SASLPlain}

func validate(spec *v1alpha1.MembershipSpec, at *field.Path) (errs field.ErrorList) {
	d := spec.Kafka
	if d == nil {
		return nil
	}
	if d.Mechanism != "" && !slices.Contains(mechanisms, d.Mechanism) {
		errs = append(errs, field.NotSupported(at.Child("kafka", "mechanism"), d.Mechanism, mechanisms))
	}
	if spec.Mode == v1alpha1.MembershipManaged {
		const wayOut = "Quorate does not move Kafka's partitions or change its voters; set the mode to Static"
		errs = append(errs, field.Invalid(at.Child("mode"), spec.Mode, wayOut))
	}
	return errs
}
