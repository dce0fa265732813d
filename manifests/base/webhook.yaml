# The controller fills this in, and needs no right to create Secrets.
apiVersion: v1
kind: Secret
metadata:
  name: quorate-webhook
---
apiVersion: v1
kind: Service
metadata:
  name: quorate-webhook
spec:
  selector: {app.kubernetes.io/name: quorate}
  ports:
  - {name: webhook, port: 443, targetPort: webhook}
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: quorate-webhook
webhooks:
- name: quorumsets.quorate.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  # The controller validates too, and keeps the last accepted spec.
  failurePolicy: Ignore
  timeoutSeconds: 5
  rules:
  - {apiGroups: [quorate.dev], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], resources: [quorumsets, quorumsets/scale, quorumguards]}
  clientConfig:
    service: {namespace: quorate-system, name: quorate-webhook, path: /validate}
# This one never refuses. It gives a guard its own budget just before a competing one is deleted.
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
  clientConfig:
    service: {namespace: quorate-system, name: quorate-webhook, path: /take-over}
