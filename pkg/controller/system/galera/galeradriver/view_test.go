package galeradriver

import (
	"cmp"
	"errors"
	"strconv"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/driver/drivertest"
	"quorate.dev/quorate/pkg/controller/system/mysql/mysqlclient"
)

func in(size int, state string) answer {
	return answer{
		Value: status{
			primary:   true,
			ready:     true,
			state:     state,
			component: component{history: "a", configuration: "7", size: size},
		},
	}
}

func TestViews(t *testing.T) {
	synced := func(size int) answer { return in(size, stateSynced) }
	cutOff := answer{}
	silent := answer{Err: errors.New("no answer")}
	refused := answer{Err: driver.ErrRefused}
	founded := synced(1)
	bootstrapped := synced(1)
	founded.Value.component.history = "b"
	bootstrapped.Value.component.configuration = "1"
	alone := synced(1)
	alone.Value.index = "0"
	for name, test := range map[string]struct {
		answers []answer
		want    string
	}{
		"at rest":            {[]answer{synced(3), synced(3), synced(3)}, "3 voters"},
		"with an arbitrator": {[]answer{synced(3), synced(3)}, "2 voters"},
		"one has stopped":    {[]answer{synced(2), synced(2), silent}, "db-2: no answer; db-2 is down; 3 voters"},
		"two have stopped":   {[]answer{synced(1), silent, silent}, "db-1: no answer; db-2: no answer; no list"},
		"one is cut off": {[]answer{synced(2), synced(2), cutOff},
			"db-2: it is not in the primary component; db-2 is down; 3 voters"},
		"one is catching up": {[]answer{synced(3), synced(3), in(3, stateJoined)}, "db-2: it is catching up; 3 voters"},
		"a donor, and a joiner that answers nobody": {
			[]answer{synced(3), in(3, stateDonor), silent},
			"db-1: it is a donor, or desynced; db-1 is critical; db-2: no answer; 3 voters",
		},
		"no primary component": {
			[]answer{cutOff}, "db-0: it is not in the primary component; hold: no member is in a primary component; no list",
		},
		"one has founded a cluster": {
			[]answer{synced(2), synced(2), founded},
			"hold: db-0 and db-2 are in two clusters, with different values of wsrep_cluster_state_uuid; 3 voters",
		},
		"one was bootstrapped with its data": {
			[]answer{synced(2), synced(2), bootstrapped}, "hold: db-0 and db-2 do not see the same primary component; 3 voters",
		},
		"each was": {
			[]answer{alone, alone, alone},
			"hold: db-0 and db-1 are in two clusters, since they have the same wsrep_local_index; no list",
		},
		"one that refuses is outside": {
			[]answer{synced(2), synced(2), refused},
			"db-2: access denied; db-2 is down; hold: the primary component has 2 servers, so it lacks a member that does not let the driver in; " +
				"3 voters",
		},
	} {
		for i := range test.answers {
			test.answers[i].Value.index = cmp.Or(test.answers[i].Value.index, strconv.Itoa(i))
		}
		if got := drivertest.Summary(viewOf, test.answers); got != test.want {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, test.want)
		}
	}
}

func FuzzStatus(f *testing.F) {
	f.Add("Primary", "3")
	f.Add("Disconnected", "0")
	f.Fuzz(func(t *testing.T, cluster, size string) {
		said, err := statusOf([]mysqlclient.Row{
			{"Variable_name": "wsrep_cluster_status", "Value": cluster}, {"Variable_name": "wsrep_cluster_size", "Value": size},
		})
		if said.primary && (err != nil || cluster != "Primary" || said.component.size < 1) {
			t.Errorf("got %+v, with error %v", said, err)
		}
	})
}
