# Rook sets noout and keeps its own disruption budgets. rota reads Ceph's health from the CephCluster,
# and by default waits for it to heal after each node. That needs no Prometheus.
configuration:
  # Rook refreshes that health about once a minute. Without this delay, a node that boots quickly could
  # be back while the status still says HEALTH_OK from before the drain.
  rebootDelay: 90s
  # Let the node's volumes detach before it goes down.
  volumeDetachTimeout: 2m
