# PostgreSQL under Patroni, which keeps its lock in ConfigMaps. Make its Secret first:
#
#   kubectl create secret generic patroni --from-literal=username=postgres \
#     --from-literal=password="$(openssl rand -hex 16)"
#
# Patroni's makers publish no image of it alone. This is Spilo, which Zalando builds around it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: patroni
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: patroni
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, patch, update, delete]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: patroni
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: patroni}
subjects:
- {kind: ServiceAccount, name: patroni}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: patroni-files
data:
  patroni.yaml: |
    scope: patroni
    kubernetes:
      labels: {app: patroni}
    bootstrap:
      initdb: [data-checksums, {encoding: UTF8}]
      dcs:
        loop_wait: 3
        postgresql: {use_pg_rewind: true}
    restapi: {listen: "0.0.0.0:8008"}
    postgresql:
      listen: 0.0.0.0:5432
      bin_dir: /usr/lib/postgresql/15/bin
      data_dir: /data/postgresql
      pgpass: /tmp/pgpass
      parameters: {unix_socket_directories: /tmp}
      pg_hba: [local all all trust, host all all all scram-sha-256, host replication all all scram-sha-256]
---
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: patroni
spec:
  profile: patroni
  membership: {recipe: {credentialsSecret: patroni}}
  replicas: 3
  serviceName: patroni
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: patroni}
  template:
    metadata:
      labels: {app: patroni, cluster-name: patroni}
    spec:
      serviceAccountName: patroni
      securityContext: {runAsUser: 101, runAsGroup: 103, fsGroup: 103, fsGroupChangePolicy: OnRootMismatch}
      containers:
      - name: patroni
        image: ghcr.io/zalando/spilo-15:3.0-p1
        command: [patroni, /etc/patroni/patroni.yaml]
        env:
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        - {name: PATRONI_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: PATRONI_KUBERNETES_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: PATRONI_RESTAPI_CONNECT_ADDRESS, value: "$(POD_IP):8008"}
        - {name: PATRONI_POSTGRESQL_CONNECT_ADDRESS, value: "$(POD_IP):5432"}
        - {name: PATRONI_SUPERUSER_USERNAME, valueFrom: {secretKeyRef: {name: patroni, key: username}}}
        - {name: PATRONI_SUPERUSER_PASSWORD, valueFrom: {secretKeyRef: {name: patroni, key: password}}}
        - {name: PATRONI_REPLICATION_USERNAME, value: replicator}
        - {name: PATRONI_REPLICATION_PASSWORD, value: $(PATRONI_SUPERUSER_PASSWORD)}
        - {name: PATRONI_RESTAPI_USERNAME, value: $(PATRONI_SUPERUSER_USERNAME)}
        - {name: PATRONI_RESTAPI_PASSWORD, value: $(PATRONI_SUPERUSER_PASSWORD)}
        ports:
        - {name: postgresql, containerPort: 5432}
        - {name: api, containerPort: 8008}
        readinessProbe:
          httpGet: {path: /readiness, port: api}
          periodSeconds: 2
          timeoutSeconds: 5
        volumeMounts:
        - {name: config, mountPath: /etc/patroni}
        - {name: data, mountPath: /data}
      volumes:
      - {name: config, configMap: {name: patroni-files}}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
