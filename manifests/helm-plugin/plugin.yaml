# Helm 4 takes a post-renderer only as a plugin. This one needs kubectl-quorate on PATH.
apiVersion: v1
type: postrenderer/v1
name: quorate
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
  - command: kubectl-quorate
    args: [convert]
