package mysql

import (
	"cmp"
	"slices"
	"strings"

	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system"
)

func connect(e *system.Evidence) system.Connection {
	c, port := AsRoot(e)
	c.Driver.MySQLGroup = &v1alpha1.MySQLDriver{Port: port}
	return c
}

// Options lists the spellings of some server options, as flags and in my.cnf. A dash stands for an underscore in both.
func Options(names ...string) (spellings []string) {
	for _, name := range names {
		dashed := strings.ReplaceAll(name, "_", "-")
		spellings = append(spellings, "--"+dashed, "--"+name, dashed, name)
	}
	return spellings
}

// variables are those of one meaning in the images of MariaDB and of MySQL.
func variables(name string) []string { return []string{"MARIADB_" + name, "MYSQL_" + name} }

// AsRoot is the way in to a server of MySQL or MariaDB, as the user that its image makes.
// The port is 0 for the usual one.
func AsRoot(e *system.Evidence) (c system.Connection, port int32) {
	port = cmp.Or(e.Port(variables("PORT_NUMBER")...), e.NamedPort("mysql", "mariadb"), e.Port(Options("port")...))

	files := system.TLSFiles{
		CA:          e.Value(slices.Concat(variables("TLS_CA_FILE"), Options("ssl_ca"))...),
		Certificate: e.Value(slices.Concat(variables("TLS_CERT_FILE"), Options("ssl_cert"))...),
	}
	switch {
	case e.On(Options("require_secure_transport")...):
		c.RequireTLS(e, files)
	case files.Certificate != "" && !e.Off(variables("ENABLE_TLS")...):
		c.OfferTLS(e, files)
	}

	c.Username = cmp.Or(e.Username(variables("ROOT_USER")...), system.User("root"))
	password := e.Credential(variables("ROOT_PASSWORD")...)
	open := e.On("ALLOW_EMPTY_PASSWORD", "MARIADB_ALLOW_EMPTY_ROOT_PASSWORD", "MYSQL_ALLOW_EMPTY_PASSWORD")
	if password.Given || !open {
		c.RequirePassword(c.Username, password)
	}
	return c, port
}
