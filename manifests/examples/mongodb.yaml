# A MongoDB replica set. Make its Secret first:
#
#   kubectl create secret generic mongodb --from-literal=username=admin \
#     --from-literal=password="$(openssl rand -hex 16)" --from-literal=key="$(openssl rand -hex 32)"
#
# Once the pods run, found the replica set in `kubectl exec -it mongodb-0 -- mongosh admin`, and then
# make that user on the primary:
#
#   rs.initiate({_id: "main", members: [0, 1, 2].map(i => ({_id: i, host: `mongodb-${i}.mongodb`}))})
#   db.createUser({user: process.env.ADMIN_USERNAME, pwd: process.env.ADMIN_PASSWORD, roles: ["root"]})
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: mongodb
spec:
  profile: mongodb
  membership: {mongodb: {credentialsSecret: mongodb}}
  replicas: 3
  serviceName: mongodb
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: mongodb}
  template:
    metadata:
      labels: {app: mongodb}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      containers:
      - name: mongodb
        image: mongo:8.0.23
        command: [sh, -euc]
        args:
        - |
          umask 077
          printf %s "$KEY" >/tmp/key
          exec mongod --replSet main --bind_ip_all --dbpath /data/db --keyFile /tmp/key --wiredTigerCacheSizeGB 0.25 \
            --setParameter shutdownTimeoutMillisForSignaledShutdown=3000
        env:
        - {name: ADMIN_USERNAME, valueFrom: {secretKeyRef: {name: mongodb, key: username}}}
        - {name: ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: mongodb, key: password}}}
        - {name: KEY, valueFrom: {secretKeyRef: {name: mongodb, key: key}}}
        ports:
        - {name: mongodb, containerPort: 27017}
        readinessProbe:
          tcpSocket: {port: mongodb}
          periodSeconds: 2
        volumeMounts:
        - {name: data, mountPath: /data/db}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
