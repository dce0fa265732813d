# Parallel, with a null section and its size fixed in the command line.
---
apiVersion: v1
kind: Service
metadata: {name: ledger}
spec:
  clusterIP: None
  selector: {app: ledger}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: ledger
spec:
  serviceName: ledger
  replicas: 3
  podManagementPolicy: Parallel
  updateStrategy:
    type: RollingUpdate
  selector:
    matchLabels: &labels
      app: ledger
  template:
    metadata:
      labels: *labels
      annotations: {peers: ledger}
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector: {matchLabels: *labels}
      containers:
      - name: ledger
        image: ledger:2.1
        args: ["--peers=ledger-0.$(PEERS),ledger-1.$(PEERS),ledger-2.$(PEERS)"]
        env:
        - name: PEERS
          valueFrom:
            fieldRef: {fieldPath: "metadata.annotations['peers']"}
        readinessProbe:
          httpGet: {port: 8080}
      volumes:
      # - name: certificates
  volumeClaimTemplates:
  - metadata: {name: log}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
