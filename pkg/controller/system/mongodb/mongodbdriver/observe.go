package mongodbdriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

const (
	// mostLag is how far a healthy secondary may be behind. A primary at rest
	// writes every ten seconds, and hears of each secondary every two.
	mostLag    = 15 * time.Second
	mostVoters = 7

	statePrimary, stateSecondary, stateArbiter, stateRollback = 1, 2, 7, 9
)

// states names those in which a member does not serve.
var states = map[int]string{
	0:             "STARTUP",
	3:             "RECOVERING",
	5:             "STARTUP2",
	8:             "DOWN",
	stateRollback: "ROLLBACK",
	10:            "REMOVED",
}

type hello struct {
	SetName   string `bson:"setName"`
	Primary   bool   `bson:"isWritablePrimary"`
	Secondary bool   `bson:"secondary"`
	Arbiter   bool   `bson:"arbiterOnly"`
	// Follows is the address of the primary that the member knows of.
	Follows string `bson:"primary"`
	// Me is the member's own host in the configuration.
	Me string `bson:"me"`
}

func (s *session) hello() (hello, error) { return read[hello](s, bson.D{{Key: "hello", Value: 1}}) }

// status and config are the primary's.
type status struct {
	WriteMajority int        `bson:"writeMajorityCount"`
	Members       []progress `bson:"members"`
}

type progress struct {
	ID      int       `bson:"_id"`
	Health  float64   `bson:"health"`
	State   int       `bson:"state"`
	Applied time.Time `bson:"optimeDate"`
}

type config struct {
	Committed bool `bson:"commitmentStatus"`
	Config    struct {
		Version int          `bson:"version"`
		Members []configured `bson:"members"`
	} `bson:"config"`
}

type configured struct {
	ID       int     `bson:"_id"`
	Host     string  `bson:"host"`
	Votes    int     `bson:"votes"`
	Priority float64 `bson:"priority"`
	Arbiter  bool    `bson:"arbiterOnly"`
	Delay    int     `bson:"secondaryDelaySecs"`
	// EarlierDelay is the same setting before MongoDB 5.0.
	EarlierDelay int `bson:"slaveDelay"`
}

func (m configured) delay() time.Duration {
	return time.Duration(max(m.Delay, m.EarlierDelay)) * time.Second
}

// summary is the primary's word on the whole replica set.
type summary struct {
	status
	config
}

func (s *session) summary() (r summary, err error) {
	if r.status, err = read[status](s, bson.D{{Key: "replSetGetStatus", Value: 1}}); err != nil {
		return r, err
	}
	r.config, err = read[config](s, bson.D{{Key: "replSetGetConfig", Value: 1}, {Key: "commitmentStatus", Value: true}})
	if err == nil && (len(r.Config.Members) == 0 || r.inState(statePrimary).State != statePrimary) {
		err = errors.New("its replSetGetStatus and replSetGetConfig show no primary")
	}
	return r, err
}

func (r summary) find(is func(progress) bool) progress {
	if i := slices.IndexFunc(r.Members, is); i >= 0 {
		return r.Members[i]
	}
	return progress{Health: 1, State: -1}
}

func (r summary) inState(state int) progress {
	return r.find(func(p progress) bool { return p.State == state })
}

func (r summary) voters() []configured {
	return slices.DeleteFunc(slices.Clone(r.Config.Members), func(m configured) bool { return m.Votes == 0 })
}

// behind says why the primary does not count a member as caught up, or returns "".
func (r summary) behind(m configured) string {
	own := r.find(func(p progress) bool { return p.ID == m.ID })
	lag := r.inState(statePrimary).Applied.Sub(own.Applied) - m.delay()
	switch {
	case own.Health == 0:
		return "the primary is out of touch with it"
	case own.State == statePrimary || own.State == stateArbiter:
		return ""
	case own.State != stateSecondary:
		return "the primary sees it in the state " + cmp.Or(states[own.State], "UNKNOWN")
	case lag > mostLag:
		return fmt.Sprintf("it is %s behind the primary", lag.Round(time.Second))
	}
	return ""
}

func (r replicaSet) Observe(ctx context.Context, members []driver.Peer) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}}
	var primaries []driver.Peer
	answers := driver.AskEach(ctx, members, driver.Timeout, r.ask)
	for _, answer := range answers {
		view.Reports[answer.Name] = report(answer)
		if answer.Value.Primary {
			primaries = append(primaries, answer.Peer)
		}
	}
	switch {
	case len(primaries) > 1:
		view.Hold = primaries[0].Name + " and " + primaries[1].Name + " each claim to be the primary"
	case len(primaries) == 1:
		r.survey(ctx, &view, primaries[0], members, answers)
	case driver.FirstRefused(view.Reports) == "": // Otherwise that member may be the primary.
		view.Hold = "no member is the primary"
	}
	return view
}

// survey adds the primary's word on the whole replica set to a view.
func (r replicaSet) survey(
	ctx context.Context, view *driver.View, primary driver.Peer, members []driver.Peer, answers []*answer,
) {
	ctx, cancel := context.WithTimeout(ctx, driver.Timeout)
	defer cancel()
	s := r.open(ctx, primary, true)
	defer s.close()
	said, err := s.summary()
	switch {
	case driver.IsRefusal(err):
		view.Refusal = primary.Name + ": " + err.Error()
	case err != nil:
		view.Reports[primary.Name] = driver.Silent(err)
		view.Hold = "the primary gives no list of members"
	default:
		named := namesOf(members, answers)
		named.eliminate(said, answers)
		said.describe(view, named)
	}
}

func (r replicaSet) ask(ctx context.Context, peer driver.Peer) (hello, error) {
	s := r.open(ctx, peer, false)
	defer s.close()
	return s.hello()
}

func report(answer *answer) driver.Report {
	said := answer.Value
	switch {
	case answer.Err != nil:
		return driver.Silent(answer.Err)
	case said.SetName == "":
		return driver.Report{Message: "it is in no replica set; a new one needs rs.initiate"}
	case said.Primary:
		return driver.Report{Role: v1alpha1.RoleLeader, Healthy: true}
	case !said.Secondary && !said.Arbiter:
		return driver.Report{Message: "it is starting, syncing or recovering"}
	case said.Follows == "":
		return driver.Report{Message: "it knows of no primary"}
	}
	return driver.Report{Role: v1alpha1.RoleFollower, Healthy: true}
}

// spare leaves a majority that acknowledges writes, and a member that may be the primary.
func (r summary) spare() int {
	// An arbiter votes and acknowledges no write, and a delayed member does so only after its delay.
	acknowledging := slices.DeleteFunc(r.voters(), func(m configured) bool { return m.Arbiter || m.delay() > 0 })
	electable := slices.DeleteFunc(slices.Clone(acknowledging), func(m configured) bool { return m.Priority == 0 })
	return min(len(acknowledging)-r.WriteMajority, len(electable)-1)
}

func (r summary) describe(view *driver.View, named names) {
	for _, m := range r.Config.Members {
		listed := driver.ListEntry{Name: named.name(m.Host), Voter: m.Votes > 0}
		joining := slices.ContainsFunc(named.members, func(peer driver.Peer) bool {
			return peer.Name == listed.Name && peer.Phase.Inbound()
		})
		report, asked := view.Reports[listed.Name]
		listed.Down = !report.Healthy && r.find(func(p progress) bool { return p.ID == m.ID }).Health == 0
		listed.Observer = !listed.Voter && (!joining || len(r.voters()) >= mostVoters)
		view.List = append(view.List, listed)
		if asked && report.Healthy {
			report.Message = r.behind(m)
			report.Unelectable = m.Priority == 0
			report.Healthy = report.Message == ""
			view.Reports[listed.Name] = report
		} else if why := r.behind(m); report.Refused && why != "" {
			view.Reports[listed.Name] = driver.Report{Message: why} // This much is known without it.
		}
	}
	slices.SortFunc(view.List, func(a, b driver.ListEntry) int { return cmp.Compare(a.Name, b.Name) })
	view.Spare = new(r.spare())
	if r.inState(stateRollback).State == stateRollback {
		view.Hold = "a member is rolling back"
	} else if !r.Committed {
		view.Hold = "the replica set's configuration has yet to be committed"
	}
}
