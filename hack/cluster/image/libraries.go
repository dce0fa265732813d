package image

import (
	"context"
	"fmt"
	"path/filepath"

	"quorate.dev/quorate/hack/cluster/fetch"
)

// Libraries adds the shared libraries that the programs and plugins under a
// directory need, but not those files themselves. Each pattern must match one.
// Libraries that the machine lacks are looked for under lib and usr/lib there.
func Libraries(root fetch.Source, patterns ...string) Content {
	return func(ctx context.Context, files tree) error {
		dir, err := root(ctx)
		if err != nil {
			return err
		}
		// These patterns are valid.
		search, _ := filepath.Glob(filepath.Join(dir, "usr/lib/*-linux-gnu"))
		more, _ := filepath.Glob(filepath.Join(dir, "lib/*-linux-gnu"))
		for _, pattern := range patterns {
			programs, err := filepath.Glob(filepath.Join(dir, pattern))
			if err != nil || len(programs) == 0 {
				return fmt.Errorf("nothing in %s matches %s", dir, pattern)
			}
			for _, program := range programs {
				if err := addLibraries(ctx, files, program, append(search, more...)); err != nil {
					return err
				}
			}
		}
		return nil
	}
}
