//go:build e2e && linux

package servers

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/test/load"
)

func (s *system) kafkaProgram(class string, args ...string) *exec.Cmd {
	jvm := []string{
		"-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", s.fetch(fetch.Kafka) + "/*", class,
	}
	return s.command(nil, s.fetch(fetch.JDK.Join("lib/jvm/bin/java")), append(jvm, args...)...)
}

// startKafka makes db-0 the controller, and the rest brokers that advertise an address which is not their pod's.
func (s *system) startKafka(peer driver.Peer) {
	const modules = "org.apache.kafka.common.security."
	properties := []string{
		fmt.Sprint("node.id=", 100+peer.Ordinal), "log.dirs=" + s.path(peer.Name+"/data"),
		"controller.listener.names=CONTROLLER", "controller.quorum.bootstrap.servers=" + podIP(0) + ":9093",
		"listener.security.protocol.map=CONTROLLER:PLAINTEXT,CLIENT:SASL_PLAINTEXT,OUTSIDE:SASL_PLAINTEXT",
	}
	format := []string{"format", "--cluster-id", "cXVvcmF0ZS1leGFtcGxlIQ"}
	if peer.Ordinal == 0 {
		properties = append(properties, "process.roles=controller", "listeners=CONTROLLER://"+peer.IP+":9093")
		format = append(format, "--standalone", "--add-scram", "SCRAM-SHA-512=[name=quorate,password="+password+"]")
	} else {
		outside := outsideIP(peer.Ordinal) + ":9092"
		properties = append(properties, "process.roles=broker", "listeners=CLIENT://"+peer.IP+":9094,OUTSIDE://"+outside,
			"advertised.listeners=CLIENT://"+outsideIP(peer.Ordinal)+":1,OUTSIDE://"+outside,
			"inter.broker.listener.name=OUTSIDE", "sasl.mechanism.inter.broker.protocol=PLAIN",
			"listener.name.client.sasl.enabled.mechanisms=SCRAM-SHA-512", "listener.name.outside.sasl.enabled.mechanisms=PLAIN",
			"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-512",
			"listener.name.client.scram-sha-512.sasl.jaas.config="+modules+"scram.ScramLoginModule required;",
			"listener.name.outside.plain.sasl.jaas.config="+modules+
				`plain.PlainLoginModule required username="a" password="b" user_a="b";`)
		format = append(format, "--no-initial-controllers")
	}
	file := s.write(peer.Name+"/server.properties", properties...)
	s.runToEnd(s.kafkaProgram("kafka.tools.StorageTool", append(format, "--config", file)...))
	s.start(peer.Name, s.kafkaProgram("kafka.Kafka", file))
}

func TestKafkaWithSeparateRoles(t *testing.T) {
	s := newSystem(t, "kafka", 4, driver.Config{})
	logIn := func(password string) {
		spec := &v1alpha1.KafkaDriver{Port: 9094, ControllerPort: 9093, Mechanism: v1alpha1.SASLScramSHA512}
		var err error
		s.driver, err = prober.New(driver.Config{
			Spec: &v1alpha1.MembershipSpec{Kafka: spec}, Access: driver.Access{Username: "quorate", Password: password},
		})
		s.must(err)
	}
	logIn(password)
	s.startKafka(s.members[0])
	s.await("a controller with no broker", func(view driver.View) bool {
		return view.Reports["db-0"].Role == v1alpha1.RoleLeader && view.Reports["db-0"].Healthy &&
			strings.Contains(view.Hold, "no broker")
	})
	for _, peer := range s.members[1:] {
		s.startKafka(peer)
	}
	s.await("three brokers", s.sparesOne)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.eventually("a topic", func() error {
		return load.NewKafka(ctx, load.Login{Username: "a", Password: "b"}).Prepare(ctx, outsideIP(1))
	})

	startAgain := s.terminate("db-3")
	view := s.await("two brokers that are needed", func(view driver.View) bool {
		return view.Reports["db-1"].Critical != "" && view.Reports["db-2"].Critical != ""
	})
	controller := view.Reports["db-0"]
	if !controller.Healthy || controller.Critical != "" || !view.List[3].Observer || *view.Spare != 0 {
		t.Errorf("the view is %+v", view)
	}
	startAgain()
	s.await("three brokers in sync", s.sparesOne)

	logIn("wrong")
	s.await("a refusal", func(view driver.View) bool { return view.Reports["db-1"].Refused })
}
