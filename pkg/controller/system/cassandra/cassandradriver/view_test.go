package cassandradriver

import (
	"errors"
	"fmt"
	"maps"
	"testing"

	"quorate.dev/quorate/pkg/controller/system/cassandra/jmx"
	"quorate.dev/quorate/pkg/controller/system/driver/drivertest"
)

type changes = map[string]jmx.Value

func text(value string) jmx.Value { return jmx.Value{Text: value} }

func addresses(ordinals ...int) (list jmx.Value) {
	for _, ordinal := range ordinals {
		list.Items = append(list.Items, fmt.Sprintf("10.0.0.%d:7000", ordinal))
	}
	return list
}

func ring(ordinals ...int) (pairs jmx.Value) {
	for i, address := range addresses(ordinals...).Items {
		pairs.Items = append(pairs.Items, address, fmt.Sprint("id-", ordinals[i]))
	}
	return pairs
}

func TestViews(t *testing.T) {
	var silent changes
	well := changes{}
	lacksTwo := changes{liveNodes: addresses(0, 1)}
	abroad := changes{hostIDs: ring(0, 1, 2, 9), liveNodes: addresses(0, 1, 2, 9)}
	shrunk := changes{hostIDs: ring(0, 1)}
	for name, test := range map[string]struct {
		members []changes
		want    string
	}{
		"at rest":            {[]changes{well, well, well}, "3 voters"},
		"another datacenter": {[]changes{abroad, abroad, abroad}, "3 voters"},
		"a node down there": {[]changes{abroad, {hostIDs: ring(0, 1, 2, 9)}, abroad},
			"hold: db-1 sees 10.0.0.9 as down; 3 voters"},
		"one node's doubt": {[]changes{well, lacksTwo, well}, "hold: db-1 sees db-2 as down; 3 voters"},
		"one has stopped": {[]changes{lacksTwo, lacksTwo, silent},
			"db-2: no answer; db-2 is down; hold: db-0 sees db-2 as down; 3 voters"},
		"one is only silent": {[]changes{well, well, silent}, "db-2: no answer; 3 voters"},
		"one is cut off": {
			[]changes{lacksTwo, lacksTwo, {liveNodes: addresses(2)}},
			"db-2: it is out of touch with most nodes; db-2 is down; hold: db-0 sees db-2 as down; 3 voters",
		},
		"one is drained": {[]changes{well, well, {operationMode: text("DRAINED")}},
			"db-2: its mode is DRAINED; 3 voters"},
		"one has no gossip": {[]changes{well, well, {gossips: text("false")}}, "db-2: its gossip is off; 3 voters"},
		"one takes no clients": {[]changes{well, well, {servesClients: text("false")}},
			"db-2: it takes no clients; 3 voters"},
		"a node joins": {[]changes{{joiningNodes: addresses(3)}, well, well},
			"hold: a node is joining, leaving or moving; 3 voters"},
		"one has left": {[]changes{shrunk, shrunk, {operationMode: text("DECOMMISSIONED")}},
			"db-2: its mode is DECOMMISSIONED; 2 voters"},
		"and has stopped": {[]changes{shrunk, shrunk, silent}, "db-2: no answer; 2 voters"},
		"one found no seed": {[]changes{shrunk, shrunk, {hostIDs: ring(2)}},
			"hold: db-0 does not have db-2 in its ring; 2 voters"},
		"two schemas": {
			[]changes{well, well, {schemaVersion: text("b"), releaseVersion: text("4.1.10")}},
			"hold: db-0 and db-2 have different versions of the schema; 3 voters",
		},
		"an upgrade": {[]changes{well, well, {schemaVersion: text("b"), releaseVersion: text("5.0.9")}}, "3 voters"},
	} {
		var answers []answer
		for i, own := range test.members {
			values := changes{
				operationMode:  text("NORMAL"),
				localHostID:    text(fmt.Sprint("id-", i)),
				releaseVersion: text("4.1.9"),
				schemaVersion:  text("a"),
				servesClients:  text("true"),
				gossips:        text("true"),
				hostIDs:        ring(0, 1, 2),
				liveNodes:      addresses(0, 1, 2),
			}
			maps.Copy(values, own)
			said, err := nodeOf(values)
			if own == nil {
				said = node{}
				err = errors.New("no answer")
			}
			answers = append(answers, answer{Value: said, Err: err})
		}
		if got := drivertest.Summary(viewOf, answers); got != test.want {
			t.Errorf("%s:\n got: %s\nwant: %s", name, got, test.want)
		}
	}
}
