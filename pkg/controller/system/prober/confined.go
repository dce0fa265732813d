package prober

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"

	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/wire"
)

// maxMessage leaves room for a request, an expression and a cause.
const maxMessage = 4 * driver.MaxText

// memory is for all the drivers of this process, since it is the process that has a limit.
var memory = wire.NewMemory()

// confined gives each of a driver's observations and calls its route, and a share of the memory for
// replies. It keeps credentials out of all that the driver says, which goes on to status, Events and logs.
type confined struct {
	inner  driver.Driver
	access driver.Access
	// dial is nil unless membership.route asks for one.
	dial wire.Dialer
	// missed is the size for which the last observation or call found no free place, or zero.
	missed atomic.Int64
}

func (c *confined) within(ctx context.Context, do func(context.Context)) error {
	if c.dial != nil {
		ctx = wire.With(ctx, wire.Route{Dial: c.dial})
	}
	ctx, share := memory.Open(ctx)
	defer share.Close()
	// A request may time out before its turn comes. The set then waits for its place before it sends any.
	err := share.Expect(ctx, int(c.missed.Load()))
	if err == nil {
		do(ctx)
	}
	c.missed.Store(int64(share.Missed()))
	return err
}

func (c *confined) text(ctx context.Context, text string) string {
	return driver.Shorten(driver.Redact(ctx, c.access, text), maxMessage)
}

func (c *confined) Observe(ctx context.Context, members []driver.Peer) (view driver.View) {
	if err := c.within(ctx, func(ctx context.Context) { view = c.inner.Observe(ctx, members) }); err != nil {
		view = allSilent(members, err)
	}
	view = withRefusal(view)
	view.Hold = c.text(ctx, view.Hold)
	view.Alarm = c.text(ctx, view.Alarm)
	view.Refusal = c.text(ctx, view.Refusal)
	for name, report := range view.Reports {
		report.Message = c.text(ctx, report.Message)
		report.Critical = c.text(ctx, report.Critical)
		view.Reports[name] = report
	}
	for i, listed := range view.List {
		isMember := slices.ContainsFunc(members, func(peer driver.Peer) bool { return peer.Name == listed.Name })
		if !isMember && !c.mayShow(ctx, listed.Name) {
			view.List[i].Name = fmt.Sprintf("entry %d of the list", i+1)
		}
	}
	return view
}

// podName is a name that ends in an ordinal.
var podName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]{0,240}-\d{1,10}$`)

// mayShow judges a name in a system's list, which may be an address with a password in it.
func (c *confined) mayShow(ctx context.Context, name string) bool {
	return podName.MatchString(name) || driver.Abridge(ctx, c.access, name) == name
}

func (c *confined) Do(ctx context.Context, call driver.Call, members []driver.Peer) error {
	var failure error
	crowded := c.within(ctx, func(ctx context.Context) { failure = c.inner.Do(ctx, call, members) })
	if err := cmp.Or(crowded, failure); err != nil {
		return errors.New(c.text(ctx, err.Error()))
	}
	return nil
}

// withRefusal completes what a view says of refusals, in the same way for every driver.
func withRefusal(view driver.View) driver.View {
	onlyReports := view.List == nil && view.Hold == "" && view.Alarm == "" && view.Spare == nil
	if name := driver.FirstRefused(view.Reports); name != "" && onlyReports && view.Refusal == "" {
		view.Refusal = name + ": " + view.Reports[name].Message
	}
	if view.Refusal != "" {
		// A hand-off takes more rights than a look, so it would be refused too.
		view.NoHandOff = true
	}
	return view
}

func allSilent(members []driver.Peer, err error) driver.View {
	view := driver.View{Reports: map[string]driver.Report{}}
	for _, peer := range members {
		if peer.IP != "" {
			view.Reports[peer.Name] = driver.Silent(err)
		}
	}
	return view
}
