package prober

import (
	"fmt"
	"regexp"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// valkey-1 is the primary.
func TestValkeyCountsTheSentinelsThatAFailoverNeeds(t *testing.T) {
	knows := func(others int, names ...string) func(*recording.Recording) {
		return reword("primaries", `"sentinels":2`, fmt.Sprintf(`"sentinels":%d`, others), names...)
	}
	const reset = "hold: the Sentinel of %s knows of %d Sentinels, and still needs the votes of most of them; " +
		"run SENTINEL RESET on each Sentinel, 30 seconds apart, to have it forget those that are gone; spares 0 of 3"
	leaving := func(r *recording.Recording) {
		fourth := r.Members[2]
		fourth.Name = "valkey-3"
		fourth.IP = ""
		fourth.Phase = phase.Leaving
		r.Members = append(r.Members, fourth)
	}
	play(t, "valkey", map[string]incident{
		"one that is gone":           {knows(3), fmt.Sprintf(reset, "valkey-0", 4)},
		"two, known to one Sentinel": {knows(4, "valkey-2"), fmt.Sprintf(reset, "valkey-2", 5)},
		"two outside the set":        {inTurn(knows(4), reword("ckquorum", "OK 3", "OK 5")), "spares 2 of 3"},
		"one that is leaving":        {inTurn(knows(3), leaving), "spares 1 of 3"},
		"a member that is down":      {inTurn(stopped(0), reword("ckquorum", "OK 3", "OK 2")), "spares 1 of 3"},
		"a quorum below a majority":  {reword("primaries", `"quorum":2`, `"quorum":1`), "spares 1 of 3"},
		"no replica that may lead":   {reword("replicas", `"priority":100`, `"priority":0`), "spares 0 of 3"},
	})
}

// behindServices has the Sentinels know each server by the address of a Service of its own.
func behindServices(r *recording.Recording) {
	for ordinal := range 3 {
		for _, request := range []string{"primaries", "replicas", "info"} {
			reword(request, fmt.Sprintf("valkey-%d.valkey", ordinal), fmt.Sprintf("10.96.7.%d", 9-ordinal))(r)
		}
	}
}

// withRunIDs has the Sentinels give each server's run ID, as its own INFO does.
func withRunIDs(r *recording.Recording) {
	for _, peer := range r.Members {
		id := regexp.MustCompile(`run_id:(\w+)`).FindSubmatch(r.Replies[peer.Name]["info"].Body)[1]
		address := `"address":"` + peer.Name + `.valkey"`
		inTurn(reword("primaries", address, fmt.Sprintf(`"runID":%q,%s`, id, address)),
			reword("replicas", address, fmt.Sprintf(`"runID":%q,%s`, id, address)))(r)
	}
}

func TestValkeyMembersUnderOtherNames(t *testing.T) {
	const unled = "most Sentinels do not name a running primary"
	const nobodyLeads = "valkey-0: " + unled + "; valkey-1: " + unled + "; valkey-2: " + unled
	unheard := reword("replicas", `"10.96.7.9","flags":["slave"]`, `"10.96.7.9","flags":["slave","disconnected"]`)
	play(t, "valkey", map[string]incident{
		"by run ID":               {inTurn(withRunIDs, behindServices), "spares 1 of 3"},
		"with one down":           {inTurn(withRunIDs, behindServices, stopped(0)), "spares 1 of 3"},
		"with no run IDs":         {behindServices, nobodyLeads},
		"in an earlier recording": {inTurn(behindServices, savedAndRead(t)), "spares 1 of 3"},
		"in one that has no run IDs at all": {inTurn(behindServices, reword("info", "run_id:", "other:"), savedAndRead(t)),
			"spares 1 of 3"},
		"in one that is not at rest": {inTurn(behindServices, unheard, savedAndRead(t)), nobodyLeads},
		"in one of today, with no run IDs": {inTurn(behindServices, reword("primaries", `"flags"`, `"port":"6379","flags"`),
			savedAndRead(t)),
			nobodyLeads},
		"one out of touch": {inTurn(withRunIDs, behindServices, unheard),
			"valkey-0: the Sentinel of valkey-1 is not in touch with it; spares 1 of 3"},
		"one that follows another server": {inTurn(withRunIDs, behindServices,
			reword("info", "master_host:10.96.7.8", "master_host:10.9.9.9", "valkey-0")),
			"valkey-0: it is not in sync with valkey-1; spares 1 of 3"},
		"a primary that is another run": {inTurn(withRunIDs, behindServices,
			reword("info", "run_id:", "run_id:f", "valkey-1")), nobodyLeads},
	})
}
