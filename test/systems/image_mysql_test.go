//go:build e2e

package systems

import (
	"slices"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
)

var galeraImage = local("galera:10.11", []string{"PATH=/usr/sbin:/usr/bin:/bin"},
	slices.Concat(
		programsOf(fetch.Galera, "usr/sbin/mariadbd", "usr/bin/mariadb", "usr/bin/my_print_defaults", "usr/bin/resolveip",
			"usr/lib/galera/libgalera_smm.so"),
		filesOf(fetch.Galera, "usr/bin/mariadb-install-db", "usr/bin/wsrep_sst_common", "usr/bin/wsrep_sst_rsync",
			"usr/share/mysql"),
		programsOf(fetch.GaleraTools, "usr/bin/rsync", "usr/bin/find", "usr/bin/xargs", "bin/bash", "bin/grep", "bin/ps",
			"bin/ss"),
	)...)

// filesOf puts some files of a root directory in the same places.
func filesOf(root fetch.Source, paths ...string) (contents []image.Content) {
	for _, path := range paths {
		contents = append(contents, image.Copy("/"+path, root.Join(path)))
	}
	return contents
}

func programsOf(root fetch.Source, paths ...string) []image.Content {
	return append(filesOf(root, paths...), image.Libraries(root, paths...))
}

var (
	mySQLPrefix = fetch.Conda("mysql-server=9.6.0")
	mySQLImage  = local("mysql:9.6.0", nil,
		program(mySQLPrefix, "mysqld"),
		program(fetch.Conda("mysql-client=9.6.0"), "mysql"),
		image.Program("/bin/bash", fetch.GaleraTools.Join("bin/bash")),
		image.Copy("/usr/local/lib/plugin/group_replication.so", mySQLPrefix.Join("lib/plugin/group_replication.so")),
		image.Copy("/usr/local/lib/plugin/component_reference_cache.so",
			mySQLPrefix.Join("lib/plugin/component_reference_cache.so")),
		image.Copy("/usr/local/share/english", mySQLPrefix.Join("share/mysql/english")),
		image.Libraries(mySQLPrefix, "lib/plugin/group_replication.so"),
		image.Text("/etc/my.cnf", mySQLDefaults, 0o644),
	)
)

// mySQLDefaults undoes the paths that conda builds in,
// and keeps the server small, since a whole group shares one machine.
const mySQLDefaults = `[mysqld]
basedir=/usr/local
plugin_dir=/usr/local/lib/plugin
lc_messages_dir=/usr/local/share
secure_file_priv=NULL
mysqlx=OFF
innodb_buffer_pool_size=32M
innodb_redo_log_capacity=8M
innodb_log_writer_threads=OFF
`
