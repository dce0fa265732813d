# The add-on that lets the controller read Secrets by name, and run exec hooks.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
- pairs: {app.kubernetes.io/name: quorate}
resources: [rbac.yaml]
