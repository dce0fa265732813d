// Package recipedriver drives a system by a recipe.
package recipedriver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/phase"
	"quorate.dev/quorate/pkg/controller/system/recipe"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

const (
	maxReply = 16 << 20
	// memberTimeout bounds all the requests that one member gets for its report.
	memberTimeout = 30 * time.Second
)

type recipeDriver struct {
	driver.Config
	recipe *recipe.Recipe
}

// Kind makes the driver.
var Kind = driver.Kind{
	New:     func(c driver.Config) (driver.Driver, error) { return newDriver(c) },
	Timeout: 2 * memberTimeout,
}

func newDriver(c driver.Config) (*recipeDriver, error) {
	compiled, errs := recipe.Of(c.Spec.Recipe, field.NewPath("spec", "membership", "recipe"))
	if len(errs) > 0 {
		return nil, errs.ToAggregate()
	}
	return &recipeDriver{c, compiled}, nil
}

// session sends only to the given peers, whatever a reply says.
func (d *recipeDriver) session(ctx context.Context, peers []driver.Peer) *recipe.Session {
	return &recipe.Session{
		Recipe: d.recipe, Authenticated: d.Access.Token != "" || d.Access.Password != "",
		Resolve: func(address string) string { return driver.NameOf(address, peers) },
		Reserve: wire.Reserve,
		Screen: func(value string) string {
			if slices.ContainsFunc(peers, func(peer driver.Peer) bool { return peer.Name == value }) {
				return value
			}
			return driver.Abridge(ctx, d.Access, value)
		},
		Send: func(ctx context.Context, to driver.Peer, request recipe.Request) (recipe.Reply, error) {
			peer := peers[slices.IndexFunc(peers, func(peer driver.Peer) bool { return peer.Name == to.Name })]
			reply, err := wire.Exchange(ctx, peer, request.Name, func() (wire.Reply, error) {
				return d.send(ctx, peer, request)
			})
			if request.Optional && errors.Is(err, wire.ErrNotRecorded) {
				return recipe.Reply{Status: http.StatusNotFound}, nil
			}
			if len(reply.Body) > maxReply {
				return recipe.Reply{}, fmt.Errorf("the reply is over %d MiB", maxReply>>20)
			}
			return recipe.Reply{Status: cmp.Or(reply.Status, http.StatusOK), Headers: reply.Headers, Body: reply.Body}, err
		},
	}
}

func (d *recipeDriver) send(ctx context.Context, to driver.Peer, r recipe.Request) (reply wire.Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	if r.Command == nil {
		reply, err = wire.HTTP{
			Method: r.Method, Port: d.portOf(r), Path: r.Path,
			Headers: r.Headers, Body: r.Body, TokenHeader: d.recipe.TokenHeader, Limit: maxReply, KeepHeaders: r.KeepHeaders,
		}.Send(ctx, d.Access, to)
	} else {
		reply, err = wire.Run(ctx, maxReply, func(ctx context.Context, stdout, stderr io.Writer) error {
			return d.Exec(ctx, d.Namespace, to.Name, cmp.Or(r.Container, to.Container), r.Command, stdout, stderr)
		})
	}
	if err != nil && !errors.Is(err, wire.ErrCrowded) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s", r.Timeout)
	}
	return reply, err
}

func explain(failure *recipe.Failure) error {
	if failure == nil {
		return nil
	}
	brief := *failure
	brief.Expression = driver.Shorten(brief.Expression, driver.MaxText)
	if failure.Refused && !errors.Is(failure.Cause, driver.ErrRefused) {
		return driver.Refused(&brief)
	}
	return &brief
}

func (d *recipeDriver) Do(ctx context.Context, call driver.Call, members []driver.Peer) error {
	return d.act(ctx, call, members, nil)
}

// Inspect implements [driver.Inspector].
func (d *recipeDriver) Inspect(ctx context.Context, peer driver.Peer) (driver.Position, error) {
	if d.recipe.Position == nil {
		return driver.Position{}, driver.ErrNoPosition
	}
	position, failure := d.session(ctx, []driver.Peer{peer}).Inspect(ctx, peer)
	return position, explain(failure)
}

// Rehearse works out a call's requests in order, each with its port, and sends none.
// It still makes the requests that only observe.
func Rehearse(
	ctx context.Context, c driver.Config, call driver.Call, members []driver.Peer, show func(driver.Peer, recipe.Request),
) error {
	d, err := newDriver(c)
	if err != nil {
		return err
	}
	return d.act(ctx, call, members, func(to driver.Peer, request recipe.Request) {
		request.Port = d.portOf(request)
		show(to, request)
	})
}

func (d *recipeDriver) portOf(r recipe.Request) int32 {
	return cmp.Or(r.Port, d.Spec.Recipe.Port, d.recipe.Port)
}

func (d *recipeDriver) act(
	ctx context.Context, call driver.Call, members []driver.Peer, rehearse func(driver.Peer, recipe.Request),
) error {
	if call.Verb == driver.Join || call.Verb == driver.Leave || call.Verb == driver.HandOff {
		members = []driver.Peer{call.Via, call.About} // These actions know only of the two.
	}
	session := d.session(ctx, append([]driver.Peer{call.Via, call.About}, members...))
	session.Rehearse = rehearse
	return explain(session.Act(ctx, call, members))
}

func (d *recipeDriver) Observe(ctx context.Context, members []driver.Peer) driver.View {
	if !d.recipe.LeavesOnStop {
		// A leaving member that is off the list may have become a system of its own.
		members = slices.DeleteFunc(slices.Clone(members), func(peer driver.Peer) bool { return peer.Phase == phase.Leaving })
	}
	session := d.session(ctx, members)
	reports := map[string]recipe.Report{}
	view := driver.View{Reports: map[string]driver.Report{}, Traits: d.recipe.Traits}
	ask := func(ctx context.Context, peer driver.Peer) (recipe.Report, error) {
		report := session.Ask(ctx, peer)
		return report, explain(report.Failure)
	}
	for _, answer := range driver.AskEach(ctx, members, memberTimeout, ask) {
		r := answer.Value
		reports[answer.Name] = r
		view.Reports[answer.Name] = driver.Report{
			Role:        r.Role,
			Healthy:     r.Healthy(),
			Message:     r.Unhealthy,
			Critical:    r.Critical,
			Unelectable: r.Unelectable,
			Order:       r.Order,
		}
		if answer.Err != nil {
			view.Reports[answer.Name] = driver.Silent(answer.Err)
		}
	}
	cluster := session.Survey(ctx, members, reports)
	view.Hold = cluster.Hold
	view.Alarm = cluster.Alarm
	view.Spare = cluster.Spare
	for name, found := range cluster.Findings {
		report := view.Reports[name]
		report.Healthy = found.Unhealthy == ""
		report.Message = found.Unhealthy
		report.Critical = cmp.Or(report.Critical, found.Critical)
		view.Reports[name] = report
	}
	if cluster.Failure != nil && cluster.Failure.Refused {
		view.Refusal = cluster.From + ": " + explain(cluster.Failure).Error()
	} else if cluster.Failure != nil {
		// Without its word, a hold or a cap on the budget could be missed.
		view.Reports[cluster.From] = driver.Silent(explain(cluster.Failure))
		view.Hold = "nothing can be made of what " + cluster.From + " says of the system"
	}
	for _, entry := range cluster.List {
		leaving := slices.ContainsFunc(members, func(peer driver.Peer) bool {
			return peer.Name == entry.Name && peer.Phase.Outbound()
		})
		if !leaving || !d.recipe.LeavesOnStop {
			list(&view, entry, reports[entry.Name])
		}
	}
	return view
}

// list adds an entry to the view, and corrects its member's report by it.
func list(view *driver.View, entry recipe.Entry, own recipe.Report) {
	// A member that answers, if only with something that does not fit, is not down on this word alone.
	misfit := own.Failure != nil && (own.Failure.Status != 0 || own.Refused())
	down := entry.Down && !own.Healthy() && !misfit
	view.List = append(view.List, driver.ListEntry{Name: entry.Name, Voter: entry.Voter, Observer: entry.Observer, Down: down})
	why := entry.Behind
	if entry.Down && why == "" {
		why = "the system counts it as down"
	}
	if own.Refused() && why != "" {
		view.Reports[entry.Name] = driver.Report{Message: why} // This much is known without it.
	}
	if !own.Healthy() {
		return
	}
	report := view.Reports[entry.Name]
	if own.Role == v1alpha1.RoleFollower && !entry.Voter && !entry.Observer {
		report.Role = v1alpha1.RoleLearner
	}
	if why != "" {
		report.Message = why
		report.Healthy = false
	}
	view.Reports[entry.Name] = report
}
