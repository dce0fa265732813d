nameReference:
- kind: ConfigMap
  fieldSpecs:
  - {kind: QuorumSet, path: spec/template/spec/volumes/configMap/name}
  - {kind: QuorumSet, path: spec/template/spec/volumes/projected/sources/configMap/name}
  - {kind: QuorumSet, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
  - {kind: QuorumSet, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
  - {kind: QuorumSet, path: spec/template/spec/containers/envFrom/configMapRef/name}
  - {kind: QuorumSet, path: spec/template/spec/initContainers/envFrom/configMapRef/name}
  - {kind: QuorumSet, path: spec/tasks/volumes/configMap/name}
  - {kind: QuorumSet, path: spec/tasks/env/valueFrom/configMapKeyRef/name}
- kind: Secret
  fieldSpecs:
  - {kind: QuorumSet, path: spec/template/spec/volumes/secret/secretName}
  - {kind: QuorumSet, path: spec/template/spec/volumes/projected/sources/secret/name}
  - {kind: QuorumSet, path: spec/template/spec/imagePullSecrets/name}
  - {kind: QuorumSet, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
  - {kind: QuorumSet, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
  - {kind: QuorumSet, path: spec/template/spec/containers/envFrom/secretRef/name}
  - {kind: QuorumSet, path: spec/template/spec/initContainers/envFrom/secretRef/name}
  - {kind: QuorumSet, path: spec/tasks/volumes/secret/secretName}
  - {kind: QuorumSet, path: spec/tasks/env/valueFrom/secretKeyRef/name}
  - {kind: QuorumSet, path: spec/membership/etcd/tls/secretName}
  - {kind: QuorumSet, path: spec/membership/etcd/credentialsSecret}
  - {kind: QuorumSet, path: spec/membership/zookeeper/tls/secretName}
  - {kind: QuorumSet, path: spec/membership/zookeeper/credentialsSecret}
  - {kind: QuorumSet, path: spec/membership/hooks/tls/secretName}
  - {kind: QuorumSet, path: spec/membership/hooks/credentialsSecret}
- kind: Service
  fieldSpecs:
  - {kind: QuorumSet, path: spec/serviceName}
- kind: ServiceAccount
  fieldSpecs:
  - {kind: QuorumSet, path: spec/template/spec/serviceAccountName}
  - {kind: QuorumSet, path: spec/tasks/serviceAccountName}
- kind: PersistentVolumeClaim
  fieldSpecs:
  - {kind: QuorumSet, path: spec/template/spec/volumes/persistentVolumeClaim/claimName}
  - {kind: QuorumSet, path: spec/tasks/volumes/persistentVolumeClaim/claimName}
- kind: StorageClass
  fieldSpecs:
  - {kind: QuorumSet, path: spec/volumeClaimTemplates/spec/storageClassName}
replicas:
- {kind: QuorumSet, path: spec/replicas, create: true}
