package main

import (
	"strings"
	"testing"
)

// running is a StatefulSet of an image, with more fields for its container.
func running(image string, fields ...string) string {
	manifest := strings.Replace(statefulSet, "db:1", image, 1)
	for _, field := range fields {
		manifest += "        " + field + "\n"
	}
	return manifest
}

const claimTemplate = "  volumeClaimTemplates:\n  - metadata: {name: data}\n" +
	"    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"

func TestConvertGivesARecognisedSystemItsProfile(t *testing.T) {
	gets := func(manifest string, says ...string) commandCase {
		return commandCase{line: "convert", stdin: manifest + claimTemplate, says: says, saysNot: []string{"not valid"}}
	}
	lacks := func(manifest string, says ...string) commandCase {
		return commandCase{line: "convert", stdin: manifest + claimTemplate, says: says, saysNot: []string{"\n  profile:"}}
	}
	annotated := func(spec string) string {
		return strings.Replace(running("etcd"), "  name: db\n",
			"  name: db\n  annotations: {quorate.dev/spec: '"+spec+"'}\n", 1)
	}
	overTLS := strings.Replace(running("vault"), "tcpSocket: {port: 80}", "httpGet: {port: 8200, scheme: HTTPS}", 1)
	expectOutcomes(t, map[string]commandCase{
		"etcd":           gets(running("quay.io/coreos/etcd:v3.6.0"), "  profile: etcd\n", "looks like etcd"),
		"Vault":          gets(running("hashicorp/vault", "ports: [{containerPort: 8200}]"), "  profile: vault\n"),
		"with no limits": gets(running("scylladb/scylla"), "  profile: scylla\n", "resourcePolicy: Any"),
		"monitors":       gets(running("ceph", "command: [ceph-mon]"), "  profile: ceph-mon\n", "hosts: Preferred"),
		"one member":     gets(withReplicas(running("etcd"), 1), "  profile: etcd\n", "whenNoneSpare: Allow"),
		"no votes": gets(running("opensearch", "env: [{name: node.roles, value: data}]"),
			"  profile: opensearch\n", "OneAtATime"),
		"a password":    gets(running("rabbitmq:4-management"), "  profile: rabbitmq\n", "credentialsSecret"),
		"TLS":           lacks(overTLS, "policy: Quorum", "TLS", "quorate.dev/spec"),
		"TLS by a flag": lacks(running("mongo", "args: [--replSet=a, --tlsMode=requireTLS]"), "TLS"),
		"TLS by an address": lacks(running("vault", "env: [{name: VAULT_ADDR, value: 'https://127.0.0.1:8200'}]"),
			"TLS"),
		"no Service": lacks(strings.Replace(running("consul"), "  serviceName: db\n", "", 1), "policy: Quorum",
			"serviceName"),
		"voters with no profile": lacks(running("weaviate"), "policy: Quorum"),
		"none, by the flag": {line: "convert --profile none", stdin: running("etcd"), says: []string{"OneAtATime"},
			saysNot: []string{"profile"}},
		"other fields stay": gets(withReplicas(annotated("disruption: {acceptDataLoss: true}"), 1), "acceptDataLoss: true",
			"Allow"),
		"an empty section": gets(withReplicas(annotated("disruption:"), 1), "Allow"),
		"a lone MongoDB":   lacks(withReplicas(running("mongo"), 1), "replica set", "whenNoneSpare: Allow"),
		"on request, none": lacks(annotated(`profile: ""`)),
		"the flag wins": {line: "convert --profile zookeeper", stdin: running("etcd"),
			says: []string{"  profile: zookeeper\n"}},
	})
}

func TestRecognisedProfileRestartsNoMember(t *testing.T) {
	for _, manifest := range []string{
		running("etcd"), running("vault"), running("scylla"), running("ceph", "command: [ceph-mon]"),
	} {
		manifest += claimTemplate
		converted, _, _ := execute(t, "convert", manifest, "")
		withNoProfile := strings.NewReplacer("apps/v1", "quorate.dev/v1alpha1", "StatefulSet", "QuorumSet").Replace(manifest)
		for _, old := range []string{manifest, withNoProfile} {
			out, errOut, code := execute(t, "plan -f - --from OLD", converted, old)
			if code != 0 || strings.Contains(out, "Restart") || !strings.Contains(converted, "profile:") {
				t.Errorf("%s\ngave %d: %s%s", converted, code, out, errOut)
			}
		}
	}
}
