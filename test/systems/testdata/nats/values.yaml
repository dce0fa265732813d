image: ""
# A change to this is a change to the servers' configuration.
edit: 0
podDisruptionBudget:
  enabled: true
statefulSet:
  merge:
    spec: {}
