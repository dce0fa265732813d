# ScyllaDB in three racks, one a zone. A whole rack may be drained or restarted
# at once, which suits keyspaces with NetworkTopologyStrategy and three replicas.
# Run `nodetool decommission` on a member before you scale it away.
# This manifest has been tested on simulated nodes only.
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: scylla
spec:
  profile: scylla
  replicas: 6
  serviceName: scylla
  settings: {datacenter: dc1}
  placement:
    domains:
    - name: rack-1
      nodeSelector: {topology.kubernetes.io/zone: zone-a}
    - name: rack-2
      nodeSelector: {topology.kubernetes.io/zone: zone-b}
    - name: rack-3
      nodeSelector: {topology.kubernetes.io/zone: zone-c}
  selector:
    matchLabels: {app: scylla}
  template:
    metadata:
      labels: {app: scylla}
    spec:
      terminationGracePeriodSeconds: 900
      containers:
      - name: scylla
        image: docker.io/scylladb/scylla:6.2.3
        args:
        - --seeds=scylla-0.scylla
        - --endpoint-snitch=GossipingPropertyFileSnitch
        - --rack=$(QUORATE_DOMAIN)
        - --smp=2
        ports:
        - {name: cql, containerPort: 9042}
        readinessProbe:
          tcpSocket: {port: cql}
        lifecycle:
          preStop:
            exec: {command: [nodetool, drain]}
        resources:
          limits: {cpu: "2", memory: 8Gi}
        volumeMounts:
        - {name: data, mountPath: /var/lib/scylla}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 100Gi}
