//go:build e2e && linux

package servers

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/pkg/controller/system/driver"
	"quorate.dev/quorate/pkg/controller/system/prober/probe"
)

func TestGaleraShrinksAndSplits(t *testing.T) {
	s := newSystem(t, "galera", 3, driver.Config{Access: sqlRoot})
	root := s.fetch(fetch.Galera)
	tools := s.fetch(fetch.GaleraTools)
	libraries, _ := filepath.Glob(root + "/usr/lib/*-linux-gnu")
	more, _ := filepath.Glob(tools + "/usr/lib/*-linux-gnu")
	// Under root, rsync's daemon would change to a user who cannot reach the test's files.
	rsync := s.write("bin/rsync", "#!/bin/sh", `[ "$1" = --daemon ] && set -- "$@" -M uid=$(id -u) -M gid=$(id -g)`,
		"exec '"+tools+`/usr/bin/rsync' "$@"`)
	s.must(os.Chmod(rsync, 0o700))
	env := []string{
		"LD_LIBRARY_PATH=" + strings.Join(append(libraries, more...), ":"),
		"PATH=" + strings.Join([]string{s.path("bin"), root + "/usr/bin", tools + "/bin", os.Getenv("PATH")}, ":"),
	}
	server := func(i int, flags ...string) {
		peer := s.members[i]
		s.start(peer.Name, s.command(env, root+"/usr/sbin/mariadbd", append([]string{
			"--no-defaults", "--user=root", "--basedir=" + root + "/usr",
			"--datadir=" + s.path(peer.Name), "--socket=" + s.path(peer.Name+".sock"),
			"--bind-address=" + peer.IP, "--skip-name-resolve", "--innodb-log-file-size=8M", "--binlog-format=ROW",
			"--wsrep-on=ON", "--wsrep-provider=" + root + "/usr/lib/galera/libgalera_smm.so", "--wsrep-node-address=" + peer.IP,
			fmt.Sprintf("--wsrep-provider-options=gcache.size=8M;gmcast.listen_addr=tcp://%s:4567;ist.recv_bind=%[1]s", peer.IP),
			"--wsrep-cluster-address=gcomm://" + podIP(0) + "," + podIP(1) + "," + podIP(2),
		}, flags...)...))
	}
	s.runToEnd(s.command(env, root+"/usr/bin/mariadb-install-db", "--no-defaults", "--basedir="+root+"/usr",
		"--datadir="+s.path("db-0"), "--user=root", "--skip-test-db", "--skip-name-resolve", "--innodb-log-file-size=8M"))
	server(0, "--wsrep-new-cluster",
		"--init-file="+s.write("init.sql", "GRANT ALL ON *.* TO root@'%' IDENTIFIED BY 'right';"))
	s.await("one of three, which gives no list", func(view driver.View) bool {
		return view.Reports["db-0"].Healthy && view.List == nil
	})

	for i := 1; i < 3; i++ {
		s.must(os.Mkdir(s.path(s.members[i].Name), 0o700))
		server(i)
	}
	s.await("three that spare one", s.sparesOne)
	live := probe.Live{Config: configOf("galera", sqlRoot)}
	s.record(live, "galera", "settled")
	s.expectRefusals("galera")

	down := driver.ListEntry{Name: "db-2", Voter: true, Down: true}
	again := s.terminate("db-2")
	s.await("one that has left", func(view driver.View) bool { return slices.Contains(view.List, down) })
	s.record(live, "galera", "one-down", 2)
	again()
	s.await("all three again", s.sparesOne)
	s.record(live, "galera", "rolled")

	s.sql(1, "SET GLOBAL wsrep_desync = ON")
	s.await("a donor", func(view driver.View) bool {
		return !view.Reports["db-1"].Healthy && view.Reports["db-1"].Critical != ""
	})
	s.sql(1, "SET GLOBAL wsrep_desync = OFF")

	s.sql(2, "SET GLOBAL wsrep_provider_options = 'gmcast.isolate=1'")
	s.await("one that is cut off", func(view driver.View) bool {
		said := view.Reports["db-2"]
		return !said.Silent && !said.Healthy && slices.Contains(view.List, down)
	})
	s.sql(2, "SET GLOBAL wsrep_provider_options = 'pc.bootstrap=1'")
	view := s.await("two clusters", func(view driver.View) bool { return view.Reports["db-2"].Healthy })
	if view.Hold == "" {
		t.Errorf("the view is %+v", view)
	}

	s.kill("db-2")
	s.terminate("db-1")
	s.await("the last of three, which gives no list", func(view driver.View) bool {
		return view.Reports["db-0"].Healthy && view.List == nil
	})
}
