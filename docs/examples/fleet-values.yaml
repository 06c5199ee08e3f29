# The staging node first, storage one at a time, the rest 25% at a time, the control plane last.
# Give the staging node its place once: kubectl label node NODE rota.reboot/priority=10

configuration:
  # All nodes have their updates by the time that it opens, so the order covers them all.
  window: ["sat 02:00-08:00"]
  # These two are for the nodes that no pool selects. At equal priority, workers go before the control plane.
  concurrency: 25%
  canarySoak: 30m
  notifyLevel: summary

pools:
  - name: storage
    nodeSelector:
      example.com/role: storage
    tolerations:
      - key: example.com/storage
        effect: NoSchedule
    configuration:
      priority: 5
      concurrency: 1
