package system

import (
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
)

// Connection is what a pod template shows of how a driver gets in.
type Connection struct {
	// Driver has the ports, and Access the rest.
	Driver v1alpha1.MembershipSpec
	Access v1alpha1.Access
	// Indirect is set if the driver should ask the system's other StatefulSets about these members, where there are any.
	Indirect bool
	// NeedsTLS and NeedsLogin say what the members insist on, whether or not the means were found.
	NeedsTLS, NeedsLogin bool
	// NotRun is set for a driver that has never met a real server. Only a probe in which all is well turns it on unasked.
	NotRun bool
	// Username is the user that the driver logs in as, or would if it had a password. It may be nil.
	Username *v1alpha1.CredentialSource
	// Certificate is the one that the members present, if a Secret has it.
	Certificate *v1alpha1.SecretKeyRef
	// Lacks has what the driver cannot work without, each as the object of a sentence.
	Lacks []string
	// Advice is whole sentences on what would make a guard better, or "". LoginAdvice is for a driver with no credentials.
	Advice, LoginAdvice string
}

// Membership is the driver with the given access, and with no port that is its default.
func (c Connection) Membership(access v1alpha1.Access) v1alpha1.MembershipSpec {
	m := c.Driver.DeepCopy()
	access = *access.DeepCopy()
	switch {
	case m.Etcd != nil:
		m.Etcd.Access = access
	case m.ZooKeeper != nil:
		m.ZooKeeper.Access = access
	case m.Valkey != nil:
		m.Valkey.Access = access
	case m.ValkeyCluster != nil:
		m.ValkeyCluster.Access = access
	case m.Cassandra != nil:
		m.Cassandra.Access = access
	case m.Galera != nil:
		m.Galera.Access = access
	case m.MySQLGroup != nil:
		m.MySQLGroup.Access = access
	case m.MongoDB != nil:
		m.MongoDB.Access = access
	case m.Kafka != nil:
		m.Kafka.Access = access
	case m.ClickHouseKeeper != nil:
		m.ClickHouseKeeper.Access = access
	case m.Recipe != nil:
		m.Recipe.Access = access
	}
	for _, port := range m.Driver().Ports {
		if *port.Value == port.Default {
			*port.Value = 0
		}
	}
	return *m
}

// RecipeOn is the profile's recipe on a port, which is left out if it is the recipe's usual one.
func RecipeOn(port, usual int32) v1alpha1.MembershipSpec {
	if port == usual {
		port = 0
	}
	return v1alpha1.MembershipSpec{Recipe: &v1alpha1.RecipeDriver{Port: port}}
}

// RecipeNotRun is the connection of a built-in recipe that has not been run,
// and that its profile therefore does not turn on.
func RecipeNotRun(name string, port, usual int32) Connection {
	c := Connection{Driver: RecipeOn(port, usual), NotRun: true}
	c.Driver.Recipe.Name = name
	return c
}

// OfferPassword has the driver log in if the password is in a Secret, and reports whether it is.
func (c *Connection) OfferPassword(username *v1alpha1.CredentialSource, password Credential) bool {
	c.Username = username
	if password.Ref != nil {
		c.Access.Credentials = &v1alpha1.Credentials{Username: username, Password: password.Source()}
	}
	return password.Ref != nil
}

// RequirePassword is for members that answer only after a login.
func (c *Connection) RequirePassword(username *v1alpha1.CredentialSource, password Credential) {
	c.NeedsLogin = true
	if !c.OfferPassword(username, password) {
		c.Lacks = append(c.Lacks, "a password, which the pod template takes from no key of a Secret")
	}
}

// OfferToken has the driver send a token if that is in a Secret, and reports whether it is.
func (c *Connection) OfferToken(token Credential) bool {
	if token.Ref != nil {
		c.Access.Credentials = &v1alpha1.Credentials{Token: token.Source()}
	}
	return token.Ref != nil
}

// OfferTLS turns TLS on if Secrets have all that it takes, and otherwise says what they lack.
func (c *Connection) OfferTLS(e *Evidence, files TLSFiles) (lacks string) {
	served := e.SecretAt(files.Certificate)
	authority := e.authority(files.CA, served)
	if authority == nil {
		return "the CA of the members' certificates, which is in no Secret that the pods mount"
	}
	spec := &v1alpha1.TLS{SecretName: authority.Name, CAKey: unless(authority.Key, caKey), ServerName: files.ServerName}
	if files.ClientCertificate && !e.addClientCertificate(spec, files) {
		return "a client certificate and its key, which are in no Secret that the pods mount"
	}
	c.Access.TLS = spec
	c.Certificate = served
	if served == nil {
		c.Certificate = &v1alpha1.SecretKeyRef{Name: authority.Name, Key: certKey}
	}
	return ""
}

// RequireTLS is for members that answer only over TLS.
func (c *Connection) RequireTLS(e *Evidence, files TLSFiles) {
	c.NeedsTLS = true
	if lacks := c.OfferTLS(e, files); lacks != "" {
		c.Lacks = append(c.Lacks, lacks)
	}
}

// ChoosePort is for members that may listen in plain text, over TLS, or both. A port that is closed is 0.
// TLS comes first, since the driver may send a password. With neither port, the result is 0.
func (c *Connection) ChoosePort(e *Evidence, plain, secure int32, files TLSFiles) int32 {
	switch {
	case secure == 0:
		return plain
	case plain == 0:
		c.RequireTLS(e, files)
	case c.OfferTLS(e, files) != "":
		return plain
	}
	return secure
}
