# A GPU for each pod of the two stages that run a network. Read "GPUs" in docs/reference/deployment.md first.
workers:
  tracklets: &gpu
    imageTag: 0.1.0-cuda
    gpus: 1
    settings: {inference: {device: cuda}}
    runtimeClassName: nvidia
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
  features: *gpu
