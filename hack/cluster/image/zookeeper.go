package image

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"quorate.dev/quorate/hack/cluster/fetch"
)

// ZooKeeper is quorate.local/zookeeper:3.8 and :3.8-r2. Like the official image
// it has a shell, nc, and `zkServer.sh start-foreground FILE`, which heeds
// SERVER_JVMFLAGS. It has no admin server.
var ZooKeeper = Recipe{
	Name:     "quorate.local/zookeeper:3.8",
	Variants: []string{"3.8-r2"},
	Contents: []Content{
		Shell(),
		java("/opt/java"),
		jars("/opt/zookeeper/lib", zooKeeperPackages,
			"zookeeper", "zookeeper-jute", "commons-io", "metrics-core", "slf4j-api", "slf4j-simple", "snappy-java",
			// TLS needs Netty.
			"netty-buffer", "netty-codec", "netty-common", "netty-handler", "netty-resolver", "netty-transport",
			"netty-transport-native-epoll", "netty-transport-native-unix-common", "jctools-core"),
		Text("/usr/local/bin/zkServer.sh", zkServer, 0o755),
		// A member finds its own name in its hosts file before DNS has it.
		Text("/etc/nsswitch.conf", "hosts: files dns\n", 0o644),
	},
}

var zooKeeperPackages = fetch.Debian("libzookeeper-java", "libcommons-io-java", "libdropwizard-metrics-java",
	"libslf4j-java", "libsnappy-java", "libnetty-java", "libjctools-java")

// zkServer keeps the JVM small and quick to start, since a whole ensemble shares one machine.
const zkServer = `#!/bin/sh
if [ $# != 2 ] || [ "$1" != start-foreground ]; then
	echo "usage: zkServer.sh start-foreground FILE" >&2
	exit 2
fi
exec /opt/java/bin/java -Xmx64m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData \
	-Dorg.slf4j.simpleLogger.showDateTime=true $SERVER_JVMFLAGS \
	-cp '/opt/zookeeper/lib/*' org.apache.zookeeper.server.quorum.QuorumPeerMain "$2"
`

// jars adds Java libraries from unpacked Debian packages.
func jars(dir string, packages fetch.Source, names ...string) Content {
	return func(ctx context.Context, files tree) error {
		for _, name := range names {
			if err := Copy(dir+"/"+name+".jar", packages.Join("usr/share/java/"+name+".jar"))(ctx, files); err != nil {
				return err
			}
		}
		return nil
	}
}

var javaModules = []string{
	"java.logging", "java.naming", "java.security.jgss", "jdk.crypto.ec", "jdk.management", "jdk.unsupported",
}

// java adds a Java runtime and the shared libraries that it needs.
func java(dir string) Content {
	return func(ctx context.Context, files tree) error {
		prefix, err := fetch.JDK(ctx)
		if err != nil {
			return err
		}
		runtime, err := linkRuntime(ctx, prefix)
		if err != nil {
			return err
		}
		for _, program := range []string{"bin/java", "lib/server/libjvm.so"} {
			if err := addLibraries(ctx, files, filepath.Join(prefix, "lib/jvm", program), nil); err != nil {
				return err
			}
		}
		return Copy(dir, fetch.Local(runtime))(ctx, files)
	}
}

// linkRuntime cuts the JDK down to javaModules.
func linkRuntime(ctx context.Context, prefix string) (string, error) {
	modules := strings.Join(javaModules, ",")
	return fetch.Cached(ctx, "java/"+fetch.JDKVersion+"-"+modules, func(dir string) error {
		jlink := exec.CommandContext(ctx, filepath.Join(prefix, "lib/jvm/bin/jlink"),
			"--add-modules", modules, "--strip-java-debug-attributes", "--no-header-files", "--no-man-pages", "--output", dir)
		if out, err := jlink.CombinedOutput(); err != nil {
			return fmt.Errorf("jlink: %w\n%s", err, out)
		}
		return nil
	})
}
