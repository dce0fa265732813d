{{- if .Values.webhook.enabled }}
# The controller fills this in.
apiVersion: v1
kind: Secret
{{ include "quorate.metadata" (dict "name" "quorate-webhook" "namespace" .Release.Namespace) }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
{{ include "quorate.metadata" (dict "name" "quorate-webhook") }}
webhooks:
- name: quorumsets.quorate.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Ignore
  timeoutSeconds: 5
  rules:
  - {apiGroups: [quorate.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [quorumsets, quorumsets/scale, quorumguards]}
  {{- with .Values.watchNamespace }}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
  {{- end }}
  clientConfig:
    service: {namespace: {{ quote .Release.Namespace }}, name: quorate-webhook, path: /validate}
- name: budgets.quorate.dev
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  timeoutSeconds: 3
  rules:
  - {apiGroups: [policy], apiVersions: [v1], operations: [DELETE], resources: [poddisruptionbudgets]}
  objectSelector:
    matchExpressions:
    - {key: quorate.dev/set, operator: DoesNotExist}
    - {key: quorate.dev/guard, operator: DoesNotExist}
  {{- with .Values.watchNamespace }}
  namespaceSelector:
    matchLabels: {kubernetes.io/metadata.name: {{ quote . }}}
  {{- end }}
  clientConfig:
    service: {namespace: {{ quote .Release.Namespace }}, name: quorate-webhook, path: /take-over}
{{- end }}
