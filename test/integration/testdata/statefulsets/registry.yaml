# Quorate's fields in an annotation, OnDelete, and a hook that leaves the cluster.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: registry
  annotations:
    quorate.dev/spec: |
      disruption: {policy: Quorum}
      placement: {hosts: Required}
spec:
  serviceName: registry
  podManagementPolicy: "Parallel"
  updateStrategy: {type: OnDelete}
  replicas: 3
  selector:
    matchLabels: {app: registry}
  template:
    metadata:
      labels: {app: registry}
    spec:
      securityContext: {fsGroup: 1000}
      containers:
      - name: registry
        image: registry:1.4
        lifecycle:
          preStop:
            exec: {command: [registry, leave]}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 10Gi}}
