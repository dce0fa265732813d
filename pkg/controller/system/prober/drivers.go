package prober

import (
	"cmp"
	"context"
	"errors"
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
