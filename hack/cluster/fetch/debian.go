package fetch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// Debian is a Source for a directory into which the given packages, from this
// machine's apt sources, are unpacked. Their dependencies are not followed.
func Debian(packages ...string) Source {
	return func(ctx context.Context) (string, error) {
		return Cached(ctx, "debian/"+strings.Join(packages, "+"), func(dir string) error {
			work := filepath.Join(dir, ".apt")
			if err := os.MkdirAll(filepath.Join(work, "partial"), 0o755); err != nil {
				return err
			}
			if err := downloadDebs(ctx, work, packages); err != nil {
				return err
			}
			debs, err := filepath.Glob(filepath.Join(work, "*.deb"))
			if err != nil {
				return err
			}
			for _, deb := range debs {
				if err := run(ctx, work, "dpkg-deb", "--extract", deb, dir); err != nil {
					return err
				}
			}
			return os.RemoveAll(work)
		})
	}
}

// downloadDebs falls back on package lists of its own where the machine's are
// missing or stale, since updating those would change the machine.
func downloadDebs(ctx context.Context, work string, packages []string) error {
	download := append([]string{"download"}, packages...)
	first := run(ctx, work, "apt-get", download...)
	if first == nil {
		return nil
	}
	private := []string{"-o", "Dir::State::Lists=" + work, "-o", "Dir::Cache=" + work}
	if err := run(ctx, work, "apt-get", append([]string{"update"}, private...)...); err != nil {
		return errors.Join(first, err)
	}
	return run(ctx, work, "apt-get", append(download, private...)...)
}
