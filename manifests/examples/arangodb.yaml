# An ArangoDB cluster, with one set and one budget for each role. It has no
# authentication. Upgrade the agents first, then the DB servers, then the
# coordinators, and clean out a DB server before you scale it away.
# Neither this manifest nor its recipe has been run against a real server. The manifest is
# tested on simulated nodes, and the recipe on replies that are written, not recorded.
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: agent
spec:
  profile: arangodb-agent
  replicas: 3
  serviceName: agent
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: agent}
  template:
    metadata:
      labels: {app: agent}
    spec:
      containers:
      - name: arangod
        image: docker.io/library/arangodb:3.12.4
        command: [arangod]
        args:
        - --server.endpoint=tcp://0.0.0.0:8529
        - --server.authentication=false
        - --database.directory=/data
        - --agency.activate=true
        - --agency.size=3
        - --agency.supervision=true
        - --agency.my-address=tcp://$(QUORATE_NAME).agent:8529
        - --agency.endpoint=tcp://agent-0.agent:8529
        - --agency.endpoint=tcp://agent-1.agent:8529
        - --agency.endpoint=tcp://agent-2.agent:8529
        ports:
        - {name: server, containerPort: 8529}
        readinessProbe:
          httpGet: {path: /_admin/server/availability, port: server}
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 8Gi}
---
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: dbserver
spec:
  profile: arangodb-dbserver
  replicas: 3
  serviceName: dbserver
  # A DB-Server is Ready before its shards are in sync. The recipe waits for them.
  membership:
    recipe: {name: arangodb-dbserver}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: dbserver}
  template:
    metadata:
      labels: {app: dbserver}
    spec:
      containers:
      - name: arangod
        image: docker.io/library/arangodb:3.12.4
        command: [arangod]
        args:
        - --server.endpoint=tcp://0.0.0.0:8529
        - --server.authentication=false
        - --database.directory=/data
        - --cluster.my-role=DBSERVER
        - --cluster.my-address=tcp://$(QUORATE_HOST):8529
        - --cluster.agency-endpoint=tcp://agent-0.agent:8529
        - --cluster.agency-endpoint=tcp://agent-1.agent:8529
        - --cluster.agency-endpoint=tcp://agent-2.agent:8529
        ports:
        - {name: server, containerPort: 8529}
        readinessProbe:
          httpGet: {path: /_admin/server/availability, port: server}
        volumeMounts:
        - {name: data, mountPath: /data}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 100Gi}
---
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: coordinator
spec:
  profile: arangodb-coordinator
  replicas: 3
  serviceName: coordinator
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: coordinator}
  template:
    metadata:
      labels: {app: coordinator}
    spec:
      containers:
      - name: arangod
        image: docker.io/library/arangodb:3.12.4
        command: [arangod]
        args:
        - --server.endpoint=tcp://0.0.0.0:8529
        - --server.authentication=false
        - --database.directory=/data
        - --cluster.my-role=COORDINATOR
        - --cluster.my-address=tcp://$(QUORATE_HOST):8529
        - --cluster.agency-endpoint=tcp://agent-0.agent:8529
        - --cluster.agency-endpoint=tcp://agent-1.agent:8529
        - --cluster.agency-endpoint=tcp://agent-2.agent:8529
        ports:
        - {name: server, containerPort: 8529}
        readinessProbe:
          httpGet: {path: /_admin/server/availability, port: server}
        volumeMounts:
        - {name: data, mountPath: /data}
      volumes:
      - {name: data, emptyDir: {medium: Memory}}
