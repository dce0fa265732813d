package fetch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// MavenArchive is a Source for a directory into which a Maven artifact,
// written group:artifact:version:zip, is unpacked.
func MavenArchive(artifact string) Source {
	return func(ctx context.Context) (string, error) {
		return Cached(ctx, "maven/"+strings.ReplaceAll(artifact, ":", "-"), func(dir string) error {
			// Maven leaves files of its own where it runs.
			work, err := os.MkdirTemp("", "maven-")
			if err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(work) }()
			return run(ctx, work, "mvn", "--batch-mode", "--quiet", "dependency:unpack", "-Dartifact="+artifact,
				"-DoutputDirectory="+dir)
		})
	}
}

// MavenClasspath is a Source for a directory with the jars of some artifacts, and of all that they need.
// Each is written group:artifact:version.
func MavenClasspath(artifacts ...string) Source {
	return Source(func(ctx context.Context) (string, error) {
		var dependencies strings.Builder
		for _, artifact := range artifacts {
			parts := strings.Split(artifact, ":")
			if len(parts) != 3 {
				return "", fmt.Errorf("%q is not group:artifact:version", artifact)
			}
			fmt.Fprintf(&dependencies, mavenDependency, parts[0], parts[1], parts[2])
		}
		return Cached(ctx, "maven/"+strings.ReplaceAll(strings.Join(artifacts, "+"), ":", "-"), func(dir string) error {
			project := fmt.Appendf(nil, mavenProject, dependencies.String())
			err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(filepath.Join(dir, "pom.xml"), project, 0o644))
			if err != nil {
				return err
			}
			return run(ctx, dir, "mvn", "--batch-mode", "--quiet", "dependency:copy-dependencies", "-DincludeScope=runtime",
				"-DoutputDirectory=lib")
		})
	}).Join("lib")
}

const (
	mavenDependency = "<dependency><groupId>%s</groupId><artifactId>%s</artifactId><version>%s</version></dependency>"
	mavenProject    = "<project><modelVersion>4.0.0</modelVersion><groupId>dev.quorate</groupId><artifactId>classpath</artifactId>" +
		"<version>1</version><dependencies>%s</dependencies></project>"
)
