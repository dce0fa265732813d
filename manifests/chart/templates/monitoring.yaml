{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "quorate.metadata" (dict "name" "quorate" "namespace" .Release.Namespace "labels" .Values.serviceMonitor.labels) }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: quorate}
  endpoints:
  - port: metrics
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $spec := .Files.Get "files/alerts.yaml" | fromYaml }}
{{- range $spec.groups }}
{{- range .rules }}
{{- $_ := set .annotations "runbook_url" (print (trimSuffix "/" $.Values.alerts.docsURL) (trimPrefix "docs" .annotations.runbook_url)) }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "quorate.metadata" (dict "name" "quorate" "namespace" .Release.Namespace "labels" .Values.alerts.labels) }}
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
{{ include "quorate.metadata" (dict "name" "quorate-dashboard" "namespace" .Release.Namespace "labels" .Values.dashboard.labels) }}
data:
  quorate.json: {{ .Files.Get "files/dashboard.json" | toJson }}
{{- end }}
