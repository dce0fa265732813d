package prober

import (
	"testing"

	"quorate.dev/quorate/pkg/controller/system/wire/recording"
)

// tagged gives patroni-2 some tags. The leader is patroni-0.
func tagged(tags string) func(*recording.Recording) {
	return reword("cluster", `"name": "patroni-2",`, `"name": "patroni-2", "tags": {`+tags+`},`)
}

func TestPatroniSettingsAndTags(t *testing.T) {
	config := func(settings string) func(*recording.Recording) { return answer("config", 200, "{"+settings+"}") }
	const strictMode = `"synchronous_mode": true, "synchronous_mode_strict": true`
	strict := config(strictMode)
	notStreaming := reword("leader", `"application_name": "patroni-2"`, `"application_name": "other"`)
	play(t, "patroni", map[string]incident{
		"strict":                 {strict, "spares 1 of 3"},
		"strict as text":         {config(`"synchronous_mode": "ON", "synchronous_mode_strict": "yes"`), "spares 1 of 3"},
		"strict as a number":     {config(`"synchronous_mode": "quorum", "synchronous_mode_strict": 1`), "spares 1 of 3"},
		"not strict, as text":    {config(`"synchronous_mode": true, "synchronous_mode_strict": "false"`), "spares 2 of 3"},
		"nulls":                  {config(`"synchronous_mode": null, "synchronous_mode_strict": null`), "spares 2 of 3"},
		"a count as text":        {config(strictMode + `, "synchronous_node_count": "2"`), "spares 0 of 3"},
		"a count of none":        {config(strictMode + `, "synchronous_node_count": 0`), "spares 1 of 3"},
		"nosync":                 {inTurn(strict, tagged(`"nosync": true`)), "spares 0 of 3"},
		"nosync by priority":     {inTurn(strict, tagged(`"sync_priority": "0"`)), "spares 0 of 3"},
		"a cascading standby":    {inTurn(strict, notStreaming, tagged(`"replicatefrom": "patroni-1"`)), "spares 0 of 3"},
		"nosync, and not strict": {tagged(`"nosync": true`), "spares 2 of 3"},
		"nofailover":             {tagged(`"nofailover": true`), "spares 1 of 3"},
		"noloadbalance as text":  {tagged(`"noloadbalance": "true"`), "spares 2 of 3"},
		"nostream":               {inTurn(notStreaming, tagged(`"nostream": true`)), "spares 1 of 3"},
		"a stream that has broken": {inTurn(notStreaming, tagged(`"nostream": "off"`)),
			"patroni-2: it is not streaming from the leader; spares 2 of 3"},
	})
}

func TestPatroniHandsOffOnlyToWhomItWouldPromote(t *testing.T) {
	for tags, unelectable := range map[string]bool{
		`"nofailover": true`:                          true,
		`"nofailover": "yes"`:                         true,
		`"failover_priority": 0`:                      true,
		`"failover_priority": "-1"`:                   true,
		`"nostream": true`:                            true,
		`"failover_priority": 2`:                      false,
		`"nofailover": false, "failover_priority": 0`: false,
		``: false,
	} {
		report := viewAfter(t, "patroni", tagged(tags)).Reports["patroni-2"]
		if !report.Healthy || report.Unelectable != unelectable {
			t.Errorf("the tags {%s} give %+v", tags, report)
		}
	}
}
