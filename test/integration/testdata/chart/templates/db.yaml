apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
spec:
  serviceName: db
  replicas: 3
  podManagementPolicy: {{ .Values.policy | default "Parallel" }}
  minReadySeconds: {{ .Values.minReady | default 0 }}
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: main
        image: "db:{{ .Values.tag | default 1 }}"
        {{- with .Values.extra }}
        env: [{name: EXTRA, value: {{ quote . }}}]
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: db
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: db}
