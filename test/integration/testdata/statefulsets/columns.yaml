# A preStop hook, an annotated claim template, and claims that go with the set.
apiVersion: "apps/v1" # quoted
kind: StatefulSet
metadata:
  name: columns
  labels:
     app: columns
spec:
  serviceName: columns
  replicas: 3
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete, whenScaled: Delete}
  selector:
    matchLabels: {app: columns}
  template:
    metadata:
      labels: {app: columns}
    spec:
      terminationGracePeriodSeconds: 900
      containers:
        - name: columns
          image: columns:latest
          resources:
            limits: {cpu: 0.5, memory: 1024Mi}
          lifecycle:
            preStop:
              exec:
                command: [sh, -c, columns flush]
          readinessProbe:
            exec: {command: [columns, ping]}
  volumeClaimTemplates:
    - metadata:
        name: tables
        annotations: {volume.beta.kubernetes.io/storage-class: zonal}
      spec:
        accessModes: [ "ReadWriteOnce" ]
        resources: {requests: {storage: 1Gi}}
