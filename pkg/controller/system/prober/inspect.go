package prober

import (
	"context"
	"errors"

	"quorate.dev/quorate/pkg/controller/system/driver"
)

// Inspect asks each running member for its position.
// An answer has [driver.ErrNoPosition] if the driver cannot tell one.
func Inspect(ctx context.Context, c driver.Config, members []driver.Peer) ([]*driver.Answer[driver.Position], error) {
	d, err := confine(c, nil)
	if err != nil {
		return nil, err
	}
	inspector, can := d.inner.(driver.Inspector)
	ask := func(ctx context.Context, peer driver.Peer) (driver.Position, error) {
		if !can {
			return driver.Position{}, driver.ErrNoPosition
		}
		position, err := inspector.Inspect(ctx, peer)
		if err != nil && !errors.Is(err, driver.ErrNoPosition) {
			err = errors.New(d.text(ctx, err.Error()))
		}
		position.Cluster = driver.Abridge(ctx, c.Access, position.Cluster)
		return position, err
	}
	return driver.AskEach(ctx, members, Timeout(c.Spec), ask), nil
}

// ForcerOf is nil unless the driver that a spec names can force a survivor.
func ForcerOf(c driver.Config) driver.Forcer {
	d, err := confine(c, nil)
	if err != nil {
		return nil
	}
	forcer, _ := d.inner.(driver.Forcer)
	return forcer
}
