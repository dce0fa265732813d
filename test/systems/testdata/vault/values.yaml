image: ""
# A change to this is a change to the servers' configuration.
edit: 0
server:
  updateStrategyType: OnDelete
  ha:
    disruptionBudget:
      enabled: true
