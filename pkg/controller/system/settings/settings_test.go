package settings

import (
	"strings"
	"testing"
)

func TestReadsEachFormat(t *testing.T) {
	for name, test := range map[string]struct{ file, text, setting, want string }{
		"HCL": {"a.hcl", "listener \"tcp\" {\n  address = \"[::]:8300\"\n}\n", "listener.tcp.address",
			"[::]:8300"},
		"HCL on one line": {"a.hcl", `storage "raft" { path = "/d" }`, "storage.raft.path", "/d"},
		"after a block":   {"a.hcl", "a { b { c = 1 } }\nui=true", "ui", "true"},
		"JSON":            {"a.json", `{"ports": {"http": -1, "https": 8501}, "server": true}`, "ports.https", "8501"},
		"compact JSON":    {"a.json", `{"listener":[{"tcp":{"tls_disable":true}}]}`, "listener.tcp.tls_disable", "true"},
		"a variable":      {"a.conf", "{\n \"name\": $NAME,\n \"jetstream\": {\"max\": 1Gi}\n}", "jetstream.max", "1Gi"},
		"NATS' own":       {"a.conf", "port: 4222\nhttp: 0.0.0.0:8222\ncluster {\n port: 6222\n}", "http", "0.0.0.0:8222"},
		"Redis'":          {"a.conf", "port 6379\n# port 1\ntls-port 6380 \n", "tls-port", "6380"},
		"the last counts": {"a.conf", "port 1\nport 2", "port", "2"},
		"a list":          {"a.properties", "process.roles=broker,controller\n", "process.roles", "broker controller"},
		"YAML": {"a.yml", "plugins:\n  security:\n    ssl.http.enabled: true\n",
			"plugins.security.ssl.http.enabled", "true"},
		"a list in YAML":   {"a.yml", "node.roles: [data, ingest]", "node.roles", "data,ingest"},
		"YAML in a .conf":  {"a.conf", "net:\n  tls:\n    CAFile: /ca\n", "net.tls.cafile", "/ca"},
		"Windows' endings": {"a.conf", "\ufeffport 7000\r\nbind x\r\n", "port", "7000"},
		"a comment":        {"a.hcl", "# seal \"kms\" {}\n// seal \"kms\" {}", "seal.kms", ""},
		"a script":         {"a.sh", "port 1", "port", ""},
		"a stray brace":    {"a.conf", "}}\nport 1", "port", "1"},
	} {
		got, found := OfFile(test.file, test.text).Lookup(test.setting)
		if got != test.want || found != (test.want != "") {
			t.Errorf("%s: %s is %q, want %q", name, test.setting, got, test.want)
		}
	}
}

func TestHasGoesByWholeNames(t *testing.T) {
	found := OfText(`storage "raft" {}`)
	if !found.Has("storage") || !found.Has("storage.raft") || found.Has("stor") || found.Has("storage.file") {
		t.Errorf("got %v", found)
	}
}

func TestDeepNestingCostsNoMoreThanItsSize(t *testing.T) {
	if found := OfText(strings.Repeat("a {\n", 50_000)); len(found) > maxDepth+1 {
		t.Errorf("got %d settings", len(found))
	}
}
