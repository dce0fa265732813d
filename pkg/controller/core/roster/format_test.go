package roster_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"quorate.dev/quorate/pkg/controller/core/restarton"
	"quorate.dev/quorate/pkg/controller/core/roster"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
)

func read(text, owner string) (*roster.Roster, error) {
	return roster.Read(&corev1.ConfigMap{Data: map[string]string{roster.Key: text}}, owner)
}

func TestFormat1OpensWhole(t *testing.T) {
	at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	secret := restarton.ConfigRef{Kind: restarton.Secret, Name: "tls"}
	for name, test := range map[string]struct {
		stored string
		want   roster.Roster
	}{
		"a set with every field, and a member in each phase": {
			`{"format":1,"founding":true,"served":true,"stoppedFounders":[7],"successors":2,"firstOrdinal":1,
			"members":[
				{"ordinal":1,"domain":"a","revision":"db-new","marked":true,"replaceAsked":true,"volatile":true,"voted":true,
					"newClaim":true,"downSince":"2026-01-01T00:00:00Z"},
				{"ordinal":2,"phase":"Adding","unplaced":true},{"ordinal":3,"phase":"Joining"},
				{"ordinal":4,"phase":"Removing","replace":true,"moveTo":"b"},
				{"ordinal":10,"phase":"Leaving","stopped":true,"keepClaims":true}],
			"rollout":{"from":"db-old","to":"db-new","restarted":[1,3],"halt":{"ordinal":1,"resume":"r"}},
			"followUps":[{"id":5,"verb":"AfterRemoval","ordinal":4}],
			"config":[{"kind":"Secret","name":"tls","versions":[{"digest":{"key":"k","sum":"s"}}]}],
			"edit":{"of":"abc","at":"2026-01-01T00:00:00Z"},
			"canary":{"revision":"db-new","proven":"db-old","members":[1],"resume":"r","passed":true},
			"vacated":[{"ordinal":5,"domain":"c"}],"unfit":{"domains":["c"],"generation":3},"unevenSince":"2026-01-01T00:00:00Z",
			"hosts":{"1":"node"},"absentVoters":["db-9"],"claimsCounted":true,"spentForgets":{"db-1":"t"}}`,
			roster.Roster{
				Founding: true, Served: true, StoppedFounders: []string{"db-7"}, FirstOrdinal: 1,
				Members: map[string]*roster.Entry{
					"db-1": {
						Domain: "a", Revision: "db-new", Marked: true, ReplaceAsked: true, Volatile: true, Voted: true, NewClaim: true,
						DownSince: at, Restarted: true, Canary: true,
					},
					"db-2":  {Phase: phase.Adding, Unplaced: true},
					"db-3":  {Phase: phase.Joining, Restarted: true},
					"db-4":  {Phase: phase.Removing, Exit: roster.Exit{Replace: true}, MoveTo: "b"},
					"db-10": {Phase: phase.Leaving, Exit: roster.Exit{Stopped: true, KeepClaims: true}},
				},
				Rollout:   roster.Rollout{From: "db-old", To: "db-new", Halt: &roster.Halt{Member: "db-1", Resume: "r"}},
				FollowUps: []roster.FollowUp{{ID: 5, Verb: driver.AfterRemoval, Member: "db-4"}},
				Config: []restarton.ConfigRecord{
					{ConfigRef: secret, Versions: []restarton.ConfigVersion{{Digest: restarton.Digest{Key: "k", Sum: "s"}}}},
				},
				Edit:      roster.Edit{Of: "abc", At: at},
				Canary:    roster.Canary{Revision: "db-new", Proven: "db-old", Resume: "r", Passed: true},
				Vacancies: []roster.Vacancy{{}, {Name: "db-5", Domain: "c"}},
				Rebalance: roster.Rebalance{Unfit: []string{"c"}, Generation: 3, UnevenSince: at},
				Hosts:     map[string]string{"db-1": "node"},
				Voters: roster.Voters{
					Absent:        []string{"db-9"},
					ClaimsCounted: true,
					SpentForgets:  map[string]string{"db-1": "t"},
				},
			},
		},
		"a guard that has given up its first StatefulSet": {
			`{"format":1,"statefulSets":["","rack-b","rack-a"],"restart":"1",
			"members":[{"ordinal":0},{"ordinal":10000002,"pod":"uid","restart":true},{"ordinal":20000000,"phase":"Removing"}],
			"rollout":{"to":"a,b","restarted":[10000002]},"followUps":[{"id":5,"verb":"AfterRestart","ordinal":20000000}],
			"earlierEdits":[{"statefulSet":"rack-a","revision":"a","resume":"r"}]}`,
			roster.Roster{
				StatefulSets: []string{"rack-b", "rack-a"}, Restart: "1",
				Members: map[string]*roster.Entry{
					"rack-b-2": {Pod: "uid", Restart: true, Restarted: true},
					"rack-a-0": {Phase: phase.Removing},
				},
				Rollout:      roster.Rollout{To: "a,b"},
				FollowUps:    []roster.FollowUp{{ID: 5, Verb: driver.AfterRestart, Member: "rack-a-0"}},
				EarlierEdits: []roster.EarlierEdit{{StatefulSet: "rack-a", Revision: "a", Resume: "r"}},
			},
		},
	} {
		migrated, err := read(test.stored, "db")
		if err != nil || !reflect.DeepEqual(*migrated, test.want) {
			t.Fatalf("%s opens with error %v as\n%+v", name, err, migrated)
		}
		text, err := migrated.Encode()
		if err != nil {
			t.Fatal(err)
		}
		if again, err := read(text, "db"); err != nil || !reflect.DeepEqual(again, migrated) {
			t.Errorf("%s is stored as %s, which opens with error %v", name, text, err)
		}
	}
}

func TestRosterThatWouldLoseAFieldIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`{"format":3}`:                                   "format 3",
		`{"format":2,"later":true}`:                      "later",
		`{"format":2,"entries":{"db-0":{"later":true}}}`: "later",
		``:               "no roster.json",
		`{"format":2,`:   "unexpected EOF",
		`{"format":2}{}`: "other text",
	} {
		if _, err := read(text, "db"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q is read with error %v", text, err)
		}
	}
}
