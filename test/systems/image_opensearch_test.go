//go:build e2e

package systems

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"quorate.dev/quorate/hack/cluster/fetch"
	"quorate.dev/quorate/hack/cluster/image"
)

const openSearchHome = "/usr/share/opensearch/"

var (
	openSearchPrefix = fetch.Conda("opensearch=3.5.0")
	openSearchImage  = openSearchImageOf("3.5.0", openSearchPrefix,
		image.Copy(openSearchHome+"agent", openSearchPrefix.Join("libexec/opensearch/agent")),
		image.Text(openSearchHome+"jvm.options",
			"-javaagent:agent/opensearch-agent.jar --enable-native-access=ALL-UNNAMED", 0o644),
		image.Symlink(openSearchHome+"plugins", "/tmp/plugins"))

	// Maven Central has the security plugin for this version, which needs a Java that still has a security manager.
	securedOpenSearchPrefix = fetch.Conda("opensearch=2.19.1", "openjdk=21")
	securedOpenSearchImage  = openSearchImageOf("2.19.1", securedOpenSearchPrefix,
		image.Text(openSearchHome+"jvm.options", "-Djava.security.manager=allow", 0o644),
		image.Copy(openSearchHome+"plugins/opensearch-security",
			fetch.MavenArchive("org.opensearch.plugin:opensearch-security:2.19.1.0:zip")))
)

func openSearchImageOf(version string, prefix fetch.Source, contents ...image.Content) image.Recipe {
	contents = append(contents, java(prefix)...)
	contents = append(contents,
		image.Copy("/opt/patch", withoutFileLimit),
		image.Text(openSearchHome+"bin/entrypoint", openSearchEntrypoint, 0o755),
	)
	for _, part := range []string{"config", "lib", "modules/transport-netty4"} {
		contents = append(contents, image.Copy(openSearchHome+part, prefix.Join("libexec/opensearch/"+part)))
	}
	return withEntrypoint(openSearchHome+"bin/entrypoint", local("opensearch:"+version, nil, contents...))
}

// withoutFileLimit is a class that keeps Java from reporting the limit on open files. OpenSearch
// would otherwise demand 65,535, which a test does not need and a machine may not allow.
func withoutFileLimit(ctx context.Context) (string, error) {
	const name = "UnixOperatingSystemMXBean"
	// The older Java makes a class that both can load.
	javac, err := securedOpenSearchPrefix.Join("lib/jvm/bin/javac")(ctx)
	if err != nil {
		return "", err
	}
	return fetch.Cached(ctx, "java/21-"+name, func(dir string) error {
		source := filepath.Join(dir, name+".java")
		text := "package com.sun.management; public interface " + name + " extends OperatingSystemMXBean {}"
		if err := errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(source, []byte(text), 0o644)); err != nil {
			return err
		}
		compile := exec.CommandContext(ctx, javac, "--patch-module", "jdk.management="+dir, "-d", dir, source)
		if out, err := compile.CombinedOutput(); err != nil {
			return fmt.Errorf("javac: %w: %s", err, out)
		}
		return nil
	})
}

// openSearchEntrypoint takes each variable with a dot in its name for a setting, as
// the makers' image does. It keeps the JVM quick to start, and ignores the machine's disk.
const openSearchEntrypoint = `#!/bin/sh
cd /usr/share/opensearch
mkdir -p /tmp/plugins /tmp/logs
cp -rL config /tmp/config
settings=$(tr '\0' '\n' </proc/$$/environ | sed -n 's/^[a-z_]*\.[a-z_.]*=/-E&/p')
exec /opt/java/bin/java $OPENSEARCH_JAVA_OPTS -XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:-UsePerfData \
	--patch-module jdk.management=/opt/patch \
	$(cat jvm.options) -Dlog4j2.disable.jmx=true -Dlog4j.shutdownHookEnabled=false \
	-Dopensearch.path.home=$PWD -Dopensearch.path.conf=/tmp/config -Dopensearch.distribution.type=tar -Dopensearch.bundled_jdk=false \
	-Dopensearch.networkaddress.cache.ttl=1 -Dopensearch.networkaddress.cache.negative.ttl=1 \
	-cp 'lib/*' org.opensearch.bootstrap.OpenSearch -Epath.logs=/tmp/logs -Ecluster.routing.allocation.disk.threshold_enabled=false $settings
`
