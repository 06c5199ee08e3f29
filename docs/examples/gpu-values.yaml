# GPU nodes finish their jobs first, and take pods again only once the driver works with the new kernel.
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
      verifyHook: nvidia-smi
