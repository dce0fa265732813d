{{- if .Values.crds.install }}
{{- /* They are templates because Helm never upgrades what is in crds/. */}}
{{- range splitList "\n---\n" (.Files.Get "files/crd.yaml") }}
{{- $crd := fromYaml . }}
{{- if $crd.kind }}
---
{{ merge $crd (dict "metadata" (dict "annotations" (dict "helm.sh/resource-policy" "keep"))) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
