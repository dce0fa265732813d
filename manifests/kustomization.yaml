# All of Quorate but its CRD. install.yaml is generated from this.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base, drivers]
