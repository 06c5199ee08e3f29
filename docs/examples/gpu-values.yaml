# GPU nodes finish their jobs first. A node passes only once it offers nvidia.com/gpu again, so no hook
# has to check the driver.
pools:
  - name: gpu
    nodeSelector:
      nvidia.com/gpu.present: "true"
    tolerations:
      - key: nvidia.com/gpu
        operator: Exists
    configuration:
      concurrency: 2
      drainWaitSelector: [batch.kubernetes.io/job-name]
      drainWaitTimeout: 12h
      stallAfter: 30m
      # The GPU Operator may have to build the driver for the new kernel.
      daemonsetReadyTimeout: 20m
