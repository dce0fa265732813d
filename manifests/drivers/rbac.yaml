apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: quorate-drivers
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get]}
# Over WebSocket an exec or a port-forward is a get, and newer servers ask for create as well.
- {apiGroups: [""], resources: [pods/exec, pods/portforward], verbs: [get, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: quorate-drivers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: quorate-drivers}
subjects:
- {kind: ServiceAccount, name: quorate-controller, namespace: quorate-system}
