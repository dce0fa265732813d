package main

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

func TestProbePlaysAMemberThatIsDownAndAnAction(t *testing.T) {
	const rqlite = "probe --replies ../../pkg/controller/system/rqlite/replies/rolled "
	const rabbitmq = "probe --replies ../../pkg/controller/system/rabbitmq/replies/rolled "
	expectOutcomes(t, map[string]commandCase{
		"one down":           {line: rqlite + "--down rqlite-0", says: []string{"it is not running"}},
		"two down":           {line: rqlite + "--down rqlite-0 --down rqlite-2", code: 1, says: []string{"no quorum"}},
		"one with no folder": {line: rqlite + "--down rqlite-3", says: []string{"rqlite-3", "Unlisted"}},
		"a misspelt one":     {line: rqlite + "--down sqlite-0", code: 2, says: []string{"such as rqlite-0"}},
		"a hand-off": {line: rqlite + "--action handOff --member rqlite-0",
			says: []string{"To rqlite-1:", `POST :4001/leader?wait&redirect {"id":"rqlite-0"}`}},
		"a leave":          {line: rqlite + "--action leave", says: []string{`DELETE :4001/remove {"id":"rqlite-2"}`}},
		"one that is done": {line: rqlite + "--action leave --down rqlite-3", says: []string{"nothing"}},
		"commands": {line: rabbitmq + "--action leave",
			says: []string{"To rabbitmq-2:", `run ["rabbitmqctl" "stop_app"]`}},
		"one that fails": {line: rabbitmq + "--action leave --down rabbitmq-2", code: 1,
			says: []string{"rabbitmq-2 is not running"}},
		"one that is not there": {line: rqlite + "--action join", code: 2, says: []string{`["handOff" "leave"]`}},
		"a live set":            {line: "probe db --action leave", code: 2, says: []string{"give --replies"}},
	})
}

func TestGuardsShareARecipe(t *testing.T) {
	inTutorial(t)
	save(t, "recipe.yaml", leaderRecipe)
	for _, image := range []string{"seaweedfs", "vault", "etcd"} {
		const line = "guard statefulset/db --recipe recipe.yaml -f - -n shop --dry-run -o yaml"
		out, said, code := execute(t, line, members{image: image}.String(), "")
		var guard v1alpha1.QuorumGuard
		if err := yaml.Unmarshal([]byte(out), &guard); err != nil || code != 0 {
			t.Fatalf("%s: it ended with %d, %v: %s", image, code, err, said)
		}
		if m := guard.Spec.Membership; len(m.Drivers()) != 1 || m.Recipe == nil || !strings.Contains(out, "/cluster/status") {
			t.Errorf("%s: the guard is\n%s%s", image, out, said)
		}
	}
	save(t, "recipe.yaml", "port: 1")
	expectOutcomes(t, map[string]commandCase{
		"one that does not compile": {line: "guard statefulset/db --recipe recipe.yaml", code: 2,
			says: []string{"member.unhealthy"}},
		"every system": {line: "guard --all --recipe recipe.yaml", code: 2, says: []string{"for one system"}},
	})
}

func TestFilesTurnOnNoDriverThatHasNotBeenRun(t *testing.T) {
	const notRun = "has not been run"
	expectGuards(t, map[string]guardCase{
		"CockroachDB": {members{image: "cockroach"}.String(), "profile: cockroachdb", notRun},
		"Redpanda":    {members{image: "redpanda"}.String(), "profile: redpanda", notRun},
		"Qdrant":      {members{image: "qdrant"}.String(), "profile: qdrant", notRun},
		"rqlite":      {members{image: "rqlite"}.String(), "profile: rqlite", notRun},
		"Keeper":      {members{image: "clickhouse-keeper"}.String(), "profile: clickhouse-keeper", notRun},
		"MinIO, which has": {members{image: "minio", container: "args: [server, --address, ':9100']"}.String(),
			"profile: minio, membership: {recipe: {port: 9100}}", "its driver"},
	})
}

func TestWhatGuardFindsForADriverThatHasNotBeenRun(t *testing.T) {
	const keeperXML = "<clickhouse><keeper_server><tcp_port>2181</tcp_port></keeper_server></clickhouse>"
	const qdrantKey = "env: [" + `{name: QDRANT__SERVICE__API_KEY, valueFrom: {secretKeyRef: {name: auth, key: k}}}]`
	for want, manifests := range map[string]string{
		"cockroachdb, membership: {recipe: {name: cockroachdb, port: 8081}}": members{
			image: "cockroach", container: "args: [start, --insecure, '--http-addr=:8081']"}.String(),
		"cockroachdb, membership: {recipe: {name: cockroachdb, tls: {secretName: certs}}}": members{
			image: "cockroach", container: "args: [start, --certs-dir=/certs/], "}.configured("a", ""),
		"redpanda, membership: {recipe: {name: redpanda, tls: {secretName: certs}}}": members{
			image: "redpanda"}.configured("redpanda.yaml", "rpk: {admin_api: {tls: {ca_file: /certs/ca.crt}}}"),
		"qdrant, membership: {recipe: {name: qdrant, credentials: {token: from auth/k}}}": members{
			image: "qdrant", container: qdrantKey}.String(),
		"rqlite, membership: {recipe: {name: rqlite, port: 4443, tls: {secretName: certs}}}": members{
			image: "rqlite", container: "args: ['-http-addr=:4443', --http-cert, /certs/tls.crt], "}.configured("a", ""),
		"clickhouse-keeper, membership: {clickhouseKeeper: {port: 2181}}": members{
			image: "clickhouse-keeper"}.configured("k.xml", keeperXML),
	} {
		out, said, code := execute(t, "guard statefulset/db --driver -f - -n shop --dry-run -o yaml", manifests, "")
		var guard v1alpha1.QuorumGuard
		if err := yaml.Unmarshal([]byte(out), &guard); err != nil || code != 0 {
			t.Fatalf("%s: it ended with %d, %v: %s", want, code, err, said)
		}
		expectSpec(t, guard.Spec, "profile: "+want)
	}
}

func TestADriverThatHasNotBeenRunMustFindNothingWrong(t *testing.T) {
	healthy := probe.Member{Name: "db-0", Health: v1alpha1.Healthy}
	if err := seesNoFault(probe.Result{Members: []probe.Member{healthy}}); err != nil {
		t.Error(err)
	}
	for _, result := range []probe.Result{
		{Members: []probe.Member{healthy, {Name: "db-1", Message: "the fault"}}},
		{Members: []probe.Member{{Name: "db-0", Health: v1alpha1.Healthy, Critical: "the fault"}}},
		{Members: []probe.Member{healthy}, Hold: "the fault"},
	} {
		if err := seesNoFault(result); err == nil || !strings.Contains(err.Error(), "the fault") {
			t.Errorf("%+v gives %v", result, err)
		}
	}
}
