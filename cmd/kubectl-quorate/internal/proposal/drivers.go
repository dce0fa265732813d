package proposal

import (
	"crypto/x509"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"quorate.dev/quorate/cmd/kubectl-quorate/internal/systems"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/core/spec/validation"
	"quorate.dev/quorate/pkg/controller/system"
	"quorate.dev/quorate/pkg/controller/system/profiles"
)

// contact is the StatefulSet that shows how the driver gets in: the principal one, unless only another can.
func contact(workloads []systems.Workload, profile string) systems.Workload {
	candidates := append([]systems.Workload{principal(workloads)}, workloads...)
	i := slices.IndexFunc(candidates, func(w systems.Workload) bool { return !w.Connection(profile).Indirect })
	return candidates[max(i, 0)]
}

// connect takes the way in from one StatefulSet, and checks it against the others.
func (p *Proposal) connect(clusterDomain string) {
	c := contact(p.Workloads, p.Profile).Connection(p.Profile)
	if !c.Driver.HasDriver() {
		return
	}
	if notAlone := profiles.Of(p.Profile).NotAlone; notAlone != "" && p.Size() == 1 {
		c.Lacks = append(c.Lacks, "other members: "+notAlone)
	}
	served := map[string]*x509.Certificate{}
	for _, w := range p.Workloads {
		if w.Set.Spec.ServiceName == "" {
			c.Lacks = append(c.Lacks, "the members' DNS names, since StatefulSet "+w.Set.Name+" has no serviceName")
		}
		own := w.Connection(p.Profile)
		if !own.Indirect && !SameDriver(own.Membership(v1alpha1.Access{}), c.Membership(v1alpha1.Access{})) {
			c.Lacks = append(c.Lacks, "one port for all members, since StatefulSet "+w.Set.Name+" listens on another")
		}
		// A CA's own certificate names no server.
		if chain := w.Certificates(own.Certificate); len(chain) > 0 && len(chain[0].DNSNames)+len(chain[0].IPAddresses) > 0 {
			for _, host := range hostsOf(w, clusterDomain) {
				served[host] = chain[0]
			}
		}
	}
	if tls := c.Access.TLS; tls != nil && !allNamed(served, tls.ServerName) {
		tls.ServerName = system.ServerName(served)
	}
	p.Connection = c
	if errs := validation.ValidateGuard(p.Guard("guard", new(c.Membership(c.Access)))); len(errs) > 0 {
		p.Connection.Access = v1alpha1.Access{}
		p.Connection.Lacks = append(p.Connection.Lacks, "a valid "+errs[0].Field)
	}
}

func hostsOf(w systems.Workload, clusterDomain string) (hosts []string) {
	first := int(ptr.Deref(w.Set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	for i := range w.Size() {
		hosts = append(hosts,
			fmt.Sprintf("%s-%d.%s.%s.svc.%s", w.Set.Name, first+i, w.Set.Spec.ServiceName, w.Set.Namespace, clusterDomain))
	}
	return hosts
}

func allNamed(served map[string]*x509.Certificate, name string) bool {
	for _, certificate := range served {
		if name == "" || certificate.VerifyHostname(name) != nil {
			return false
		}
	}
	return true
}

// SameDriver reports whether two memberships are the same in every field.
func SameDriver(a, b v1alpha1.MembershipSpec) bool { return equality.Semantic.DeepEqual(a, b) }

// Found is the driver as the templates show it, even if it lacks something. It is nil if the profile has none.
func (p *Proposal) Found() *v1alpha1.MembershipSpec {
	if !p.Connection.Driver.HasDriver() {
		return nil
	}
	return new(p.Connection.Membership(p.Connection.Access))
}

// Foreseen is the driver to use where nothing can be probed. That is never one which has
// not been run, since it would block drains if the members' replies did not fit it.
func (p *Proposal) Foreseen() *v1alpha1.MembershipSpec {
	if p.Connection.NotRun {
		return nil
	}
	return p.Complete()
}

// Follow puts a recipe in place of the profile's driver. It keeps the port and the Secrets
// of a guard's present driver, which may be nil, or else those that were found for a recipe.
func (p *Proposal) Follow(recipe *v1alpha1.RecipeDriver, present *v1alpha1.MembershipSpec) {
	c := &p.Connection
	chosen := recipe.DeepCopy()
	if found := c.Driver.Recipe; found != nil {
		chosen.Port = found.Port
	} else {
		*c = system.Connection{} // What was found is for another protocol.
	}
	if present != nil && present.Recipe != nil {
		chosen.Port = present.Recipe.Port
		if access := present.Access(); access != (v1alpha1.Access{}) {
			c.Access = access
			c.Lacks = nil
		}
	}
	c.Driver = v1alpha1.MembershipSpec{Recipe: chosen}
	c.NotRun = false
}

// Complete is the driver as the templates show it. It is nil if there is none, or if it lacks something.
func (p *Proposal) Complete() *v1alpha1.MembershipSpec {
	if len(p.Connection.Lacks) > 0 {
		return nil
	}
	return p.Found()
}

// mostLogins keeps a probe from looking like somebody who guesses passwords.
const mostLogins = 4

// Drivers lists the drivers for a probe to try, with the likeliest first. There are several because a template
// does not show everything: a Job may have turned authentication on, or a password may be unused.
// They differ only in their logins and CAs, all of which the pods themselves are given.
func (p *Proposal) Drivers() (drivers []v1alpha1.MembershipSpec) {
	c := p.Connection
	if !c.Driver.HasDriver() {
		return nil
	}
	w := contact(p.Workloads, p.Profile)
	logins := []*v1alpha1.Credentials{c.Access.Credentials}
	others := w.OtherLogins(c.Username)
	for _, initializer := range w.Initializers() {
		others = append(others, initializer.OtherLogins(c.Username)...)
	}
	for _, login := range others {
		known := func(other *v1alpha1.Credentials) bool { return equality.Semantic.DeepEqual(other, &login) }
		if len(logins) < mostLogins && !slices.ContainsFunc(logins, known) {
			logins = append(logins, &login)
		}
	}
	if c.Access.Credentials != nil {
		logins = append(logins, nil)
	}
	// A CA that the pods mount may be for this port, though nothing says so. That is tried only with no TLS in sight.
	transports := []*v1alpha1.TLS{c.Access.TLS}
	var other system.Connection
	if c.Access.TLS == nil && other.OfferTLS(w.Evidence, system.TLSFiles{}) == "" {
		transports = append(transports, other.Access.TLS)
	}
	for _, login := range logins {
		for _, tls := range transports {
			driver := c.Membership(v1alpha1.Access{TLS: tls, Credentials: login})
			if len(validation.ValidateGuard(p.Guard("guard", &driver))) == 0 {
				drivers = append(drivers, driver)
			}
		}
	}
	return drivers
}

// Unmet is what the members insist on, and a guard's driver is not given.
type Unmet struct{ TLS, Login bool }

// UnmetBy compares a guard's driver with what its StatefulSets show.
func UnmetBy(guard *v1alpha1.QuorumGuard, workloads []systems.Workload) Unmet {
	membership := profiles.Of(guard.Spec.Profile).Membership(guard.Spec.Membership)
	profile := systems.DriverProfile(&membership)
	c := contact(workloads, profile).Connection(profile)
	access := membership.Access()
	return Unmet{TLS: c.NeedsTLS && access.TLS == nil, Login: c.NeedsLogin && !access.HasCredentials()}
}

// String is a sentence on what follows, without its full stop. It is "" if nothing is unmet.
func (u Unmet) String() string {
	switch {
	case u.TLS:
		return "the members take only TLS, and the guard's driver has no tls, so it reaches none of them and drains are blocked"
	case u.Login:
		return "the members ask for a login, and the guard's driver has no credentials, so it is refused and the guard goes by readiness"
	}
	return ""
}
