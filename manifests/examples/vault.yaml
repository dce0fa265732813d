# Vault on Raft storage. Initialise it once, and unseal each member after each start:
#
#   kubectl exec vault-0 -- vault operator init
#   kubectl exec -it vault-0 -- vault operator unseal
#
# A rollout waits for each member to be unsealed, so configure auto-unseal for real use, and TLS.
# With a token in spec.membership.recipe.credentialsSecret, Quorate also reads Raft's list of servers.
apiVersion: v1
kind: ConfigMap
metadata:
  name: vault
data:
  vault.hcl: |
    disable_mlock = true
    listener "tcp" {
      address     = "0.0.0.0:8200"
      tls_disable = true
    }
    storage "raft" {
      path = "/vault/data"
      retry_join { leader_api_addr = "http://vault-0.vault:8200" }
      retry_join { leader_api_addr = "http://vault-1.vault:8200" }
      retry_join { leader_api_addr = "http://vault-2.vault:8200" }
    }
---
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: vault
spec:
  profile: vault
  replicas: 3
  serviceName: vault
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: vault}
  template:
    metadata:
      labels: {app: vault}
    spec:
      securityContext: {runAsUser: 100, runAsGroup: 1000, fsGroup: 1000}
      containers:
      - name: vault
        image: hashicorp/vault:2.0.1
        command: [vault, server, -config=/vault/config/vault.hcl]
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: VAULT_ADDR, value: "http://127.0.0.1:8200"}
        - {name: VAULT_API_ADDR, value: "http://$(POD_NAME).vault:8200"}
        - {name: VAULT_CLUSTER_ADDR, value: "https://$(POD_NAME).vault:8201"}
        ports:
        - {name: api, containerPort: 8200}
        - {name: cluster, containerPort: 8201}
        readinessProbe:
          httpGet: {path: "/v1/sys/health?standbyok=true", port: api}
          periodSeconds: 2
        volumeMounts:
        - {name: config, mountPath: /vault/config}
        - {name: data, mountPath: /vault/data}
      volumes:
      - {name: config, configMap: {name: vault}}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
