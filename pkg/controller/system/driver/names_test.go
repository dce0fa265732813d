package driver

import (
	"testing"
)

func TestNameOf(t *testing.T) {
	members := []Peer{
		{Name: "db-0", Host: "db-0.peers.prod.svc.cluster.local", Run: Run{IP: "10.0.0.7"}},
		{Name: "db-1", Host: "db-1.peers.prod.svc.cluster.local", Run: Run{IP: "fd00::7"}},
		{Name: "db-2", Host: "db-2.peers.prod.svc.cluster.local"},
	}
	for address, want := range map[string]string{
		"db-1":                   "db-1",
		"rabbit@db-2":            "db-2",
		"db-1.peers:8201":        "db-1",
		"rabbit@db-1.peers.prod": "db-1",
		"https://db-2.peers.prod.svc.cluster.local.:8200": "db-2",
		"10.0.0.7:8300":             "db-0",
		"[fd00::7]:1":               "db-1",
		"fd00::7":                   "db-1",
		"db-7.peers.prod.svc:27017": "db-7",
		"db-1.peers.staging":        "db-1.peers.staging",
		"db-1.peer":                 "db-1.peer",
		"10.0.0.70":                 "10.0.0.70",
		":80":                       ":80",
	} {
		if got := NameOf(address, members); got != want {
			t.Errorf("%s is %s, want %s", address, got, want)
		}
	}
}
