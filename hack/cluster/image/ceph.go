package image

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"quorate.dev/quorate/hack/cluster/fetch"
)

// These are the names in Debian 12, whose Ceph is 16.2.
var (
	cephPackages   = fetch.Debian("ceph-mon", "ceph-base", "librados2", "python3-rados")
	pythonPackages = fetch.Debian("python3.11-minimal", "libpython3.11-minimal", "libpython3.11-stdlib")
	// cephDependencies leaves out the libraries that apt and util-linux need too.
	cephDependencies = fetch.Debian("libboost-iostreams1.74.0", "libboost-thread1.74.0", "libexpat1", "libfmt9",
		"libibverbs1", "libleveldb1d", "libnl-3-200", "libnl-route-3-200", "librdmacm1", "libsnappy1v5", "libssl3")

	cephLibraries = []fetch.Source{
		matching(cephPackages, "usr/lib/*-linux-gnu"),
		matching(cephPackages, "usr/lib/*-linux-gnu/ceph"),
		matching(cephDependencies, "usr/lib/*-linux-gnu"),
		matching(cephDependencies, "lib/*-linux-gnu"),
	}
)

// Ceph is quorate.local/ceph:16.2.15, with ceph-mon, monmaptool, a shell, and
// python3 with the rados module.
var Ceph = Recipe{
	Name: "quorate.local/ceph:16.2.15",
	Contents: []Content{
		Shell(),
		Program("/usr/bin/ceph-mon", cephPackages.Join("usr/bin/ceph-mon"), cephLibraries...),
		Program("/usr/bin/monmaptool", cephPackages.Join("usr/bin/monmaptool"), cephLibraries...),
		Program("/usr/bin/python3", pythonPackages.Join("usr/bin/python3.11"), cephLibraries...),
		Copy("/usr/lib/python3.11", pythonPackages.Join("usr/lib/python3.11")),
		without("/usr/lib/python3.11/",
			"asyncio", "lib-dynload/", "multiprocessing", "pydoc", "test", "turtle", "unittest", "xml"),
		Copy("/usr/lib/python3.11/rados.so", matching(cephPackages, "usr/lib/python3/dist-packages/rados.*.so")),
		Copy("/usr/lib/librados.so.2", matching(cephPackages, "usr/lib/*-linux-gnu/librados.so.2")),
		// A monitor that cannot name its distribution logs errors at every election.
		Text("/etc/os-release", "ID=debian\nVERSION_ID=12\nPRETTY_NAME=Debian\n", 0o644),
	},
	Env: []string{
		// Monitors with no pools need no erasure codes.
		"CEPH_ARGS=--osd-erasure-code-plugins=",
		// Debian compiles Python's library on installation, so here each container does, once.
		"PYTHONPYCACHEPREFIX=/tmp/pycache",
	},
}

// matching is the one path under root that fits a pattern, which stands in for
// the name of the machine's architecture.
func matching(root fetch.Source, pattern string) fetch.Source {
	return func(ctx context.Context) (string, error) {
		dir, err := root(ctx)
		if err != nil {
			return "", err
		}
		found, err := filepath.Glob(filepath.Join(dir, pattern))
		if err != nil {
			return "", err
		}
		if len(found) != 1 {
			return "", fmt.Errorf("%d paths in %s match %s, want one", len(found), dir, pattern)
		}
		return found[0], nil
	}
}

// without drops the paths in dir that begin with one of the prefixes.
func without(dir string, prefixes ...string) Content {
	return func(_ context.Context, files tree) error {
		maps.DeleteFunc(files, func(name string, _ entry) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, dir+prefix) })
		})
		return nil
	}
}
