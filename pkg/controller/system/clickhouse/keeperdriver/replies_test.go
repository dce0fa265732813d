package keeperdriver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const config = "server.1=a.keeper:9234;participant;1\nserver.2=[::1]:9234;learner;0"

func TestParseServers(t *testing.T) {
	got, err := parseServers(config)
	if want := []server{{"a.keeper:9234", false, 1}, {"[::1]:9234", true, 0}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	var many strings.Builder
	for id := range mostServers + 1 {
		fmt.Fprintf(&many, "server.%d=k%[1]d:1;participant;1\n", id)
	}
	for text, want := range map[string]string{
		"":                       "lists no server",
		config + "\n" + config:   "entry 3",
		"server.1=a:1;witness;1": "entry 1",
		many.String():            "more than 1000",
	} {
		if _, err := parseServers(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gives %v, want %s", text, err, want)
		}
	}
}

func FuzzReplies(f *testing.F) {
	f.Add(config)
	f.Add("zk_server_state\tleader\nlast_committed_log_idx\t7\n")
	f.Fuzz(func(t *testing.T, text string) {
		if said, err := parseRole(text); !strings.Contains(text, string(said)) || (err != nil && said != notServing) {
			t.Errorf("the role is %q, with %v", said, err)
		}
		if index, _ := parseCommitted(text); index < 0 {
			t.Errorf("the index is %d", index)
		}
		if servers, err := parseServers(text); (err == nil) != (len(servers) > 0) || len(servers) > mostServers {
			t.Errorf("the servers are %v, with %v", servers, err)
		}
	})
}
