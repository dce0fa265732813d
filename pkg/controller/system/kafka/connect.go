package kafka

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

// listener is one entry of the property listeners.
type listener struct {
	name, protocol string
	port           int32
}

// connect takes the first of the brokers' listeners that the template has all the means for.
func connect(e *system.Evidence) (c system.Connection) {
	controllerNames := itemsOf(strings.ToUpper(setting(e, "controller.listener.names")))
	var controller listener
	var forClients []listener
	for _, l := range listeners(e) {
		if slices.Contains(controllerNames, l.name) {
			controller = cmp.Or(controller, l)
		} else {
			forClients = append(forClients, l)
		}
	}
	c.Driver.Kafka = &v1alpha1.KafkaDriver{}
	for i, l := range forClients {
		through := connectTo(e, l)
		better := len(c.Lacks) > 0 && len(through.Lacks) == 0
		if i == 0 || better {
			c = through
		}
	}
	// Controllers are asked themselves only where there is no broker to ask.
	if roles := setting(e, "process.roles"); roles != "" && !system.HasWord(roles, "broker") {
		c = connectTo(e, controller)
		c.Indirect = true
		c.Driver.Kafka.Port = 0
	}
	// A broker shows the controllers' port only where it names them.
	voters := itemsOf(cmp.Or(setting(e, "controller.quorum.voters"), setting(e, "controller.quorum.bootstrap.servers")))
	c.Driver.Kafka.ControllerPort = cmp.Or(controller.port, system.PortOf(cmp.Or(voters...)))
	return c
}

func itemsOf(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' })
}

// listeners leaves out those that are only for the pod itself.
func listeners(e *system.Evidence) (found []listener) {
	protocols := map[string]string{}
	for _, item := range itemsOf(strings.ToUpper(setting(e, "listener.security.protocol.map"))) {
		name, protocol, _ := strings.Cut(item, ":")
		protocols[name] = protocol
	}
	for _, item := range itemsOf(strings.ToUpper(setting(e, "listeners"))) {
		name, address, _ := strings.Cut(item, "://")
		if !strings.HasPrefix(address, "LOCALHOST:") && !strings.HasPrefix(address, "127.") {
			found = append(found, listener{name: name, protocol: cmp.Or(protocols[name], name), port: system.PortOf(address)})
		}
	}
	return found
}

// setting is the listener's own value of a property, or else that of all listeners.
func (l listener) setting(e *system.Evidence, property string) string {
	return cmp.Or(l.own(e, property), setting(e, property))
}

func (l listener) own(e *system.Evidence, property string) string {
	return setting(e, "listener.name."+strings.ToLower(l.name)+"."+property)
}

func connectTo(e *system.Evidence, l listener) (c system.Connection) {
	c.Driver.Kafka = &v1alpha1.KafkaDriver{Port: l.port}
	sasl := strings.HasPrefix(l.protocol, "SASL_")
	if strings.HasSuffix(l.protocol, "SSL") {
		// Under SASL only the listener's own setting asks for a certificate.
		clientAuth := l.setting(e, "ssl.client.auth")
		if sasl {
			clientAuth = l.own(e, "ssl.client.auth")
		}
		files := system.TLSFiles{ClientCertificate: clientAuth == "required"}
		// Only a store in PEM is of use to the driver.
		if l.setting(e, "ssl.truststore.type") == "PEM" {
			files.CA = l.setting(e, "ssl.truststore.location")
		}
		if l.setting(e, "ssl.keystore.type") == "PEM" {
			files.Certificate = l.setting(e, "ssl.keystore.location")
			files.Key = files.Certificate
		}
		c.RequireTLS(e, files)
	}
	if sasl {
		logIn(&c, e, l)
	}
	return c
}

func logIn(c *system.Connection, e *system.Evidence, l listener) {
	enabled := itemsOf(strings.ToUpper(l.setting(e, "sasl.enabled.mechanisms")))
	i := slices.IndexFunc(mechanisms, func(m v1alpha1.SASLMechanism) bool { return slices.Contains(enabled, string(m)) })
	switch {
	// The users in a template are those of PLAIN, if that is on. SCRAM's are in the cluster's metadata.
	case slices.Contains(enabled, string(v1alpha1.SASLPlain)):
	case i >= 0:
		c.Driver.Kafka.Mechanism = mechanisms[i]
	default:
		c.Lacks = append(c.Lacks, "a listener that takes PLAIN or SCRAM")
	}
	c.RequirePassword(user(e, l))
}

// jaasUser matches a user of PLAIN whose password is a variable.
// It gives the name, or else the variable that has the name.
var jaasUser = regexp.MustCompile(`\buser_(?:([\w.-]+)|\$[({]?(\w+)[)}]?)\s*=\s*"?\$(?:\(|\{(?:env:)?)?(\w+)[)}]?(?:["; ]|$)`)

// user is the first of Bitnami's clients, or else one of the listener's JAAS configuration.
func user(e *system.Evidence, l listener) (*v1alpha1.CredentialSource, system.Credential) {
	clients := itemsOf(e.Value("KAFKA_CLIENT_USERS"))
	passwords := e.Credential("KAFKA_CLIENT_PASSWORDS")
	if len(clients) == 1 && passwords.Ref != nil {
		return system.User(clients[0]), passwords
	}
	// One key has all their passwords, and the chart repeats the first under another.
	if len(clients) > 1 && passwords.Ref != nil && len(e.Read(system.Secret, passwords.Ref.Name)[firstPasswordKey]) > 0 {
		first := &v1alpha1.SecretKeyRef{Name: passwords.Ref.Name, Key: firstPasswordKey}
		return system.User(clients[0]), system.InSecret(first)
	}
	for _, found := range jaasUser.FindAllStringSubmatch(l.own(e, "plain.sasl.jaas.config"), -1) {
		name := system.User(found[1])
		password := e.Credential(found[3])
		if found[2] != "" {
			name = e.Username(found[2])
		}
		if name != nil && password.Ref != nil {
			return name, password
		}
	}
	return e.Username("KAFKA_INTER_BROKER_USER"), e.Credential("KAFKA_INTER_BROKER_PASSWORD")
}

const firstPasswordKey = "system-user-password"
