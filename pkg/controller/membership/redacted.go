package membership

import (
	"context"
	"errors"

	"quorate.dev/quorate/pkg/controller/member"
	"quorate.dev/quorate/pkg/controller/membership/driver"
	"quorate.dev/quorate/pkg/controller/membership/internal/wire"
)

// maxMessage leaves room for a request, an expression and the start of a reply.
const maxMessage = 4 * wire.MaxText

// redacted keeps credentials out of all that a driver says, which goes on to
// status, Events and logs.
type redacted struct {
	inner  driver.Driver
	access driver.Access
}

func (r redacted) text(text string) string { return wire.Shorten(r.access.Redact(text), maxMessage) }

func (r redacted) error(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(r.text(err.Error()))
}

func (r redacted) Observe(ctx context.Context, members []member.Peer) member.View {
	view := r.inner.Observe(ctx, members)
	view.Hold, view.Alarm = r.text(view.Hold), r.text(view.Alarm)
	for name, report := range view.Reports {
		report.Message, report.Critical = r.text(report.Message), r.text(report.Critical)
		view.Reports[name] = report
	}
	return view
}

func (r redacted) Join(ctx context.Context, via, joiner member.Peer) error {
	return r.error(r.inner.Join(ctx, via, joiner))
}

func (r redacted) Leave(ctx context.Context, via, leaver member.Peer) error {
	return r.error(r.inner.Leave(ctx, via, leaver))
}

func (r redacted) HandOff(ctx context.Context, leader, successor member.Peer) error {
	return r.error(r.inner.HandOff(ctx, leader, successor))
}

func (r redacted) Step(ctx context.Context, call member.Call, members []member.Peer) error {
	return r.error(driver.Step(ctx, r.inner, call, members))
}
