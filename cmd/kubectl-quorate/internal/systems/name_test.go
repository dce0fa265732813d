package systems

import (
	"strings"
	"testing"
)

func TestGuardName(t *testing.T) {
	for names, want := range map[string]string{
		"my-vault":            "my-vault",
		"db-zone-a db-zone-b": "db-zone",
		"db-a dbx-a":          "db-a",
		"db db-arbiter":       "db",
		"east west":           "east",
	} {
		if got := GuardName(strings.Fields(names)); got != want {
			t.Errorf("%s give %s, want %s", names, got, want)
		}
	}
}
