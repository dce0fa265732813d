# A component that has Kustomize treat a QuorumSet as it does a StatefulSet.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [references.yaml]
openapi:
  path: schema.json
