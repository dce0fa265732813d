# OpenSearch, where each member holds data and may be the cluster manager. For real use, turn on
# the security plugin, and give spec.membership.recipe its tls and credentialsSecret.
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: opensearch
spec:
  profile: opensearch
  replicas: 3
  serviceName: opensearch
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: opensearch}
  template:
    metadata:
      labels: {app: opensearch}
    spec:
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
      containers:
      - name: opensearch
        image: opensearchproject/opensearch:3.5.0
        env:
        - {name: node.name, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: network.host, value: 0.0.0.0}
        - {name: discovery.seed_hosts, value: opensearch}
        - {name: cluster.initial_cluster_manager_nodes, value: "opensearch-0,opensearch-1,opensearch-2"}
        # Leave this out where the nodes have a vm.max_map_count of 262144.
        - {name: node.store.allow_mmap, value: "false"}
        - {name: OPENSEARCH_JAVA_OPTS, value: -Xms512m -Xmx512m}
        - {name: DISABLE_INSTALL_DEMO_CONFIG, value: "true"}
        - {name: DISABLE_SECURITY_PLUGIN, value: "true"}
        ports:
        - {name: http, containerPort: 9200}
        - {name: transport, containerPort: 9300}
        readinessProbe:
          tcpSocket: {port: http}
          periodSeconds: 2
        volumeMounts:
        - {name: data, mountPath: /usr/share/opensearch/data}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
