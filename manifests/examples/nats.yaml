# NATS with JetStream. Give each stream three replicas: one that has a single replica blocks drains.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nats
data:
  nats.conf: |
    server_name: $POD_NAME
    http_port: 8222
    pid_file: /data/nats.pid
    lame_duck_grace_period: 2s
    lame_duck_duration: 30s
    jetstream { store_dir: /data }
    cluster {
      name: nats
      port: 6222
      no_advertise: true
      routes: ["nats://nats-0.nats:6222", "nats://nats-1.nats:6222", "nats://nats-2.nats:6222"]
    }
---
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: nats
spec:
  profile: nats
  replicas: 3
  serviceName: nats
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      terminationGracePeriodSeconds: 60
      containers:
      - name: nats
        image: nats:2.15.3-alpine
        command: [nats-server, --config, /etc/nats/nats.conf]
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        ports:
        - {name: client, containerPort: 4222}
        - {name: monitor, containerPort: 8222}
        lifecycle:
          preStop:
            # Lame duck mode moves every leader off this server, also in a drain.
            exec:
              command: [nats-server, --signal, ldm=/data/nats.pid]
        startupProbe:
          httpGet: {path: /healthz, port: monitor}
          periodSeconds: 2
          failureThreshold: 450
        readinessProbe:
          httpGet: {path: "/healthz?js-server-only=true", port: monitor}
          periodSeconds: 2
        volumeMounts:
        - {name: config, mountPath: /etc/nats}
        - {name: data, mountPath: /data}
      volumes:
      - {name: config, configMap: {name: nats}}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
