{{- if .Values.fail }}
# The API server refuses this, so the upgrade fails once all else has been applied.
apiVersion: v1
kind: ConfigMap
metadata:
  name: Refused
  annotations: {helm.sh/hook: post-upgrade}
{{- end }}
