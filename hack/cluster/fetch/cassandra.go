package fetch

// Cassandra is a directory with the jars of its server.
var Cassandra = MavenClasspath("org.apache.cassandra:cassandra-all:5.0.9")

// CassandraScript starts that server, whose jars come with no script and no configuration.
// It takes some variables of the official image, JAVA_HOME, CASSANDRA_LIB for the jars,
// and CASSANDRA_HOME for the data. It keeps the JVM small and quick to start.
const CassandraScript = `#!/bin/sh
address=${CASSANDRA_LISTEN_ADDRESS:-$(hostname -i)}
cat >"$CASSANDRA_HOME/cassandra.yaml" <<END
cluster_name: test
num_tokens: 4
partitioner: org.apache.cassandra.dht.Murmur3Partitioner
endpoint_snitch: SimpleSnitch
commitlog_sync: batch
seed_provider: [{class_name: org.apache.cassandra.locator.SimpleSeedProvider, parameters: [{seeds: "${CASSANDRA_SEEDS:-$address}"}]}]
listen_address: $address
rpc_address: $address
END
cat >"$CASSANDRA_HOME/logback.xml" <<END
<configuration>
<appender name="out" class="ch.qos.logback.core.ConsoleAppender"><encoder><pattern>%d %level %msg%n</pattern></encoder></appender>
<root level="INFO"><appender-ref ref="out"/></root>
</configuration>
END
for package in java.io java.lang java.lang.reflect java.net java.nio java.util java.util.concurrent java.util.concurrent.atomic sun.nio.ch \
	jdk.internal.loader jdk.internal.math jdk.internal.misc jdk.internal.module jdk.internal.ref jdk.internal.reflect jdk.internal.util.jar; do
	set -- "$@" --add-opens=java.base/$package=ALL-UNNAMED
done
for package in java.management.rmi/com.sun.jmx.remote.internal.rmi java.management/com.sun.jmx.remote.security \
	java.rmi/sun.rmi.registry java.rmi/sun.rmi.server jdk.management/com.sun.management.internal; do
	set -- "$@" --add-opens=$package=ALL-UNNAMED
done
exec "$JAVA_HOME/bin/java" -Xmx320m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:-UsePerfData -javaagent:"$CASSANDRA_LIB/jamm-0.4.0.jar" \
	-Dcassandra-foreground=yes -Dcassandra.config="file://$CASSANDRA_HOME/cassandra.yaml" -Dcassandra.storagedir="$CASSANDRA_HOME" \
	-Dlogback.configurationFile="$CASSANDRA_HOME/logback.xml" -Dcassandra.jmx.local.port=7199 -Dcassandra.ring_delay_ms=10000 \
	"$@" -cp "$CASSANDRA_LIB/*" org.apache.cassandra.service.CassandraDaemon
`
