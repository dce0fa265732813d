# Quorate with no access to the Secrets or the shells of other namespaces.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: quorate-system
labels:
- pairs: {app.kubernetes.io/name: quorate}
resources: [controller.yaml, rbac.yaml, webhook.yaml]
