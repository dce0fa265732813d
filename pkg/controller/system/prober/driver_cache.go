package prober

import (
	"context"
	"time"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
)

// rereadAfter limits how often a set that goes on failing has its Secrets read.
const rereadAfter = 2 * time.Second

// driverCache keeps a set's driver. Secrets are not watched, and a set at rest costs
// no API call, so they are read again only when something fails.
type driverCache struct {
	spec   *v1alpha1.MembershipSpec
	made   driver.Driver
	digest string
	err    error
	readAt time.Time
}

// due reports whether the Secrets have not been read lately.
func (c *driverCache) due() bool { return time.Since(c.readAt) >= rereadAfter }

// renew reads the Secrets again, and reports whether they have changed.
func (w *worker) renew(ctx context.Context, target Target) bool {
	c, old := &w.cached, w.cached
	w.read(ctx, target)
	if old.err == nil && (c.err != nil || c.digest == old.digest) {
		// What was read before may still do, although a Secret has gone.
		c.made = old.made
		c.digest = old.digest
		c.err = nil
	}
	return c.digest != old.digest
}

func (w *worker) read(ctx context.Context, target Target) {
	ctx, cancel := context.WithTimeout(ctx, Timeout(&target.Spec))
	defer cancel()
	w.cached.spec = &target.Spec
	w.cached.readAt = time.Now()
	defer driver.Recover(ctx, &w.cached.err)
	w.cached.made, w.cached.digest, w.cached.err = w.drivers(ctx, w.key.Namespace, w.cached.spec)
}
