//go:build e2e && linux

package servers

import (
	"crypto/tls"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	_ "github.com/go-sql-driver/mysql"
	"k8s.io/client-go/util/cert"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/apis/quorate/v1alpha1"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

var sqlRoot = driver.Access{Username: "root", Password: "right"}

// sql repeats some statements on a member until they succeed.
func (s *system) sql(ordinal int, statements string) {
	s.Helper()
	db, err := sql.Open("mysql",
		fmt.Sprintf("%s:%s@tcp(%s)/?multiStatements=true", sqlRoot.Username, sqlRoot.Password, podIP(ordinal)))
	s.must(err)
	defer db.Close()
	s.eventually(statements, func() error {
		_, err := db.ExecContext(s.Context(), statements)
		return err
	})
}

func (s *system) useDriver(profile string, access driver.Access) {
	s.Helper()
	var err error
	s.driver, err = prober.New(configOf(profile, access))
	s.must(err)
}

// expectRefusals tries a wrong password, and TLS with no authority to trust.
func (s *system) expectRefusals(profile string) {
	s.Helper()
	right := s.driver
	untrusting := sqlRoot
	untrusting.TLS = &tls.Config{}
	for _, access := range []driver.Access{{Username: "root", Password: "wrong"}, untrusting} {
		s.useDriver(profile, access)
		s.await("a refusal", func(view driver.View) bool { return view.Refusal != "" && view.Hold == "" })
	}
	s.driver = right
}

func TestMySQLGroupOverTLS(t *testing.T) {
	s := newSystem(t, "mysql-group", 3, driver.Config{})
	certificate, key, err := cert.GenerateSelfSignedCertKey("db", nil, nil)
	s.must(err)
	secured := sqlRoot
	secured.TLS = &tls.Config{ServerName: "db"}
	secured.TLS.RootCAs, err = cert.NewPoolFromBytes(certificate)
	s.must(err)
	s.useDriver("mysql-group", secured)

	mysqld := s.fetch(fetch.Conda("mysql-server=9.6.0").Join("bin/mysqld"))
	s.needOwnNetwork("the group's own protocol")
	users := s.write("users.sql", "SET sql_log_bin = 0;",
		"CREATE USER root@'%' IDENTIFIED BY 'right';", "GRANT ALL ON *.* TO root@'%';")
	recovery := s.write("recovery.sql",
		"CHANGE REPLICATION SOURCE TO SOURCE_USER='root', SOURCE_PASSWORD='right' FOR CHANNEL 'group_replication_recovery';")
	for i, peer := range s.members {
		flags := []string{"--no-defaults", "--user=root", "--datadir=" + s.path(peer.Name), "--innodb-redo-log-capacity=8M"}
		s.runToEnd(s.command(nil, mysqld, append(flags, "--initialize-insecure", "--init-file="+users)...))
		s.start(peer.Name, s.command(nil, mysqld, append(flags,
			"--socket="+s.path(peer.Name+".sock"), "--bind-address="+peer.IP, "--report-host="+peer.IP,
			"--mysqlx=OFF", "--skip-name-resolve",
			"--ssl-cert="+s.write("tls.crt", string(certificate)), "--ssl-key="+s.write("tls.key", string(key)),
			"--ssl-ca="+s.path("tls.crt"), "--init-file="+recovery,
			fmt.Sprint("--server-id=", i+1), "--gtid-mode=ON", "--enforce-gtid-consistency=ON",
			"--plugin-load-add=group_replication.so", "--group-replication-group-name=5e0c1f6a-7d52-4b8e-9a31-2f64c8d7b190",
			"--group-replication-recovery-use-ssl=ON", "--group-replication-start-on-boot=OFF",
			// The group's own protocol takes only an address that an interface has.
			fmt.Sprint("--group-replication-local-address=127.0.0.1:", 23061+i),
			"--group-replication-group-seeds=127.0.0.1:23061",
			"--group-replication-ip-allowlist=127.0.0.0/8")...))
	}
	// The first login is the one for which a server wants the password itself.
	s.await("three in no group", func(view driver.View) bool {
		return !slices.ContainsFunc(s.members, func(peer driver.Peer) bool {
			return !strings.Contains(view.Reports[peer.Name].Message, "no group")
		})
	})
	const bootstrap = "SET GLOBAL group_replication_bootstrap_group = ON; START GROUP_REPLICATION"
	s.sql(0, bootstrap)
	s.sql(1, "START GROUP_REPLICATION")
	s.sql(2, "START GROUP_REPLICATION")
	s.await("three that spare one", s.sparesOne)
	live := probe.Live{Config: configOf("mysql-group", secured)}
	s.record(live, "mysql", "settled")
	s.expectRefusals("mysql-group")

	for range 2 {
		s.call(driver.HandOff, s.members[0], s.members[1])
		s.await("a new primary", func(view driver.View) bool {
			return s.whole(view) && view.Reports["db-1"].Role == v1alpha1.RoleLeader
		})
	}

	s.record(live, "mysql", "rolled")

	s.sql(2, "STOP GROUP_REPLICATION")
	s.await("one that has left", func(view driver.View) bool {
		return slices.Contains(view.List, driver.ListEntry{Name: "db-2", Voter: true, Down: true})
	})
	s.record(live, "mysql", "one-down", 2)

	s.sql(1, "SELECT group_replication_switch_to_multi_primary_mode()")
	s.await("several primaries", func(view driver.View) bool {
		return view.Reports["db-1"] == driver.Report{Healthy: true}
	})

	s.sql(2, bootstrap)
	s.await("two groups", func(view driver.View) bool {
		return strings.Contains(view.Hold, "two groups") && view.List == nil
	})

	s.kill("db-2")
	s.must(s.running["db-1"].Process.Signal(syscall.SIGSTOP))
	s.await("a minority", func(view driver.View) bool {
		return strings.Contains(view.Reports["db-0"].Message, "out of touch with most") && view.List == nil
	})
}
