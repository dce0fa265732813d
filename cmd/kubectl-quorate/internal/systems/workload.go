package systems

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// Workload is a StatefulSet, with what it runs.
type Workload struct {
	*system.Evidence
	// Identity is zero if the system is not known.
	Identity system.Identity
}

// Examine recognises a StatefulSet. The sources may be nil. The evidence is the server's, or else the main container's.
func Examine(set *appsv1.StatefulSet, sources system.Sources) Workload {
	servers := serversOf(set, sources)
	id, _ := recognise(servers)
	for _, e := range servers {
		if e.Container.Name == id.Container {
			return Workload{e, id}
		}
	}
	e := evidenceOf(set, mainContainer(set), sources)
	e.Servers = servers
	return Workload{Evidence: e}
}

// Under is the workload as the system of a profile that the user has named, whatever its image suggests.
func (w Workload) Under(profile string) Workload {
	for _, family := range profiles.Catalogue {
		if family.Profile != profile || profile == "" {
			continue
		}
		if id, isServer := (product{family.Products[0], family}).refined(w.Evidence); isServer && id.Profile == profile {
			return Workload{w.Evidence, id}
		}
	}
	if id, known := OfProfile(profile); known {
		w.Identity = id
	}
	return w
}

// Size is how many members the StatefulSet asks for.
func (w Workload) Size() int { return int(ptr.Deref(w.Set.Spec.Replicas, 1)) }

// Connection is how the driver of a profile would get in. It has no driver if the profile has none.
func (w Workload) Connection(profile string) system.Connection {
	for _, family := range profiles.Catalogue {
		if family.Profile == profile && family.Connect != nil {
			return family.Connect(w.Evidence)
		}
	}
	return system.Connection{}
}

// ServesTLS goes by the server's probes, and by the signs that its system has of its own.
func (w Workload) ServesTLS() bool {
	return probedOverHTTPS(w.Container) || w.Connection(w.Identity.Profile).NeedsTLS
}

// DriverProfile is the profile whose system a membership's driver is for,
// or "" for hooks and for a recipe of the user's own.
func DriverProfile(m *v1alpha1.MembershipSpec) string {
	switch {
	case m.Recipe != nil:
		return m.Recipe.Name
	case m.ClickHouseKeeper != nil:
		return "clickhouse-keeper"
	case m.Hooks != nil:
		return ""
	}
	for _, name := range profiles.Names() {
		if own := profiles.Of(name).Driver; own.HasDriver() && own.Driver().Name == m.Driver().Name {
			return name
		}
	}
	return m.Driver().Name
}
