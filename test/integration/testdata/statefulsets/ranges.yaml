# A budget of its own, no readiness probe, and a placeholder for the claim.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ranges-budget}
spec:
  minAvailable: 60%
  selector:
    matchLabels: {app: ranges}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ranges}
spec:
  serviceName: "ranges"
  replicas: 3
  selector:
    matchLabels: {app: ranges}
  template:
    metadata:
      labels: {app: ranges}
    spec:
      initContainers:
      - {name: find-peers, image: "finder:1"}
      containers:
      - name: ranges
        image: ranges:5
        command:
        - sh
        - -c
        - >
          exec ranges start
            --join ranges-0.ranges
      volumes:
      - name: store
        persistentVolumeClaim: {claimName: store}
  volumeClaimTemplates:
  - metadata: {name: store}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: 1Gi}}
