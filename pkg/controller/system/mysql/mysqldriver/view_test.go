package mysqldriver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/driver/drivertest"
	"quorate.dev/quorate/pkg/controller/system/mysql/mysqlclient"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

func idOf(ordinal int) string { return fmt.Sprintf("00000000-0000-0000-0000-%012d", ordinal) }

// listOf has a row for each server that is not nil. Its values replace those of a secondary that is online.
func listOf(self int, servers ...mysqlclient.Row) (rows []mysqlclient.Row) {
	for i, changes := range servers {
		if changes == nil {
			continue
		}
		row := mysqlclient.Row{"id": idOf(i), "self": "0", "state": online, "role": "SECONDARY", "version": "8.4.9"}
		if i == self {
			row["self"] = "1"
		}
		maps.Copy(row, changes)
		rows = append(rows, row)
	}
	return rows
}

var (
	primary, secondary = mysqlclient.Row{"role": "PRIMARY"}, mysqlclient.Row{}
	newer, lost        = mysqlclient.Row{"version": "8.4.10"}, mysqlclient.Row{"state": unreachable}
)

func TestViews(t *testing.T) {
	sees := func(self int, servers ...mysqlclient.Row) answer {
		seen, err := groupOf(listOf(self, servers...))
		return answer{Value: seen, Err: err}
	}
	all := func(servers ...mysqlclient.Row) (answers []answer) {
		for i := range servers {
			answers = append(answers, sees(i, servers...))
		}
		return answers
	}
	two := func(third answer) []answer { return append(all(primary, secondary), third) }
	silent := answer{Err: errors.New("no answer")}
	for name, test := range map[string]struct {
		answers []answer
		want    string
	}{
		"at rest":           {all(primary, secondary, secondary), "db-0 leads; 3 voters"},
		"several primaries": {all(primary, primary, primary), "3 voters"},
		"an upgrade":        {all(primary, secondary, newer), "db-0 leads; db-2 is unelectable; 3 voters"},
		"before 8.0.29": {all(mysqlclient.Row{"role": "PRIMARY", "version": "8.0.28"}),
			"db-0 is unelectable; db-0 leads; 1 voters"},
		"an election":      {all(secondary, secondary), "hold: db-0 knows of no primary; 2 voters"},
		"one has stopped":  {two(silent), "db-0 leads; db-2: no answer; db-2 is down; 3 voters"},
		"two have stopped": {append(all(primary), silent, silent), "db-0 leads; db-1: no answer; db-2: no answer; no list"},
		"one is silent to the driver alone": {
			append(all(primary, secondary, secondary)[:2], silent), "db-0 leads; db-2: no answer; 3 voters",
		},
		"one that refuses is outside": {
			two(answer{Err: driver.ErrRefused}), "db-0 leads; db-2: db-0 is out of touch with it; db-2 is down; 3 voters",
		},
		"one has yet to learn that it was expelled": {
			two(sees(2, primary, secondary, secondary)),
			"db-0 leads; db-2: db-0 is out of touch with it; db-2 is down; 3 voters",
		},
		"the primary is cut off": {
			append([]answer{sees(0, primary, lost, lost)},
				all(mysqlclient.Row{"role": "PRIMARY", "state": unreachable}, secondary, secondary)[1:]...),
			"db-0: it is out of touch with most of its group; db-0 is down; hold: db-1 is out of touch with a server of its group; 3 voters",
		},
		"one recovers": {
			all(primary, secondary, mysqlclient.Row{"state": recovering}),
			"db-0 leads; db-2: it is recovering; hold: a server is recovering, and any other may be its donor; 3 voters",
		},
		"one is behind": {
			all(primary, secondary, mysqlclient.Row{"backlog": "25001"}),
			"db-0 leads; db-2: it has 25001 transactions yet to apply; 3 voters",
		},
		"two groups": {two(sees(2, nil, nil, primary)),
			"db-0 leads; db-2 leads; hold: db-0 and db-2 are in two groups; no list"},
	} {
		if got := drivertest.Summary(viewOf, test.answers); got != test.want {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, test.want)
		}
	}
}

func TestHandOffIsOnlyFromThePrimaryToTheLowestVersion(t *testing.T) {
	for _, test := range []struct {
		from, to     int
		sent, failed bool
	}{{from: 0, to: 1, sent: true}, {from: 0, to: 2, failed: true}, {from: 1, to: 0}} {
		sent := false
		ctx := wire.With(t.Context(), wire.Route{
			Tap: func(peer driver.Peer, request string, _ func() (wire.Reply, error)) (wire.Reply, error) {
				sent = sent || request == "handOff"
				body, err := json.Marshal(listOf(peer.Ordinal, primary, secondary, newer))
				return wire.Reply{Body: body}, err
			},
		})
		call := driver.Call{Verb: driver.HandOff, Via: driver.Peer{Ordinal: test.from}, About: driver.Peer{Ordinal: test.to}}
		if err := (replication{}).Do(ctx, call, nil); sent != test.sent || (err != nil) != test.failed {
			t.Errorf("%+v: sent is %t, and the error %v", test, sent, err)
		}
	}
}

func FuzzGroup(f *testing.F) {
	f.Add(idOf(0), online, "9.6.0")
	f.Add("'); DROP DATABASE a; --", online, "")
	f.Fuzz(func(t *testing.T, id, state, version string) {
		seen, _ := groupOf(listOf(0, mysqlclient.Row{"id": id, "state": state, "version": version}, primary))
		if seen.electable(id) && strings.Trim(id, "0123456789abcdef-") != "" {
			t.Errorf("%q would go into a statement", id)
		}
	})
}
