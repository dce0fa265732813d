package prober

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"sync/atomic"
	"time"

	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/cassandra/cassandradriver"
	"quorate.dev/quorate/pkg/controller/system/clickhouse/keeperdriver"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/etcd/etcddriver"
	"quorate.dev/quorate/pkg/controller/system/galera/galeradriver"
	"quorate.dev/quorate/pkg/controller/system/hooks"
	"quorate.dev/quorate/pkg/controller/system/kafka/kafkadriver"
	"quorate.dev/quorate/pkg/controller/system/mongodb/mongodbdriver"
	"quorate.dev/quorate/pkg/controller/system/mysql/mysqldriver"
	"quorate.dev/quorate/pkg/controller/system/recipe/recipedriver"
	"quorate.dev/quorate/pkg/controller/system/valkey/valkeydriver"
	"quorate.dev/quorate/pkg/controller/system/wire"
	"quorate.dev/quorate/pkg/controller/system/zookeeper/zookeeperdriver"
)

// kinds has every driver, by its field in a MembershipSpec.
var kinds = map[string]driver.Kind{
	"cassandra":        cassandradriver.Kind,
	"clickhouseKeeper": keeperdriver.Kind,
	"etcd":             etcddriver.Kind,
	"galera":           galeradriver.Kind,
	"hooks":            hooks.Kind,
	"kafka":            kafkadriver.Kind,
	"mongodb":          mongodbdriver.Kind,
	"mysqlGroup":       mysqldriver.Kind,
	"recipe":           recipedriver.Kind,
	"valkey":           valkeydriver.Kind,
	"valkeyCluster":    valkeydriver.ClusterKind,
	"zookeeper":        zookeeperdriver.Kind,
}

// New makes the driver that a spec names. Nothing that it says has a credential in it.
func New(c driver.Config) (driver.Driver, error) {
	made, err := confine(c, nil)
	if err != nil {
		return nil, err
	}
	return made, nil
}

func confine(c driver.Config, dial wire.Dialer) (*confined, error) {
	kind, known := kinds[c.Spec.Driver().Name]
	if !known {
		return nil, errors.New("the set has no driver; give it a profile that has one, or spec.membership")
	}
	made, err := kind.New(c)
	if err != nil {
		return nil, err
	}
	return &confined{inner: made, access: c.Access, dial: dial}, nil
}

// Timeout bounds a call or an observation, which may take several exchanges.
func Timeout(spec *v1alpha1.MembershipSpec) time.Duration {
	if spec.Hooks != nil {
		return 3 * time.Duration(spec.Hooks.TimeoutSeconds) * time.Second
	}
	return cmp.Or(kinds[spec.Driver().Name].Timeout, 3*driver.Timeout)
}

// Drivers makes the driver for a set. The digest changes when its Secrets do.
type Drivers func(ctx context.Context, namespace string, spec *v1alpha1.MembershipSpec) (d driver.Driver, digest string, err error)

// Builtin makes the drivers that a spec can name.
func Builtin(secrets typedcorev1.SecretsGetter, exec driver.ExecFunc, forward ForwardFunc) Drivers {
	return func(ctx context.Context, namespace string, spec *v1alpha1.MembershipSpec) (driver.Driver, string, error) {
		access, digest, err := ReadAccess(ctx, secrets.Secrets(namespace), spec)
		if err != nil {
			return nil, "", err
		}
		var dial wire.Dialer
		if cmp.Or(spec.Route, spec.Driver().Route) == v1alpha1.RoutePortForward {
			dial = forward.In(namespace)
		}
		made, err := confine(driver.Config{Spec: spec, Access: access, Namespace: namespace, Exec: exec}, dial)
		if err != nil {
			return nil, digest, err
		}
		return made, digest, nil
	}
}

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
