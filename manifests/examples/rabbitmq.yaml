# RabbitMQ, for quorum queues. Make its Secret first:
#
#   kubectl create secret generic rabbitmq --from-literal=username=admin \
#     --from-literal=password="$(openssl rand -hex 16)" --from-literal=key="$(openssl rand -hex 16)"
apiVersion: v1
kind: ConfigMap
metadata:
  name: rabbitmq
data:
  enabled_plugins: "[rabbitmq_management]."
  rabbitmq.conf: |
    default_user = $(ADMIN_USERNAME)
    default_pass = $(ADMIN_PASSWORD)
    default_queue_type = quorum
    log.console = true
    cluster_formation.peer_discovery_backend = classic_config
    cluster_formation.classic_config.nodes.0 = rabbit@rabbitmq-0.rabbitmq.$(POD_NAMESPACE)
    cluster_formation.classic_config.nodes.1 = rabbit@rabbitmq-1.rabbitmq.$(POD_NAMESPACE)
    cluster_formation.classic_config.nodes.2 = rabbit@rabbitmq-2.rabbitmq.$(POD_NAMESPACE)
---
apiVersion: quorate.dev/v1alpha1
kind: QuorumSet
metadata:
  name: rabbitmq
spec:
  profile: rabbitmq
  membership: {recipe: {credentialsSecret: rabbitmq}}
  replicas: 3
  serviceName: rabbitmq
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: rabbitmq}
  template:
    metadata:
      labels: {app: rabbitmq}
    spec:
      securityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999}
      terminationGracePeriodSeconds: 120
      containers:
      - name: rabbitmq
        image: rabbitmq:4.2.5-management
        command: [sh, -euc]
        args:
        - |
          printf %s "$COOKIE" >"$HOME/.erlang.cookie"
          chmod 600 "$HOME/.erlang.cookie"
          exec rabbitmq-server
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: RABBITMQ_USE_LONGNAME, value: "true"}
        - {name: RABBITMQ_NODENAME, value: "rabbit@$(POD_NAME).rabbitmq.$(POD_NAMESPACE)"}
        - {name: ADMIN_USERNAME, valueFrom: {secretKeyRef: {name: rabbitmq, key: username}}}
        - {name: ADMIN_PASSWORD, valueFrom: {secretKeyRef: {name: rabbitmq, key: password}}}
        - {name: COOKIE, valueFrom: {secretKeyRef: {name: rabbitmq, key: key}}}
        ports:
        - {name: amqp, containerPort: 5672}
        - {name: management, containerPort: 15672}
        lifecycle:
          preStop:
            # This moves every leader off the node, also in a drain.
            exec:
              command: [rabbitmq-upgrade, drain]
        readinessProbe:
          tcpSocket: {port: amqp}
          periodSeconds: 2
        volumeMounts:
        - {name: config, mountPath: /etc/rabbitmq}
        - {name: data, mountPath: /var/lib/rabbitmq}
      volumes:
      - {name: config, configMap: {name: rabbitmq}}
  volumeClaimTemplates:
  - metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
