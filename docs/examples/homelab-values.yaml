# Three small nodes, with applications of one replica each.
configuration:
  window: ["03:00-05:00"]
  timeZone: Europe/Berlin
  sentinelPreset: kernel  # Debian writes the sentinel file only with unattended-upgrades.
  maxUptime: 30d
  surgeSingleReplicas: true
  maxFailedNodes: 0  # With three nodes, the first failure should stop the rollout.
