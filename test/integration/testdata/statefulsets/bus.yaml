# A List, with a ConfigMap and no claims.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: bus}
  data:
    bus.conf: |
      routes = [bus-0.bus, bus-1.bus, bus-2.bus]
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: bus}
  spec:
    serviceName: bus
    replicas: 3
    selector:
      matchLabels: {app: bus}
    template:
      metadata:
        labels: {app: bus}
      spec:
        shareProcessNamespace: true
        containers:
        - {name: bus, image: "bus:2"}
        volumes:
        - {name: pid, emptyDir: {}}
        - name: config
          configMap: {name: bus}
