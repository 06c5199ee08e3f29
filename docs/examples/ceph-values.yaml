# Rook sets noout and keeps its own disruption budgets, and rota waits for Ceph to heal after each node.
# The queries also keep a node from starting while Ceph is unhealthy for another reason.
configuration:
  prometheusUrl: http://prometheus-operated.monitoring:9090
  blockingQuery:
    - ceph_health_status > 0
    - absent(ceph_health_status)  # The manager may be on the node that has just rebooted.
  volumeDetachTimeout: 2m
  lockReleaseDelay: 2m  # So that Prometheus has seen the last node's return before the next one asks.
