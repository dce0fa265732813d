# Valkey, with a Sentinel beside each server. Make its Secret first:
#
#   kubectl create secret generic valkey --from-literal=password="$(openssl rand -hex 16)"
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: valkey
spec:
  profile: valkey
  membership: {valkey: {credentialsSecret: valkey}}
  replicas: 3
  serviceName: valkey
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: valkey}
  template:
    metadata:
      labels: {app: valkey}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      initContainers:
      - name: configure
        image: valkey/valkey:9.1.0
        command: [sh, -euc]
        args:
        - |
          # After the first start, the server and the Sentinel keep their own files up to date.
          [ ! -f /data/sentinel.conf ] || exit 0
          self=$POD_NAME.valkey
          primary=valkey-0.valkey
          for peer in valkey-0 valkey-1 valkey-2; do
            named=$(timeout 3 valkey-cli -h $peer.valkey -p 26379 sentinel get-master-addr-by-name main | head -n 1)
            case $named in *.valkey) primary=$named ;; esac
          done
          {
            echo "dir /data"
            echo "appendonly yes"
            echo "requirepass $REDISCLI_AUTH"
            echo "primaryauth $REDISCLI_AUTH"
            echo "replica-announce-ip $self"
            [ $primary = $self ] || echo "replicaof $primary 6379"
          } >/data/valkey.conf
          cat >/data/sentinel.new <<EOF
          requirepass $REDISCLI_AUTH
          sentinel resolve-hostnames yes
          sentinel announce-hostnames yes
          sentinel announce-ip $self
          sentinel monitor main $primary 6379 2
          sentinel auth-pass main $REDISCLI_AUTH
          sentinel down-after-milliseconds main 5000
          sentinel failover-timeout main 20000
          EOF
          mv /data/sentinel.new /data/sentinel.conf
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: REDISCLI_AUTH, valueFrom: {secretKeyRef: {name: valkey, key: password}}}
        volumeMounts:
        - {name: data, mountPath: /data}
      containers:
      - name: valkey
        image: valkey/valkey:9.1.0
        command: [valkey-server, /data/valkey.conf]
        ports:
        - {name: valkey, containerPort: 6379}
        readinessProbe:
          tcpSocket: {port: valkey}
          periodSeconds: 2
        volumeMounts:
        - {name: data, mountPath: /data}
      - name: sentinel
        image: valkey/valkey:9.1.0
        command: [valkey-server, /data/sentinel.conf, --sentinel]
        ports:
        - {name: sentinel, containerPort: 26379}
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 1Gi}
