# A ZooKeeper ensemble that follows `kubectl scale qs/zk --replicas N`.
#
# Only the superuser may change the list of servers, so make one first:
#
#   kubectl create secret generic zk-superuser --from-literal=username=super \
#     --from-literal=password="$(openssl rand -hex 16)"
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: zk
spec:
  profile: zookeeper
  replicas: 3
  serviceName: zk
  membership:
    mode: Managed
    zookeeper:
      credentialsSecret: zk-superuser
  selector:
    matchLabels: {app: zk}
  template:
    metadata:
      labels: {app: zk}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
      - name: zookeeper
        image: zookeeper:3.8.4
        command: [sh, -euc]
        args:
        - |
          mkdir -p /data/conf
          cd /data/conf
          echo "$QUORATE_ZOOKEEPER_ID" >/data/myid
          echo "$QUORATE_ZOOKEEPER_SERVERS" | tr ' ' '\n' >servers.initial

          # ZooKeeper saves each new list of servers and points zoo.cfg at it.
          # That list wins: the variables date from when the pod was created.
          touch zoo.cfg
          servers=$(sed -n 's/^dynamicConfigFile=//p' zoo.cfg)
          : "${servers:=$PWD/servers.initial}"

          # A server cannot start from a list that lacks it, as a joiner's does
          # until it is added. As an observer it cannot found a rival quorum.
          self="^server\.$QUORATE_ZOOKEEPER_ID="
          if ! grep -q "$self" "$servers"; then
            grep '^server\.' "$servers" >servers.joining
            grep "$self" servers.initial | sed 's/:participant/:observer/' >>servers.joining
            servers=$PWD/servers.joining
          fi

          # superDigest is the base64 of a binary SHA-1.
          sha1=$(printf %s "$SUPER_USERNAME:$SUPER_PASSWORD" | sha1sum | cut -c1-40 | sed 's/../\\x&/g')
          cat >zoo.cfg.new <<EOF
          dataDir=/data
          tickTime=2000
          initLimit=10
          syncLimit=5
          autopurge.purgeInterval=1
          admin.enableServer=false
          standaloneEnabled=false
          reconfigEnabled=true
          4lw.commands.whitelist=srvr,mntr
          DigestAuthenticationProvider.superDigest=$SUPER_USERNAME:$(env printf "$sha1" | base64)
          dynamicConfigFile=$servers
          EOF
          sync zoo.cfg.new "$servers"
          mv zoo.cfg.new zoo.cfg

          # A new pod has a new address, which Java would take 30 s to notice.
          printf 'networkaddress.cache.%s=1\n' ttl negative.ttl >java.security
          export SERVER_JVMFLAGS="-Djava.security.properties=$PWD/java.security"
          exec zkServer.sh start-foreground "$PWD/zoo.cfg"
        env:
        - name: SUPER_USERNAME
          valueFrom:
            secretKeyRef: {name: zk-superuser, key: username}
        - name: SUPER_PASSWORD
          valueFrom:
            secretKeyRef: {name: zk-superuser, key: password}
        ports:
        - {name: client, containerPort: 2181}
        - {name: peer, containerPort: 2888}
        - {name: election, containerPort: 3888}
        resources:
          requests: {cpu: 100m, memory: 512Mi}
        readinessProbe:
          # Unlike ruok, srvr shows a mode only while the server has a quorum.
          exec:
            command: [sh, -c, "echo srvr | nc 127.0.0.1 2181 | grep -q ^Mode:"]
          periodSeconds: 3
          timeoutSeconds: 3
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
